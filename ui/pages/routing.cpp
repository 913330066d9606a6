// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/pages/routing.h"

#include <algorithm>

namespace tensorbench::ui {

std::vector<const Parameter*> parametersOpening(const Manifest& tool, FileKind kind)
{
    std::vector<const Parameter*> found;
    for (const Parameter& parameter : tool.parameters) {
        if (std::ranges::count(parameter.opens, fileKindName(kind)) > 0)
            found.push_back(&parameter);
    }
    return found;
}

std::vector<const Manifest*> toolsOpening(const Catalog& catalog, FileKind kind)
{
    std::vector<const Manifest*> found;
    for (const bool advancedToo : {false, true}) {
        for (const Manifest& tool : catalog.tools) {
            const auto counts = [&](const Parameter* parameter) {
                return advancedToo || !parameter->advanced;
            };
            if (std::ranges::any_of(parametersOpening(tool, kind), counts))
                found.push_back(&tool);
        }
        if (!found.empty())
            break;
    }
    return found;
}

const Manifest* homeTool(const Catalog& catalog, FileKind kind)
{
    const std::vector<const Manifest*> tools = toolsOpening(catalog, kind);
    const auto rank = [&](const Manifest* tool) {
        const bool isOnRequest =
            std::ranges::count(parametersOpening(*tool, kind).front()->opens, "on_request") > 0;
        return std::pair(isOnRequest || tool->order >= Manifest().order,
                         kind == FileKind::Checkpoint ? -tool->order : tool->order);
    };
    return tools.empty() ? nullptr : *std::ranges::min_element(tools, {}, rank);
}

std::pair<const Manifest*, const Parameter*> homeOfRequests(const Catalog& catalog)
{
    for (const Manifest& tool : catalog.tools) {
        for (const Parameter& parameter : tool.parameters) {
            if (std::ranges::count(parameter.opens, "requests") > 0)
                return {&tool, &parameter};
        }
    }
    return {};
}

bool runsWhenOpened(const Manifest& tool, FileKind kind)
{
    const std::vector<const Parameter*> parameters = parametersOpening(tool, kind);
    return !parameters.empty() && parameters.front()->positional && !parameters.front()->executes &&
           (kind == FileKind::Checkpoint || tool.preview.is_null());
}

} // namespace tensorbench::ui
