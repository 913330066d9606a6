// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/units.h"
#include "plugins/memory/snapshot_study.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace tensorbench::snapshot {
namespace {

using Sentences = std::vector<std::string>;

std::string size(std::int64_t bytes)
{
    return formatBytes(static_cast<double>(bytes));
}

bool isNearlyAll(std::int64_t bytes, const Failure& failure)
{
    return bytes > failure.availableBytes() - failure.availableBytes() / 10;
}

std::string describeCause(const Failure& failure, const Study& study)
{
    const std::string live = size(failure.liveBytes), available = size(failure.availableBytes());
    const char* doubt =
        study.cardBytes > 0 ? "" : " If the card has much more, other processes held the rest.";
    switch (failure.cause) {
    case Cause::LiveTensors:
        if (failure.requestedBytes > failure.availableBytes())
            return fmt::format(
                "That one tensor is larger than the {} that PyTorch could get; others held {}.{}", available,
                live, doubt);
        return fmt::format("Live tensors caused it: they held {} of the {} that PyTorch could get.{}", live,
                           available, doubt);
    case Cause::Fragmentation:
        return fmt::format(
            "Fragmentation caused it{}: tensors held {}, and {} more was reserved but unused{}.",
            isNearlyAll(failure.liveBytes + failure.requestedBytes, failure) ? ", on a nearly full card" : "",
            live, size(failure.reservedBytes - failure.liveBytes),
            !failure.largestFreePiece ? ""
            : *failure.largestFreePiece >= failure.requestedBytes
                ? ", in segments that this request may not use, such as another stream's"
                : fmt::format(", in pieces of at most {}", size(*failure.largestFreePiece)));
    case Cause::OtherProcesses:
        return fmt::format("Other processes, or libraries such as NCCL, caused it: {}{} was held outside "
                           "PyTorch's allocator, which left {} for {} of tensors.",
                           study.cardBytes > 0 ? "" : "at least ", size(failure.outsideBytes), available,
                           live);
    case Cause::Limit:
        return fmt::format(
            "The device had {} free, so a limit such as set_per_process_memory_fraction refused "
            "it, with {} in tensors and {} reserved.",
            size(failure.deviceFreeBytes), live, size(failure.reservedBytes));
    default:
        return "The snapshot lacks the segments that would show why.";
    }
}

std::string describeReplay(const Failure& failure, const Study& study)
{
    if (study.device.hasExpandableSegments)
        return "expandable_segments was already on.";
    if (!failure.expandableBytes)
        return {};
    const std::string needed = size(*failure.expandableBytes);
    if (!failure.expandableHelps)
        return fmt::format("With expandable_segments it needs {} in a replay; compare that with the limit.",
                           needed);
    if (!*failure.expandableHelps)
        return fmt::format("expandable_segments would not have helped: a replay needs {}.", needed);
    const char* doubt = !study.growing.empty() ? ", but memory keeps growing"
                        : isNearlyAll(*failure.expandableBytes, failure)
                            ? ", which leaves little for the rest of the run"
                            : "";
    return fmt::format("expandable_segments:True would have helped: a replay to this point needs {} of {}{}.",
                       needed, size(failure.availableBytes()), doubt);
}

void describeFailure(const Study& study, Sentences& sentences)
{
    if (study.explanation.failures().empty())
        return;
    const Failure& failure = study.explanation.failures().back();
    const std::string& holder = study.origins[failure.stack].holder;
    const std::int64_t count = study.device.count(Action::OutOfMemory);
    sentences.push_back(fmt::format("The run ran out of memory{} asking for {}{}{}.",
                                    count > 1 ? fmt::format(" {} times, the last time", count) : "",
                                    size(failure.requestedBytes), holder.empty() ? "" : " in " + holder,
                                    study.explanation.endsInFailure() ? "" : ", and then went on"));
    sentences.push_back(describeCause(failure, study));
    // CUDA's context accounts for up to about 1 GiB.
    if (failure.cause != Cause::OtherProcesses && failure.outsideBytes > std::int64_t{3} << 29)
        sentences.push_back(
            fmt::format("{} of the card was held outside PyTorch's allocator, as by other processes.",
                        size(failure.outsideBytes)));
    sentences.push_back(describeReplay(failure, study));
}

void describePeak(const Study& study, Sentences& sentences)
{
    // After the sentences on a failure, this is kept short.
    const bool isBrief = !study.explanation.failures().empty();
    Sentences named;
    for (const Holder& holder : study.holders) {
        if (named.size() < (isBrief ? 2U : 3U) && (named.empty() || holder.bytes >= study.peak.bytes / 100))
            named.push_back(
                fmt::format("{} ({}{})", holder.name, size(holder.bytes),
                            isBrief || holder.roles.size() != 1 ? "" : ", " + holder.roles.front()));
    }
    const std::int64_t reserved = study.explanation.history().mostReservedUntil();
    const bool isFinal = study.device.events.empty();
    if (!isBrief)
        sentences.push_back(fmt::format(
            "{} {}{}.", isFinal ? "When the snapshot was saved, tensors held" : "Tensors peak at",
            size(study.peak.bytes),
            reserved > 0 ? fmt::format(", with {}{} reserved", isFinal ? "" : "up to ", size(reserved))
                         : ""));
    if (!named.empty() && study.explanation.hasStacks())
        sentences.push_back(fmt::format("The largest {}{}: {}.", named.size() > 1 ? "holders" : "holder",
                                        isBrief ? " at the peak" : "", fmt::join(named, "; ")));
    if (const std::int64_t bytes = study.explanation.bytesAwaitingFreeAt(study.peak.event);
        bytes > study.peak.bytes / 20)
        sentences.push_back(
            fmt::format("{} was already freed, but waiting for another stream.", size(bytes)));
}

std::string describeGrowth(const Study& study)
{
    const std::size_t steps = study.explanation.steps().marks.size();
    if (study.device.events.empty())
        return {};
    if (steps < stepsToJudgeGrowth)
        return "Growth was not checked, as that needs three recognisable steps.";
    if (study.growing.empty())
        return fmt::format("Nothing accumulates over the {} steps.", steps);
    return fmt::format("Memory grows by {} a step, {}from {}.", formatBytes(study.growthPerStep()),
                       study.growing.size() > 1 ? "most of all " : "", study.growing.front().name);
}

} // namespace

