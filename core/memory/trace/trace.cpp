// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/memory/trace/trace.h"

#include "core/base/errors.h"
#include "core/base/units.h"

#include <algorithm>
#include <array>

namespace tensorbench::memory {
namespace {

constexpr std::array phaseNames{"build", "input", "forward", "backward", "recompute", "optimizer"};

Phase parsePhase(const std::string& name)
{
    const auto* found = std::ranges::find(phaseNames, name);
    if (found == phaseNames.end())
        runFailed("A memory trace has the unknown phase '{}'.", name);
    return static_cast<Phase>(found - phaseNames.begin());
}

void requireConsistent(const Trace& trace)
{
    std::vector<bool> alive;
    for (const std::int64_t event : trace.events) {
        const auto block = static_cast<std::size_t>(~event);
        if (event > 0)
            alive.push_back(true);
        else if (block < alive.size() && alive[block])
            alive[block] = false;
        else
            runFailed("A memory trace frees a block that is not allocated.");
    }
    if (!std::ranges::is_sorted(trace.spans, {}, &Span::firstEvent) ||
        trace.spans.back().firstEvent > trace.events.size())
        runFailed("A memory trace has its phases out of order.");
    requireCountable(trace.turnover());
}

} // namespace

std::string phaseName(Phase phase)
{
    return phaseNames.at(static_cast<std::size_t>(phase));
}

void Trace::enter(Phase phase, std::string layer)
{
    spans.push_back({events.size(), phase, std::move(layer)});
}

std::size_t Trace::endOf(std::size_t span) const
{
    return span + 1 < spans.size() ? spans[span + 1].firstEvent : events.size();
}

double Trace::turnover() const
{
    double bytes = 0;
    for (const std::int64_t event : events)
        bytes += static_cast<double>(std::max<std::int64_t>(event, 0));
    return bytes;
}

bool sameStructure(const Trace& a, const Trace& b)
{
    return std::ranges::equal(a.events, b.events,
                              [](std::int64_t x, std::int64_t y) { return x == y || (x > 0 && y > 0); });
}

void requireCountable(double turnover)
{
    if (turnover > 0x1p62)
        badInput("A step of this size would allocate {}, which is too much to count. Choose a smaller batch, "
                 "sequence or model.",
                 formatBytes(turnover));
}

Json toJson(const Trace& trace)
{
    Json spans = Json::array();
    for (const Span& span : trace.spans)
        spans.push_back({span.firstEvent, phaseName(span.phase), span.layer});
    return {{"events", trace.events},
            {"spans", std::move(spans)},
            {"parameter_bytes", trace.parameterBytes},
            {"flops", trace.flops},
            {"seconds", trace.seconds}};
}

Trace traceFromJson(const Json& document)
{
    Trace trace;
    document.at("events").get_to(trace.events);
    for (const Json& span : document.at("spans"))
        trace.spans.push_back({span.at(0), parsePhase(span.at(1)), span.at(2)});
    document.at("parameter_bytes").get_to(trace.parameterBytes);
    trace.flops = document.value("flops", 0.0);
    trace.seconds = document.value("seconds", 0.0);
    requireConsistent(trace);
    return trace;
}

} // namespace tensorbench::memory
