// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/memory/snapshot/growth.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>

namespace tensorbench::snapshot {
namespace {

/// The steps whose marks find the block alive: from the first, up to but not including the second.
std::pair<std::int64_t, std::int64_t> stepsAlive(const Timeline::Block& block, const Steps& steps)
{
    const auto firstAfter = [&](std::int64_t event) {
        return std::ranges::upper_bound(steps.marks, event) - steps.marks.begin();
    };
    return {firstAfter(block.allocatedAt), firstAfter(block.freedAt)};
}

struct Holding {
    std::int64_t blocks = 0, bytes = 0;
};
/// How a stack's holding changes, by step.
using HoldingChanges = std::map<std::int64_t, Holding>;

/// The rises of one measure of a holding since it last fell.
struct Climb {
    std::int64_t rises = 0;
    std::int64_t firstStep = 0, lastStep = 0;
    std::int64_t longestPause = 0; ///< In steps from one rise to the next.
    /// The bytes held after the first rise, and in the end.
    std::int64_t firstBytes = 0, lastBytes = 0;
    bool hasFallen = false;
    bool isRecord = false; ///< It ends above all that came before the fall.

    bool lastsUntil(std::int64_t step) const
    {
        return isRecord && step - lastStep < longestPause && lastBytes > firstBytes;
    }
};

Climb climbOf(const HoldingChanges& changes, std::int64_t Holding::* measure)
{
    Climb climb;
    Holding held;
    std::int64_t earlierMost = 0;
    for (const auto& [step, change] : changes) {
        if (change.*measure < 0) {
            earlierMost = std::max(earlierMost, held.*measure);
            climb = {.hasFallen = true};
        }
        held.blocks += change.blocks;
        held.bytes += change.bytes;
        if (step == 0 || change.*measure <= 0)
            continue;
        if (climb.rises++ == 0)
            std::tie(climb.firstStep, climb.firstBytes) = std::tuple(step, held.bytes);
        else
            climb.longestPause = std::max(climb.longestPause, step - climb.lastStep);
        climb.lastStep = step;
    }
    climb.lastBytes = held.bytes;
    climb.isRecord = held.*measure > earlierMost;
    return climb;
}

/// Either ever more blocks, as in a list, or ever larger ones, as with torch.cat. Sizes also vary with the
/// batch, so they must rise for longer.
std::optional<Climb> lastingClimb(const HoldingChanges& changes, std::int64_t lastStep)
{
    constexpr std::int64_t risesInNumber = 3, risesInSize = 5;
    if (const Climb climb = climbOf(changes, &Holding::blocks);
        climb.rises >= std::min(risesInNumber, lastStep) && climb.lastsUntil(lastStep))
        return climb;
    if (const Climb climb = climbOf(changes, &Holding::bytes);
        climb.rises >= risesInSize && !climb.hasFallen && climb.lastsUntil(lastStep))
        return climb;
    return std::nullopt;
}

/// If repetitions are a model's layers, the program goes on and frees their blocks. The blocks of a real loop
/// last until this event, after which an exception or the loop's end may free them.
std::int64_t eventToOutlast(const Timeline& timeline, const Steps& steps, std::int64_t lastFailure)
{
    return steps.areRepetitions ? std::max(timeline.blocks.back().allocatedAt, lastFailure) : 0;
}

} // namespace

std::vector<Growth> findGrowth(const History& history, const Origins& origins, const Steps& steps,
                               std::int64_t lastFailure)
{
    if (steps.marks.size() < stepsToJudgeGrowth)
        return {};
    const std::int64_t lastStep = std::ssize(steps.marks) - 1;
    const std::int64_t end = eventToOutlast(history.timeline, steps, lastFailure);
    std::map<StackId, HoldingChanges> changes;
    std::map<std::int64_t, std::int64_t> olderBytesFreed; // By step.
    for (std::size_t index = 0; index < history.sources.size(); ++index) {
        const Timeline::Block& block = history.timeline.blocks[index];
        const StackId stack = history.sources[index].stack;
        const auto [first, last] = stepsAlive(block, steps);
        if (block.allocatedAt == 0 && last > 1 && last <= lastStep)
            olderBytesFreed[last] += block.bytes;
        // Experts and embeddings may get their optimizer state many steps late.
        if (first >= last || block.allocatedAt == 0 || origins[stack].createsOptimizerState)
            continue;
        if (last > lastStep && block.freedAt < end && block.allocatedAt < steps.marks[lastStep - 1])
            continue;
        for (const auto& [step, sign] : {std::pair(first, 1), std::pair(last, -1)}) {
            if (step > lastStep)
                continue;
            Holding& change = changes[stack][step];
            change.blocks += sign;
            change.bytes += sign * block.bytes;
        }
    }

    // A queue of fixed length seems to grow while, step by step, it replaces blocks older than the history.
    std::vector<Growth> certain, all;
    std::int64_t doubtfulGain = 0;
    for (const auto& [stack, itsChanges] : changes) {
        const std::optional<Climb> climb = lastingClimb(itsChanges, lastStep);
        if (!climb)
            continue;
        const std::int64_t gain = climb->lastBytes - climb->firstBytes;
        all.push_back({stack,
                       static_cast<double>(gain) / static_cast<double>(climb->lastStep - climb->firstStep),
                       climb->lastBytes});
        if (std::ssize(olderBytesFreed) + 1 < climb->rises)
            certain.push_back(all.back());
        else
            doubtfulGain += gain;
    }
    for (const auto& [step, bytes] : olderBytesFreed)
        doubtfulGain -= bytes;
    return doubtfulGain > 0 ? all : certain;
}

std::vector<std::int64_t> bytesAtSteps(const Timeline& timeline, const Steps& steps)
{
    std::vector<std::int64_t> bytes(steps.marks.size() + 1);
    for (const Timeline::Block& block : timeline.blocks) {
        const auto [first, last] = stepsAlive(block, steps);
        bytes[first] += block.bytes;
        bytes[last] -= block.bytes;
    }
    bytes.pop_back();
    std::partial_sum(bytes.begin(), bytes.end(), bytes.begin());
    return bytes;
}

} // namespace tensorbench::snapshot
