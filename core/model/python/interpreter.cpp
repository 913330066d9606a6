// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/python/interpreter.h"

#include "core/base/child_process.h"
#include "core/base/errors.h"
#include "core/base/installation.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <fmt/ranges.h>

#include <unistd.h>

#include <algorithm>
#include <mutex>
#include <utility>

namespace tensorbench::models {
namespace {

namespace fs = std::filesystem;

/// Prints the name, version and file of each library that it finds. The current folder is taken off the path
/// first.
constexpr const char* libraryFinder = R"(
import sys
sys.path = [entry for entry in sys.path if entry]
from importlib import metadata, util
print("python", "%d.%d.%d" % sys.version_info[:3], sys.executable, sep="\t")
for name in sys.argv[1:]:
    if name != "python" and (spec := util.find_spec(name)) and spec.origin:
        package = next(iter(metadata.distributions(name=name)), None)
        print(name, package and package.version or "", spec.origin, sep="\t")
)";

using Findings = std::map<std::string, std::optional<InstalledLibrary>>;

/// By interpreter. A window asks again for every preview.
struct KnownLibraries {
    std::mutex mutex;
    std::map<std::string, Findings> findings;
};

KnownLibraries& knownLibraries()
{
    static KnownLibraries known;
    return known;
}

void lookForLibraries(const std::string& interpreter, std::vector<std::string> libraries, Findings& findings)
{
    // A report names their versions, and asking at once saves a second start of Python.
    if (std::ranges::count(libraries, "torch") > 0)
        libraries.insert(libraries.end(), {"transformers", "peft", "timm"});
    std::vector<std::string> command{interpreter, "-B", "-c", libraryFinder};
    for (const std::string& library : libraries) {
        if (findings.try_emplace(library).second)
            command.push_back(library);
    }
    ChildProcess process({.command = command});
    process.closeInput();
    while (!process.outputEnded()) {
        const auto line = process.readLine(std::chrono::milliseconds(100));
        if (const auto fields = split(line ? line->text : "", "\t"); fields.size() == 3)
            findings[fields[0]] = {fields[1], fs::path(fields[2]).parent_path()};
    }
    process.wait();
}

/// Empty where any release will do.
std::string oldestRelease(const std::string& library, Releases releases)
{
    if (releases == Releases::Usual)
        return library == "transformers" ? "5" : "";
    static const std::map<std::string, std::string> forSizing{
        {"python", "3.10"}, {"torch", "2.5"}, {"transformers", "4.56"}};
    return forSizing.contains(library) ? forSizing.at(library) : "";
}

std::pair<std::int64_t, std::int64_t> majorAndMinor(const std::string& version)
{
    const std::vector<std::string> parts = split(version + ".0", ".+abr");
    return {parseInteger(parts[0]).value_or(0), parseInteger(parts[1]).value_or(0)};
}

struct Shortfall {
    std::vector<std::string> libraries{};
    std::vector<std::string> findings{}; ///< "no peft"
};

Shortfall findShortfall(const std::string& interpreter, std::vector<std::string> libraries, Releases releases)
{
    if (releases == Releases::ForSizing)
        libraries.insert(libraries.begin(), "python");
    const auto installed = installedLibraries(interpreter, libraries);
    Shortfall shortfall;
    for (const std::string& name : libraries) {
        const auto found = installed.find(name);
        const std::string oldest = oldestRelease(name, releases);
        if (found == installed.end())
            shortfall.findings.push_back(oldest.empty() ? "no " + name
                                                        : fmt::format("no {} {} or newer", name, oldest));
        else if (const std::string& version = found->second.version;
                 !version.empty() && majorAndMinor(version) < majorAndMinor(oldest))
            shortfall.findings.push_back(
                fmt::format("{} {} where {} or newer is needed", name, version, oldest));
        else
            continue;
        shortfall.libraries.push_back(name);
    }
    // The user may install them while a window stays open.
    if (!shortfall.libraries.empty()) {
        const std::scoped_lock lock(knownLibraries().mutex);
        knownLibraries().findings.erase(interpreter);
    }
    return shortfall;
}

bool isProgram(const fs::path& path)
{
    std::error_code error;
    return fs::is_regular_file(path, error) && ::access(path.c_str(), X_OK) == 0;
}

std::optional<std::string> activeInterpreter()
{
    for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
        const auto folder = environmentVariable(variable);
        if (folder && isProgram(fs::path(*folder) / "bin/python"))
            return (fs::path(*folder) / "bin/python").string();
    }
    const auto python3 = findProgram("python3");
    return python3 ? python3 : findProgram("python");
}

} // namespace

