// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/memory/trace/breakdown.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace tensorbench::memory {
namespace {

/// The role of a block that outlives the phase in which it was made.
Role lastingRole(Phase phase)
{
    switch (phase) {
    case Phase::Build:
        return Role::Weights;
    case Phase::Backward:
        return Role::Gradients;
    case Phase::Optimizer:
        return Role::OptimizerState;
    default:
        return Role::Activations;
    }
}

bool continues(Phase phase, Phase next)
{
    return next == phase || (phase == Phase::Backward && next == Phase::Recompute) ||
           (phase == Phase::Input && next == Phase::Forward);
}

/// For each span, the event at which its phase is over.
std::vector<std::size_t> phaseEnds(const Trace& trace)
{
    const std::vector<Span>& spans = trace.spans;
    std::vector<std::size_t> ends(spans.size());
    std::map<Phase, std::size_t> nextEnd;
    for (std::size_t index = spans.size(); index-- > 0;) {
        const auto known = nextEnd.try_emplace(spans[index].phase, trace.events.size()).first;
        ends[index] = known->second;
        for (const Phase phase : {Phase::Build, Phase::Input, Phase::Forward, Phase::Backward,
                                  Phase::Recompute, Phase::Optimizer})
            if (!continues(phase, spans[index].phase))
                nextEnd[phase] = spans[index].firstEvent;
    }
    return ends;
}

/// Calls `visit(span, event, block, change in bytes)` for each event.
template <typename Visit>
void walkChanges(const Trace& trace, const std::vector<Block>& blocks, Visit visit)
{
    walk(
        trace, [](std::size_t) {},
        [&](std::size_t span, std::size_t event, std::size_t block) {
            visit(span, event, block, trace.events[event] > 0 ? blocks[block].bytes : -blocks[block].bytes);
        });
}

template <typename Visit>
void forEachMoment(const Trace& trace, Visit visit)
{
    const std::vector<Block> blocks = classifyBlocks(trace);
    Moment now;
    walkChanges(trace, blocks,
                [&](std::size_t span, std::size_t event, std::size_t block, std::int64_t change) {
                    now.event = event;
                    now.phase = trace.spans[span].phase;
                    now.bytes.at(static_cast<std::size_t>(blocks[block].role)) += change;
                    visit(now);
                });
}

/// The innermost layer that ran, or else the module that the parameter's name implies.
std::string ownerOf(const std::string& parameter, const std::map<std::string, LayerUse>& layers)
{
    for (std::size_t dot = parameter.rfind('.'); dot != std::string::npos && dot > 0;
         dot = parameter.rfind('.', dot - 1))
        if (layers.contains(parameter.substr(0, dot)))
            return parameter.substr(0, dot);
    return parameter.substr(0, parameter.rfind('.'));
}

} // namespace

std::string_view roleName(Role role)
{
    constexpr std::array names{"weights", "gradients", "optimizer", "activations", "temporaries"};
    return names.at(static_cast<std::size_t>(role));
}

std::vector<Block> classifyBlocks(const Trace& trace)
{
    const std::vector<std::size_t> ends = phaseEnds(trace);
    std::vector<Block> blocks;
    for (std::size_t span = 0; span < trace.spans.size(); ++span) {
        for (std::size_t index = trace.spans[span].firstEvent; index < trace.endOf(span); ++index) {
            const std::int64_t event = trace.events[index];
            if (event > 0)
                blocks.push_back({event, span, lastingRole(trace.spans[span].phase)});
            else if (Block& freed = blocks[static_cast<std::size_t>(~event)]; index < ends[freed.span])
                freed.role = Role::Temporaries;
        }
    }
    for (std::size_t block = 0; block < blocks.size(); ++block) {
        if (const std::string_view label = trace.labelOf(block);
            label == gatheredLabel || label == bucketLabel)
            blocks[block].role = label == gatheredLabel ? Role::Weights : Role::Gradients;
    }
    return blocks;
}

bool reachesCard(const Trace& trace, const Block& block)
{
    const Span& span = trace.spans[block.span];
    return span.phase != Phase::Build || block.role != Role::Temporaries || span.layer == loadSpan;
}

std::int64_t Moment::total() const
{
    return std::accumulate(bytes.begin(), bytes.end(), std::int64_t{0});
}

std::size_t lastStepSpan(const Trace& trace)
{
    std::size_t span = trace.spans.size() - 1;
    while (span > 0 && trace.spans[span].phase != Phase::Input)
        --span;
    return span;
}

