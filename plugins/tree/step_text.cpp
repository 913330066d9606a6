// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/tree/step_text.h"

#include <fmt/format.h>

#include <algorithm>

namespace tensorbench::contraction {
namespace {

constexpr std::size_t mostIndicesNamed = 64;
constexpr std::size_t mostRunsListed = 16;

std::string namesText(const Labels& axes, const Network& network)
{
    std::string text;
    for (std::size_t at = 0; at < std::min(axes.size(), mostIndicesNamed); ++at)
        text += fmt::format("{}{:.40}", at == 0 ? "" : " ", network.names[axes[at]]);
    if (axes.size() > mostIndicesNamed)
        text += fmt::format(" and {} more", axes.size() - mostIndicesNamed);
    return axes.empty() ? "()" : text;
}

} // namespace

std::string dimensionsText(const Labels& axes, const Network& network)
{
    std::string text;
    for (auto axis = axes.begin(); axis != axes.end();) {
        const std::int64_t size = network.sizes[*axis];
        const auto run =
            std::find_if(axis, axes.end(), [&](Label label) { return network.sizes[label] != size; }) - axis;
        text += (text.empty() ? "" : "×") + std::to_string(size);
        if (run > 3)
            text += '^' + std::to_string(run);
        axis += run > 3 ? run : 1;
    }
    return text.empty() ? "scalar" : text;
}

std::string indicesText(const Step& step, const Analysis& analysis, const Network& network)
{
    return fmt::format("{}, {} → {}", namesText(analysis.axes[step.operands[0]], network),
                       namesText(analysis.axes[step.operands[1]], network),
                       namesText(analysis.axes[step.node], network));
}

InputList::InputList(const InputList& left, const InputList& right) : m_count(left.m_count + right.m_count)
{
    std::vector<std::array<int, 2>> runs;
    std::ranges::merge(left.m_runs, right.m_runs, std::back_inserter(runs));
    // Past the end of a list that was cut, it is not known which inputs are there.
    const int known = std::min(left.m_knownUpTo, right.m_knownUpTo);
    m_knownUpTo = known;
    for (const auto& [first, last] : runs) {
        if (first > known)
            break;
        if (!m_runs.empty() && m_runs.back()[1] + 1 == first) {
            m_runs.back()[1] = last;
        } else if (m_runs.size() < mostRunsListed) {
            m_runs.push_back({first, last});
        } else {
            m_knownUpTo = first - 1;
            break;
        }
    }
}

std::string InputList::text() const
{
    std::string text;
    int unlisted = m_count;
    for (const auto& [first, last] : m_runs) {
        text += fmt::format("{}{}", text.empty() ? "" : ", ", first);
        if (last > first)
            text += fmt::format("–{}", last);
        unlisted -= last - first + 1;
    }
    return unlisted > 0 ? fmt::format("{} and {} more", text, unlisted) : text;
}

} // namespace tensorbench::contraction
