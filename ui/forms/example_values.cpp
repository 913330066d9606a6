// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/forms/example_values.h"

#include "core/base/installation.h"
#include "core/job/parameters.h"
#include "core/report/cells.h"
#include "ui/runs/offers.h"

#include <algorithm>

namespace tensorbench::ui {
namespace {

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
        if (concernsOutput(parameter))
            continue;
        const bool isInExample = example.parameters.contains(parameter.name);
        const Json value = valueInForm(parameter, values);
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
