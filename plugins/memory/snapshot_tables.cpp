// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/memory/snapshot_study.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <cmath>
#include <ranges>

namespace tensorbench::snapshot {
namespace {

constexpr std::size_t mostHolders = 15;

template <typename T>
Json cellOf(const std::optional<T>& value)
{
    return value ? Json(*value) : Json();
}

Json textCell(const std::string& text)
{
    return text.empty() ? Json() : Json(text);
}

const char* causeName(Cause cause)
{
    constexpr std::array names{"live_tensors", "fragmentation", "other_processes", "limit", "unknown"};
    return names.at(static_cast<std::size_t>(cause));
}

std::string momentOf(const Study& study)
{
    return study.device.events.empty() ? "in the end" : "at the peak";
}

void showFigures(const Job& job, const Study& study)
{
    const History& history = study.explanation.history();
    const auto reserved = [&](std::int64_t bytes) {
        return history.timeline.reserved.empty() ? Json() : Json(bytes);
    };
    const bool isFinal = study.device.events.empty();
    job.headline({"peak_bytes", "B", isFinal ? "In tensors" : "Peak in tensors"}, study.peak.bytes);
    job.headline({"reserved_bytes", "B", isFinal ? "Reserved" : "Peak reserved"},
                 reserved(history.mostReservedUntil()));
    job.headline({"allocations", "", "Allocations"}, study.device.count(Action::Allocate));
    const std::size_t steps = study.explanation.steps().marks.size();
    if (steps < stepsToJudgeGrowth)
        job.summary("growth_bytes_per_step", nullptr);
    else
        job.headline({"growth_bytes_per_step", "B", "Growth a step"}, std::llround(study.growthPerStep()));
    job.summary("steps", steps == 0 ? Json() : Json(steps));
    job.summary("device", study.device.index);
    job.summary("events", study.device.events.size());
    job.summary("peak_event", study.peak.event);
    job.summary("final_reserved_bytes", reserved(history.reservedAt(Timeline::never)));
    job.summary("awaiting_free_bytes", study.explanation.bytesAwaitingFreeAt(study.peak.event));
    job.summary("expandable_segments", study.device.hasExpandableSegments);
    job.summary("out_of_memory_events", study.device.count(Action::OutOfMemory));
    const std::vector<Failure>& failures = study.explanation.failures();
    job.summary("out_of_memory_cause", failures.empty() ? Json() : Json(causeName(failures.back().cause)));
    job.summary("expandable_segments_helps",
                failures.empty() ? Json() : cellOf(failures.back().expandableHelps));
}

void showHolders(const Job& job, const Study& study)
{
    job.table("holders", "The largest holders " + momentOf(study),
              {{"holder", "", "Allocated in"},
               {"role", "", "Role"},
               {"bytes", "B", "Size"},
               {"share", "%", "Share"},
               {"blocks", "", "Blocks"},
               {"file", "", "File"}});
    for (const Holder& holder : study.holders | std::views::take(mostHolders)) {
        const double share =
            static_cast<double>(holder.bytes) / std::max(static_cast<double>(study.peak.bytes), 1.0);
        job.row("holders",
                {holder.name, textCell(fmt::format("{}", fmt::join(holder.roles, ", "))), holder.bytes,
                 std::round(1000 * share) / 10, holder.blocks, textCell(holder.file)});
    }
    job.chart({.id = "holders",
               .kind = "bar",
               .title = "The lines that hold most " + momentOf(study),
               .table = "holders",
               .x = "holder",
               .y = {"bytes"},
               .options = {{"limit", 10}, {"horizontal", true}, {"y_title", "Memory"}}});
}

void showLargestTensors(const Job& job, const Study& study)
{
    constexpr std::size_t count = 25;
    job.table("peak_tensors", "The largest tensors " + momentOf(study),
              {{"name", "", "Tensor"}, {"role", "", "Role"}, {"bytes", "B", "Size"}});
    for (const auto& [name, block] : study.explanation.largestAt(study.peak.event, count)) {
        const std::string& role = study.explanation.history().timeline.text(block->role);
        job.row("peak_tensors", {name, role.empty() ? unknownRole : role, block->bytes});
    }
}

void showGrowth(const Job& job, const Study& study)
{
    const Steps& steps = study.explanation.steps();
    if (steps.marks.size() < stepsToJudgeGrowth)
        return;
    job.table("growth", "What grows from step to step",
              {{"holder", "", "Allocated in"},
               {"bytes_per_step", "B", "Growth a step"},
               {"bytes", "B", "Held at the last step"},
               {"file", "", "File"}});
    for (const Holder& holder : study.growing | std::views::take(mostHolders))
        job.row("growth",
                {holder.name, std::llround(holder.bytesPerStep), holder.bytes, textCell(holder.file)});

    job.table("steps", "Steps", {{"step", "", "Step"}, {"event", "", "Event"}, {"bytes", "B", "In tensors"}});
    Json rows = Json::array();
    for (const std::int64_t bytes : bytesAtSteps(study.explanation.history().timeline, steps))
        rows.push_back({rows.size() + 1, steps.marks[rows.size()], bytes});
    job.rows("steps", std::move(rows));
    job.chart({.id = "steps",
               .kind = "line",
               .title = "Memory at the same point of each step",
               .table = "steps",
               .x = "step",
               .y = {"bytes"}});
}

void showFailures(const Job& job, const Study& study)
{
    if (study.explanation.failures().empty())
        return;
    job.table("out_of_memory",
              study.device.count(Action::OutOfMemory) > std::ssize(study.explanation.failures())
                  ? "The last out-of-memory events"
                  : "Out-of-memory events",
              {{"event", "", "Event"},
               {"cause", "", "Cause"},
               {"requested_bytes", "B", "Asked for"},
               {"live_bytes", "B", "In tensors"},
               {"reserved_bytes", "B", "Reserved"},
               {"device_free_bytes", "B", "Device free"},
               {"largest_free_bytes", "B", "Largest piece"},
               {"expandable_bytes", "B", "Expandable needs"},
               {"expandable_helps", "", "Helps"},
               {"holder", "", "Asked in"}});
    for (const Failure& failure : study.explanation.failures())
        job.row("out_of_memory",
                {failure.event, causeName(failure.cause), failure.requestedBytes, failure.liveBytes,
                 failure.cause == Cause::Unknown ? Json() : Json(failure.reservedBytes),
                 failure.deviceFreeBytes, cellOf(failure.largestFreePiece), cellOf(failure.expandableBytes),
                 cellOf(failure.expandableHelps), textCell(study.origins[failure.stack].holder)});
}

} // namespace

void showFindings(const Job& job, const Study& study)
{
    showFigures(job, study);
    showHolders(job, study);
    showLargestTensors(job, study);
    showGrowth(job, study);
    showFailures(job, study);
}

} // namespace tensorbench::snapshot