double Study::growthPerStep() const
{
    double bytes = 0;
    for (const Holder& holder : growing)
        bytes += holder.bytesPerStep;
    return bytes;
}

std::string answerFor(const Study& study)
{
    Sentences sentences;
    describeFailure(study, sentences);
    describePeak(study, sentences);
    sentences.push_back(describeGrowth(study));
    std::erase(sentences, "");
    return fmt::format("{}", fmt::join(sentences, " "));
}

std::vector<std::string> warningsFor(const Study& study)
{
    const History& history = study.explanation.history();
    Sentences warnings;
    std::int64_t olderBytes = 0;
    for (const Timeline::Block* block : history.timeline.aliveAt(0))
        olderBytes += block->bytes;
    const std::vector<Failure>& failures = study.explanation.failures();
    if (study.device.events.size() == 1)
        warnings.push_back(
            fmt::format("The history holds one event, so it says nothing of earlier peaks. {}", howToRecord));
    else if (olderBytes > 0 && !study.device.events.empty())
        warnings.push_back(fmt::format("{} was allocated before the history begins, so an earlier peak would "
                                       "be missed{}. Start recording "
                                       "before the model is built, or raise max_entries.",
                                       size(olderBytes),
                                       !failures.empty() && failures.back().expandableBytes
                                           ? ", and the replay packs those blocks without gaps"
                                           : ""));
    if (!study.explanation.hasStacks() && !history.sources.empty())
        warnings.emplace_back("The snapshot has no stacks, so nothing can be traced to a line. Record with "
                              "torch.cuda.memory._record_memory_history(context=\"all\").");
    if (history.mismatches > 0)
        warnings.push_back(
            fmt::format("The history lacks events of {} blocks, as with skip_actions or an edited "
                        "snapshot, so the figures may be wrong.",
                        history.mismatches));
    if (history.timeline.reserved.empty())
        warnings.emplace_back("The segments do not cover the blocks, so reserved memory is unknown.");
    return warnings;
}

} // namespace tensorbench::snapshot