std::map<std::string, InstalledLibrary> installedLibraries(const std::string& interpreter,
                                                           const std::vector<std::string>& libraries)
{
    const std::scoped_lock lock(knownLibraries().mutex);
    Findings& findings = knownLibraries().findings[interpreter];
    if (!std::ranges::all_of(libraries, [&](const std::string& name) { return findings.contains(name); }))
        lookForLibraries(interpreter, libraries, findings);
    std::map<std::string, InstalledLibrary> installed;
    for (const std::string& name : libraries) {
        if (const std::optional<InstalledLibrary>& found = findings.at(name))
            installed[name] = *found;
    }
    return installed;
}

std::vector<std::string> missingLibraries(const std::string& interpreter,
                                          const std::vector<std::string>& libraries, Releases releases)
{
    return findShortfall(interpreter, libraries, releases).libraries;
}

std::optional<std::string> whyUnfit(const std::string& interpreter, const std::vector<std::string>& libraries,
                                    Releases releases)
{
    const Shortfall shortfall = findShortfall(interpreter, libraries, releases);
    if (shortfall.libraries.empty())
        return std::nullopt;
    std::string text = fmt::format("{} has {}.", interpreter, fmt::join(shortfall.findings, ", and "));
    if (shortfall.libraries.front() == "python")
        return text;
    std::vector<std::string> command{interpreter, "-m", "pip", "install"};
    for (const std::string& name : shortfall.libraries) {
        const std::string oldest = oldestRelease(name, releases);
        command.push_back(oldest.empty() ? name : fmt::format("{}>={}", name, oldest));
    }
    return fmt::format("{} `{}` installs what is missing.", text, shellCommand(command));
}

std::string namedInterpreter(const std::string& name, const std::string& namedBy)
{
    if (name.find('/') == std::string::npos) {
        if (const auto found = findProgram(name))
            return *found;
    }
    for (const fs::path& candidate : {fs::path(name), fs::path(name) / "bin/python"}) {
        if (isProgram(candidate))
            return fs::absolute(candidate).string();
    }
    badInput("{}: no such interpreter. Give {} a Python program, or a virtual environment's folder.", name,
             namedBy);
}

std::optional<std::string> hostInterpreter()
{
    constexpr const char* variable = "TENSORBENCH_PYTHON";
    const auto name = environmentVariable(variable);
    return name ? std::optional(namedInterpreter(*name, variable)) : std::nullopt;
}

std::string findInterpreter(const std::vector<std::string>& libraries,
                            const std::optional<std::string>& preferred, Releases releases)
{
    using Candidate = std::optional<std::string>;
    const Candidate named = preferred ? Candidate(namedInterpreter(*preferred)) : std::nullopt;
    const Candidate host = hostInterpreter();
    const Candidate active = activeInterpreter();
    const Candidate project(projectPython());
    const auto isFit = [&](const Candidate& candidate, Releases wanted) {
        return candidate && missingLibraries(*candidate, libraries, wanted).empty();
    };
    for (const Candidate& candidate : {named, host}) {
        if (isFit(candidate, releases))
            return *candidate;
    }
    // An environment that is merely active gives way to set-up's if its transformers is the older kind.
    const bool activeIsFit = isFit(active, releases);
    if (!(activeIsFit && isFit(active, Releases::Usual)) && isFit(project, releases))
        return *project;
    if (activeIsFit)
        return *active;
    const Candidate first = named ? named : host ? host : active;
    const std::string reason = first ? whyUnfit(*first, libraries, releases).value_or("") + " " : "";
    badInput("This needs a Python with {}. {}`tensorbench setup` installs them in an environment of their "
             "own, with the PyTorch that suits this machine's driver.",
             fmt::join(libraries, " and "), reason);
}

} // namespace tensorbench::models
