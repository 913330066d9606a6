// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/job/catalog.h"

#include "core/base/errors.h"
#include "core/base/installation.h"
#include "core/base/text.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace tensorbench {
namespace {

namespace fs = std::filesystem;

bool holdsManifest(const fs::path& folder)
{
    std::error_code ignored;
    return fs::exists(folder / "tool.yaml", ignored);
}

void addTool(Catalog& catalog, const fs::path& folder, bool isBuiltIn)
{
    try {
        Manifest tool = readManifest(folder);
        const bool isCommand = std::ranges::count(programCommands, tool.name) > 0;
        // doctor's checks run as a job, but the command is not listed among the tools.
        if (isCommand && isBuiltIn)
            return;
        if (isCommand || catalog.find(tool.name))
            badInput("{}: there already is a command '{}'.", folder.string(), tool.name);
        for (const Module& module : tool.modules) {
            if (!isBuiltIn && !fs::exists(tool.fileOf(module)))
                badInput("{} is missing. Build the plugin.", tool.fileOf(module).string());
        }
        catalog.tools.push_back(std::move(tool));
    } catch (const std::exception& error) {
        catalog.problems.push_back(fmt::format("Skipped a plugin. {}", error.what()));
    }
}

void addTools(Catalog& catalog, const fs::path& place, bool isBuiltIn)
{
    if (holdsManifest(place)) {
        addTool(catalog, place, isBuiltIn);
        return;
    }
    std::error_code error;
    std::vector<fs::path> folders(fs::directory_iterator(place, error), {});
    if (error)
        catalog.problems.push_back(
            fmt::format("Cannot look for plugins in {}: {}.", place.string(), error.message()));
    std::ranges::sort(folders);
    for (const fs::path& folder : folders) {
        if (holdsManifest(folder))
            addTool(catalog, folder, isBuiltIn);
    }
}

} // namespace

Catalog Catalog::discover()
{
    Catalog catalog;
    addTools(catalog, builtInPluginsFolder(), true);
    for (const std::string& place : split(environmentVariable("TENSORBENCH_PLUGIN_PATH").value_or(""), ":")) {
        if (!place.empty())
            addTools(catalog, place, false);
    }
    std::ranges::stable_sort(catalog.tools, {}, &Manifest::order);
    return catalog;
}

const Manifest* Catalog::find(std::string_view name) const
{
    const auto found = std::ranges::find(tools, name, &Manifest::name);
    return found == tools.end() ? nullptr : &*found;
}

const Manifest& Catalog::require(std::string_view name) const
{
    if (const Manifest* tool = find(lowerCase(name)))
        return *tool;
    if (std::ranges::count(programCommands, name) > 0)
        badInput("'{0}' is not a tool. Run `tensorbench {0}` in a terminal.", name);
    std::vector<std::string> names(programCommands.begin(), programCommands.end());
    for (const Manifest& tool : tools)
        names.push_back(tool.name);
    badInput("There is no tool '{}'.{} `tensorbench --help` lists them.{}{}", name, didYouMean(name, names),
             problems.empty() ? "" : "\n", fmt::join(problems, "\n"));
}

Manifest requireTool(const std::string& name)
{
    const fs::path folder = builtInPluginsFolder() / name;
    if (name.find_first_of("./") == std::string::npos && holdsManifest(folder))
        return readManifest(folder);
    return Catalog::discover().require(name);
}

} // namespace tensorbench
