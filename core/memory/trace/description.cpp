// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/memory/trace/description.h"

#include "core/memory/trace/breakdown.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <span>
#include <tuple>

namespace tensorbench::memory {
namespace {

bool shapeFills(const Description& description, std::int64_t bytes)
{
    for (const std::int64_t size : *description.shape) {
        if (size <= 0 || bytes % size != 0)
            return false;
        bytes /= size;
    }
    return bytes == description.elementBytes;
}

/// For a block of which only its label and its span are known.
void describeByLabel(Description& description, std::string_view label, Role role, const Span& span)
{
    if (role < Role::Activations && !label.empty()) {
        description.name = label;
        description.module = moduleOfParameter(description.name);
    } else {
        description.operatorName = label;
        if (description.module.empty() && span.phase != Phase::Build)
            description.module = span.layer;
    }
}

std::span<const Span> spansOfSteps(const Trace& trace)
{
    return {std::ranges::find(trace.spans, Phase::Input, &Span::phase), trace.spans.end()};
}

/// By span, role and size. Spans count from the end, and the build is one, since it differs in a real run.
using BlockGroups = std::map<std::tuple<std::size_t, Role, std::int64_t>, std::vector<std::size_t>>;

BlockGroups groupBlocks(const Trace& trace, const std::vector<Block>& blocks)
{
    const std::size_t build = spansOfSteps(trace).size() + 1;
    BlockGroups groups;
    for (std::size_t index = 0; index < blocks.size(); ++index) {
        const auto& [bytes, span, role] = blocks[index];
        groups[{std::min(trace.spans.size() - span, build), role, bytes}].push_back(index);
    }
    return groups;
}

} // namespace

std::string Description::title() const
{
    if (!name.empty())
        return name;
    return operatorName.empty() ? module : fmt::format("{}: {}", module, operatorName);
}

std::string Description::shapeText() const
{
    return shape ? fmt::format("[{}]", fmt::join(*shape, ", ")) : "";
}

Descriptions recordedBy(const Describer& describer)
{
    return describer ? (*describer)() : Descriptions();
}

Describer describerOfText(std::string text)
{
    return describerFrom([text = std::move(text)] {
        const Json document = Json::parse(text);
        Descriptions distinct, descriptions;
        for (const Json& row : document.at("distinct")) {
            distinct.push_back({row.at(0), row.at(1), row.at(2), row.at(3), row.at(4)});
            if (!row.at(5).is_null())
                distinct.back().shape = row.at(5).get<std::vector<std::int64_t>>();
        }
        for (const Json& index : document.at("blocks"))
            descriptions.push_back(distinct.at(index.get<std::size_t>()));
        return descriptions;
    });
}

Descriptions describeBlocks(const Trace& trace)
{
    const std::vector<Block> blocks = classifyBlocks(trace);
    Descriptions descriptions = recordedBy(trace.describer);
    if (descriptions.size() != blocks.size())
        descriptions.assign(blocks.size(), {});
    for (std::size_t block = 0; block < blocks.size(); ++block) {
        Description& description = descriptions[block];
        const Span& span = trace.spans[blocks[block].span];
        if (description.name.empty() && description.operatorName.empty())
            describeByLabel(description, trace.labelOf(block), blocks[block].role, span);
        if (description.module.empty())
            description.module = description.name.empty() ? phaseName(span.phase) : description.name;
        if (description.shape && !shapeFills(description, blocks[block].bytes))
            description.shape.reset();
    }
    return descriptions;
}

Trace describedLike(Trace measured, const Trace& predicted)
{
    const auto isAlike = [](const Span& a, const Span& b) {
        return a.phase == b.phase && a.layer == b.layer;
    };
    if (!std::ranges::equal(spansOfSteps(measured), spansOfSteps(predicted), isAlike))
        return measured;
    const Descriptions known = describeBlocks(predicted);
    const BlockGroups expected = groupBlocks(predicted, classifyBlocks(predicted));
    const std::vector<Block> real = classifyBlocks(measured);
    Descriptions descriptions(real.size());
    for (const auto& [key, blocks] : groupBlocks(measured, real)) {
        const auto found = expected.find(key);
        if (found == expected.end() || found->second.size() != blocks.size())
            continue;
        for (std::size_t index = 0; index < blocks.size(); ++index)
            descriptions[blocks[index]] = known[found->second[index]];
    }
    measured.describer = describerFrom([descriptions = std::move(descriptions)] { return descriptions; });
    return measured;
}

std::string_view layerOf(std::string_view path)
{
    for (std::size_t start = 0; start < path.size();) {
        const std::size_t end = std::min(path.find('.', start), path.size());
        if (path.find_first_not_of("0123456789", start) >= end)
            return path.substr(0, end);
        start = end + 1;
    }
    return {};
}

bool comesNaturallyBefore(const std::string& a, const std::string& b)
{
    return strverscmp(a.c_str(), b.c_str()) < 0;
}

std::string moduleOfParameter(const std::string& parameter)
{
    const std::size_t dot = parameter.rfind('.');
    return parameter.substr(0, dot == std::string::npos ? 0 : dot);
}

} // namespace tensorbench::memory
