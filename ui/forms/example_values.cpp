// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/forms/example_values.h"

#include "core/base/installation.h"
#include "core/job/parameters.h"
#include "core/report/cells.h"
#include "ui/runs/offers.h"

#include <algorithm>

namespace tensorbench::ui {
namespace {

/// "grown", or else "grown-2", "grown-3" and so on.
std::string unusedPath(const std::filesystem::path& wanted)
{
    std::filesystem::path path = wanted;
    std::error_code ignored;
    for (int number = 2; std::filesystem::exists(path, ignored); ++number)
        path.replace_filename(wanted.stem().string() + "-" + std::to_string(number) +
                              wanted.extension().string());
    return path;
}

/// Whether unusedPath() can give `path` for `wanted`.
bool isNumberedAfter(const std::filesystem::path& path, const std::filesystem::path& wanted)
{
    std::string stem = path.stem().string();
    if (const std::size_t dash = stem.find_last_not_of("0123456789");
        dash != std::string::npos && stem[dash] == '-')
        stem.resize(dash);
    return path == wanted || path.parent_path() / (stem + path.extension().string()) == wanted;
}

/// What the parameter is in a form with these values.
Json valueInForm(const Parameter& parameter, const Json& values)
{
    try {
        return resolveValue(parameter, values.value(parameter.name, parameter.defaultValue));
    } catch (const BadParameter&) {
        return values.value(parameter.name, Json());
    }
}

/// The example's parameters that have its values. Empty unless the form holds the example.
std::set<std::string> namesFromExample(const Manifest& tool, const Preset& example, const Json& values)
{
    std::set<std::string> names;
    bool isWhole = true;
    bool namesShippedFile = false;
    for (const Parameter& parameter : tool.parameters) {
        const bool isInExample = example.parameters.contains(parameter.name);
        const Json value = valueInForm(parameter, values);
        if (parameter.isOutput && isInExample && value.is_string() &&
            isNumberedAfter(exactCell(value), exactCell(valueInForm(parameter, example.parameters))))
            names.insert(parameter.name);
        if (concernsOutput(parameter))
            continue;
        if (value != valueInForm(parameter, isInExample ? example.parameters : tool.formDefaults)) {
            isWhole = false;
        } else if (isInExample) {
            names.insert(parameter.name);
            for (const std::filesystem::path& folder : {resourcesFolder(), tool.folder})
                namesShippedFile = namesShippedFile || exactCell(value).starts_with(folder.string() + "/");
        }
    }
    return isWhole || namesShippedFile ? names : std::set<std::string>();
}

} // namespace

void ExampleValues::recognise(const Json& values)
{
    m_example = nullptr;
    m_names.clear();
    for (const Preset& example : m_tool.examples) {
        if (auto names = namesFromExample(m_tool, example, values); names.size() > m_names.size()) {
            m_example = &example;
            m_names = std::move(names);
        }
    }
}

std::optional<std::string> ExampleValues::unusedOutput(const Parameter& parameter) const
{
    if (!parameter.isOutput || !holds(parameter.name))
        return std::nullopt;
    return unusedPath(exactCell(valueInForm(parameter, m_example->parameters)));
}

std::vector<std::string> ExampleValues::noteEdit(const Parameter& edited)
{
    m_names.erase(edited.name);
    if (!m_example)
        return {};
    const auto lists = [](const std::vector<std::string>& names, const std::string& name) {
        return std::ranges::count(names, name) > 0;
    };
    const bool wasInExample = m_example->parameters.contains(edited.name);
    const bool clearsAll = edited.clearsExample.empty()
                               ? edited.positional || (wasInExample && !edited.opens.empty())
                               : lists(edited.clearsExample, "all");
    std::vector<std::string> cleared;
    for (const Parameter& parameter : m_tool.parameters) {
        const bool goes = clearsAll ? !wasInExample || !lists(m_example->keeps, parameter.name)
                                    : lists(edited.clearsExample, parameter.name);
        if (goes && m_names.erase(parameter.name) > 0)
            cleared.push_back(parameter.name);
    }
    return cleared;
}

} // namespace tensorbench::ui
