// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/python/interpreter.h"

#include "core/base/child_process.h"
#include "core/base/errors.h"
#include "core/base/installation.h"

#include <fmt/ranges.h>

#include <unistd.h>

#include <algorithm>
#include <set>

namespace tensorbench::models {
namespace {

namespace fs = std::filesystem;

/// Prints the libraries that it finds. The current folder is taken off the path first.
constexpr const char* libraryFinder = R"(
import sys
sys.path = [entry for entry in sys.path if entry]
from importlib.util import find_spec
for name in sys.argv[1:]:
    if (spec := find_spec(name)) and spec.origin:
        if name == "transformers":
            from importlib.metadata import version
            if int(version(name).split(".")[0]) < 5:
                continue
        print(name)
)";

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

std::vector<std::string> missingLibraries(const std::string& interpreter,
                                          const std::vector<std::string>& libraries)
{
    std::vector<std::string> command{interpreter, "-B", "-c", libraryFinder};
    command.insert(command.end(), libraries.begin(), libraries.end());
    // A window asks again for every preview.
    static std::set<std::vector<std::string>> complete;
    if (complete.contains(command))
        return {};
    ChildProcess process({.command = command});
    process.closeInput();
    std::vector<std::string> missing = libraries;
    while (!process.outputEnded()) {
        if (const auto line = process.readLine(std::chrono::milliseconds(100)))
            std::erase(missing, line->text);
    }
    process.wait();
    if (missing.empty())
        complete.insert(std::move(command));
    return missing;
}

std::string namedInterpreter(const std::string& name)
{
    if (name.find('/') == std::string::npos) {
        if (const auto found = findProgram(name))
            return *found;
    }
    for (const fs::path& candidate : {fs::path(name), fs::path(name) / "bin/python"}) {
        if (isProgram(candidate))
            return fs::absolute(candidate).string();
    }
    badInput("{}: no such interpreter. Give --python a Python program, or a virtual environment's folder.",
             name);
}

std::string findInterpreter(const std::vector<std::string>& libraries,
                            const std::optional<std::string>& preferred)
{
    const std::optional<std::string> named =
        preferred ? std::optional(namedInterpreter(*preferred)) : std::nullopt;
    for (const auto& candidate : {named, activeInterpreter(), std::optional<std::string>(projectPython())}) {
        if (candidate && missingLibraries(*candidate, libraries).empty())
            return *candidate;
    }
    badInput("This needs a Python with {}, and none was found. Run `tensorbench setup` to install them, or "
             "activate an environment that has them.",
             fmt::join(libraries, " and "));
}

} // namespace tensorbench::models