Moment peakOf(const Trace& trace)
{
    Moment peak;
    forEachMoment(trace, [&](const Moment& now) {
        if (now.total() >= peak.total())
            peak = now;
    });
    return peak;
}

std::vector<Moment> timelineOf(const Trace& trace, std::size_t points)
{
    const std::size_t start = trace.spans[lastStepSpan(trace)].firstEvent;
    const std::size_t eventsPerPoint = (trace.events.size() - start) / points + 1;
    std::vector<Moment> timeline;
    forEachMoment(trace, [&](Moment now) {
        if (now.event < start)
            return;
        now.event -= start;
        if (now.event % eventsPerPoint == 0)
            timeline.push_back(now);
        else if (now.total() > timeline.back().total())
            timeline.back() = now;
    });
    return timeline;
}

std::vector<DescribedBlock> largestAtPeak(const Trace& trace, const Descriptions& descriptions,
                                          std::size_t count)
{
    const std::vector<Block> blocks = classifyBlocks(trace);
    const std::size_t peak = peakOf(trace).event;
    std::vector<bool> isAlive(blocks.size());
    walkChanges(trace, blocks, [&](std::size_t, std::size_t event, std::size_t block, std::int64_t change) {
        if (event <= peak)
            isAlive[block] = change > 0;
    });
    std::vector<DescribedBlock> alive;
    for (std::size_t block = 0; block < blocks.size(); ++block) {
        if (isAlive[block])
            alive.push_back({descriptions[block], blocks[block].role, blocks[block].bytes});
    }
    const auto end = alive.begin() + static_cast<std::ptrdiff_t>(std::min(alive.size(), count));
    std::ranges::partial_sort(alive, end, [](const DescribedBlock& a, const DescribedBlock& b) {
        if (a.bytes != b.bytes)
            return a.bytes > b.bytes;
        return a.role != b.role ? a.role < b.role
                                : comesNaturallyBefore(a.description.title(), b.description.title());
    });
    alive.erase(end, alive.end());
    return alive;
}

std::vector<LayerUse> layersOf(const Trace& trace)
{
    const std::vector<Block> blocks = classifyBlocks(trace);
    const std::size_t firstSpan = lastStepSpan(trace);
    std::map<std::string, LayerUse> layers;
    std::vector<std::int64_t> scratch(trace.spans.size());
    walkChanges(trace, blocks, [&](std::size_t, std::size_t, std::size_t index, std::int64_t change) {
        const Block& block = blocks[index];
        const Span& origin = trace.spans[block.span];
        if (block.span < firstSpan || (origin.phase != Phase::Forward && origin.phase != Phase::Input))
            return;
        LayerUse& layer = layers[origin.phase == Phase::Input ? "batch" : origin.layer];
        if (block.role == Role::Activations)
            layer.activations += std::max<std::int64_t>(change, 0);
        else
            layer.temporaries = std::max(layer.temporaries, scratch[block.span] += change);
    });
    for (const auto& [parameter, bytes] : trace.parameterBytes)
        layers[ownerOf(parameter, layers)].weights += bytes;

    std::vector<LayerUse> sorted;
    for (auto& [name, layer] : layers) {
        layer.name = name.empty() ? "loss and the rest" : name;
        sorted.push_back(layer);
    }
    std::ranges::sort(sorted, comesNaturallyBefore, &LayerUse::name);
    std::ranges::stable_sort(sorted, std::greater{}, &LayerUse::total);
    return sorted;
}

Trace withResidentGradients(const Trace& trace)
{
    const std::vector<Block> blocks = classifyBlocks(trace);
    const auto isInput = [](const Span& span) { return span.phase == Phase::Input; };
    const auto firstInput = std::ranges::find_if(trace.spans, isInput);
    const auto secondStep = static_cast<std::size_t>(
        std::find_if(firstInput + (firstInput == trace.spans.end() ? 0 : 1), trace.spans.end(), isInput) -
        trace.spans.begin());
    TraceWriter writer(trace);
    std::vector<std::int64_t> renumbered(blocks.size());
    walk(
        trace, [&](std::size_t span) { writer.enter(trace.spans[span]); },
        [&](std::size_t, std::size_t event, std::size_t block) {
            const bool allocates = trace.events[event] > 0;
            if (allocates)
                renumbered[block] = writer.copy(block, blocks[block].bytes);
            // The first step's gradients stay for good. Later ones are added to them and freed at once.
            if (blocks[block].role == Role::Gradients ? allocates && blocks[block].span >= secondStep
                                                      : !allocates)
                writer.free(renumbered[block]);
        });
    return std::move(writer).finish();
}

} // namespace tensorbench::memory
