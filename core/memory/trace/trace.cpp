// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/memory/trace/trace.h"

#include "core/base/errors.h"
#include "core/base/units.h"
#include "core/memory/trace/description.h"

#include <algorithm>
#include <array>

namespace tensorbench::memory {
namespace {

constexpr std::array phaseNames{"build", "input", "forward", "backward", "recompute", "optimizer"};

constexpr std::array<std::pair<const char*, double Work::*>, 7> workMembers{
    {{"half_flops", &Work::halfFlops},
     {"single_flops", &Work::singleFlops},
     {"tf32_flops", &Work::tf32Flops},
     {"attention_flops", &Work::attentionFlops},
     {"bytes", &Work::bytes},
     {"operations", &Work::operations},
     {"link_bytes", &Work::linkBytes}}};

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

Work extrapolate(const Work& zero, const Work& one, double position)
{
    Work result;
    for (const auto& [name, member] : workMembers)
        result.*member = std::max(zero.*member + (one.*member - zero.*member) * position, 0.0);
    return result;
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

TraceWriter::TraceWriter(const Trace& original) : m_original(original)
{
    m_trace.parameterBytes = original.parameterBytes;
    m_trace.work = original.work;
    m_trace.preallocatedBytes = original.preallocatedBytes;
    m_trace.hasExpandableSegments = original.hasExpandableSegments;
    m_trace.seconds = original.seconds;
}

std::int64_t TraceWriter::allocate(std::int64_t bytes, std::string_view label)
{
    m_trace.events.push_back(std::max<std::int64_t>(bytes, 1));
    m_labels.emplace_back(label);
    return std::ssize(m_labels) - 1;
}

std::int64_t TraceWriter::copy(std::size_t block, std::int64_t bytes)
{
    m_copies.emplace_back(m_labels.size(), block);
    return allocate(bytes, m_original.labelOf(block));
}

void TraceWriter::revise(Revision revision)
{
    m_revisions.emplace_back(m_labels.size() - 1, std::move(revision));
}

Trace TraceWriter::finish() &&
{
    m_trace.describer = describerFrom([original = m_original.describer, count = m_labels.size(),
                                       copies = std::move(m_copies), revisions = std::move(m_revisions)] {
        const Descriptions known = recordedBy(original);
        Descriptions descriptions(count);
        for (const auto& [block, source] : copies) {
            if (source < known.size())
                descriptions[block] = known[source];
        }
        for (const auto& [block, revision] : revisions)
            revision(descriptions[block]);
        return descriptions;
    });
    m_trace.labels = std::make_shared<const std::vector<std::string>>(std::move(m_labels));
    return std::move(m_trace);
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
            {"labels", trace.labels ? Json(*trace.labels) : Json::array()},
            {"seconds", trace.seconds}};
}

Trace traceFromJson(const Json& document)
{
    Trace trace;
    document.at("events").get_to(trace.events);
    for (const Json& span : document.at("spans"))
        trace.spans.push_back({span.at(0), parsePhase(span.at(1)), span.at(2)});
    document.at("parameter_bytes").get_to(trace.parameterBytes);
    trace.labels = std::make_shared<const std::vector<std::string>>(
        document.value("labels", std::vector<std::string>()));
    if (document.contains("descriptions"))
        trace.describer = describerOfText(document.at("descriptions"));
    if (document.contains("work")) {
        for (const auto& [name, member] : workMembers)
            trace.work.*member = document.at("work").value(name, 0.0);
    }
    trace.preallocatedBytes = document.value("preallocated_bytes", std::int64_t{0});
    trace.seconds = document.value("seconds", 0.0);
    requireConsistent(trace);
    return trace;
}

} // namespace tensorbench::memory
