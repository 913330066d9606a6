// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/memory/snapshot/phases.h"

#include <algorithm>
#include <array>

namespace tensorbench::snapshot {
namespace {

bool isPhase(Activity activity)
{
    return activity == Activity::Forward || activity == Activity::Backward || activity == Activity::Optimizer;
}

/// With stacks="python", the thread of the backward pass has no frames at all.
Activity activityIn(const Phase* phase, StackId stack, const Origins& origins)
{
    const bool isBackward = stack == StackId::None && phase && phase->activity != Activity::Optimizer;
    return isBackward ? Activity::Backward : origins[stack].activity;
}

/// The profiler's names, in the words that the other tools use.
std::string_view roleOfCategory(std::string_view category)
{
    constexpr std::array<std::array<std::string_view, 2>, 5> roles{{{"parameter", "weights"},
                                                                    {"gradient", "gradients"},
                                                                    {"optimizer_state", "optimizer"},
                                                                    {"activation", "activations"},
                                                                    {"temporary", "temporaries"}}};
    const auto known = std::ranges::find_if(roles, [&](const auto& role) { return role[0] == category; });
    return known == roles.end() ? category : (*known)[1];
}

/// For a block that `phase` allocated. `next` is the phase after it, if any.
std::string_view roleByLifetime(const Timeline::Block& block, Activity activity, const Phase& phase,
                                const Phase* next, bool freesHaveOwnStacks)
{
    const bool isLoss = activity == Activity::Other && next && next->activity == Activity::Backward;
    // After a failure, a block's lifetime no longer shows what it was for.
    const auto failure = std::ranges::upper_bound(phase.failures, block.allocatedAt);
    const bool wasInterrupted = failure != phase.failures.end() && block.isAliveAt(*failure);
    if (phase.activity == Activity::Forward && (activity == Activity::Forward || isLoss))
        return block.freedAt >= phase.end || wasInterrupted ? "activations" : "temporaries";
    if (activity != phase.activity || wasInterrupted)
        return unknownRole;
    if (activity == Activity::Backward)
        return block.freedAt >= phase.end ? "gradients" : "temporaries";
    const std::int64_t end = freesHaveOwnStacks ? phase.end : next ? next->start : Timeline::never;
    return block.freedAt >= end ? "optimizer" : "temporaries";
}

} // namespace

std::vector<Phase> findPhases(const Device& device, const Origins& origins, const History& history)
{
    std::vector<Phase> phases;
    bool hasForward = false;
    // Where forward passes cannot be recognised, any other allocation separates two backward passes.
    bool isClosed = true;
    std::int64_t now = 0;
    for (const Event& event : device.events) {
        ++now;
        Phase* current = isClosed ? nullptr : &phases.back();
        const Activity activity = activityIn(current, event.stack, origins);
        const bool continues = current && current->activity == activity;
        if (event.action == Action::CompleteFree || event.action == Action::RequestFree) {
            if (continues && history.freesHaveOwnStacks)
                current->end = now + 1;
        } else if (event.action == Action::Allocate || event.action == Action::OutOfMemory) {
            hasForward |= activity == Activity::Forward;
            isClosed = !isPhase(activity) && !hasForward;
            if (!isPhase(activity))
                continue;
            if (current && current->activity == Activity::Forward && activity == Activity::Backward)
                current->end = now;
            if (!continues)
                phases.push_back({activity, now});
            phases.back().end = now + 1;
            if (event.action == Action::OutOfMemory)
                phases.back().failures.push_back(now);
        }
    }
    return phases;
}

void assignRoles(History& history, const Recording& recording, const Origins& origins,
                 const std::vector<Phase>& phases)
{
    Timeline& timeline = history.timeline;
    const auto roleOf = [&](const Timeline::Block& block, const BlockSource& source) -> std::string_view {
        const Origin& origin = origins[source.stack];
        if (source.category != NoteId::None)
            return roleOfCategory(recording.note(source.category));
        if (origin.isWorkspace)
            return "workspace";
        if (origin.createsOptimizerState)
            return "optimizer";
        if (origin.activity == Activity::Weights)
            return "weights";
        const auto next = std::ranges::upper_bound(phases, block.allocatedAt, {}, &Phase::start);
        if (next == phases.begin() || block.allocatedAt >= std::prev(next)->end)
            return unknownRole;
        const Phase& phase = *std::prev(next);
        return roleByLifetime(block, activityIn(&phase, source.stack, origins), phase,
                              next == phases.end() ? nullptr : &*next, history.freesHaveOwnStacks);
    };
    bool knowsAny = false;
    for (std::size_t index = 0; index < timeline.blocks.size(); ++index) {
        const std::string_view role = roleOf(timeline.blocks[index], history.sources[index]);
        timeline.blocks[index].role = timeline.intern(role);
        knowsAny |= role != unknownRole;
    }
    if (knowsAny)
        return;
    for (Timeline::Block& block : timeline.blocks)
        block.role = Timeline::TextId::None;
}

} // namespace tensorbench::snapshot
