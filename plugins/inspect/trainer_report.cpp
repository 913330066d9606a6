// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/documents.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/formats/checkpoints/trainer_folder.h"
#include "core/inspection/trainer_state.h"
#include "plugins/inspect/reports.h"

#include <fmt/format.h>

#include <ranges>

namespace tensorbench::inspection {

namespace {

void reportHistory(const Job& job, const TrainerState& state)
{
    job.table("loss_curve", "Loss curve", {{"step"}, {"metric"}, {"loss"}});
    job.table("training_log", "Other logged values", {{"step"}, {"metric"}, {"value"}});
    RowBatches losses(job, "loss_curve");
    RowBatches others(job, "training_log");
    for (const auto& [step, metric, value] : state.history)
        (isLossCurve(metric) ? losses : others).add({step, metric, value});
    losses.send();
    others.send();
    job.chart({.id = "loss_curve",
               .kind = "line",
               .title = "Loss",
               .table = "loss_curve",
               .x = "step",
               .y = {"loss"},
               .series = "metric",
               .options = {{"x_title", "Step"}, {"y_title", "Loss"}}});
}

/// Empty if the metric was never logged.
std::string reportLoss(const Job& job, const TrainerState& state, const std::string& metric,
                       const char* title)
{
    auto values =
        state.history | std::views::filter([&](const LoggedValue& each) { return each.metric == metric; });
    if (values.empty())
        return {};
    const LoggedValue& first = values.front();
    const LoggedValue& last = values.back();
    job.headline({"last_" + metric, "", fmt::format("Last {}", title)}, last.value);
    if (&first == &last)
        return fmt::format("; the {} was {:.4g} at step {}", title, last.value, last.step);
    return fmt::format("; the {} went from {:.4g} at step {} to {:.4g} at step {}", title, first.value,
                       first.step, last.value, last.step);
}

std::string reportOptimizer(const Job& job, const std::filesystem::path& file, MetadataRows& metadata)
{
    const Checkpoint optimizer = openCheckpoint(file, Formats::All);
    job.table("optimizer_state", "Optimizer state",
              {{"name"}, {"dtype", "", "Type"}, {"tensors"}, {"elements"}, {"bytes", "B", "Size"}});
    RowBatches rows(job, "optimizer_state");
    std::uint64_t bytes = 0;
    for (const OptimizerSlot& slot : listOptimizerSlots(optimizer)) {
        rows.add({slot.name, slot.type, slot.tensors, slot.elements, slot.bytes});
        bytes += slot.bytes;
    }
    rows.send();
    if (const Json& groups = memberOf(optimizer.metadata.values, "param_groups"); !groups.is_null())
        addMetadataRows("optimizer.param_groups", groups, metadata);
    job.summary("optimizer_bytes", bytes);
    return fmt::format(" The optimizer's state takes {}{}.", formatBytes(static_cast<double>(bytes)),
                       optimizer.isRankShard() ? " on one rank" : "");
}

std::string reportProgress(const Job& job, const TrainerFiles& files, MetadataRows& metadata)
{
    const TrainerState state =
        parseTrainerState(readDocument(files.state, DocumentSize::Large), files.state.string());
    addMetadataRows("trainer_state", state.settings, metadata);
    job.headline({"step"}, state.step);
    job.summary("planned_steps", state.plannedSteps > 0 ? Json(state.plannedSteps) : Json());
    job.summary("epoch", orNull(state.epoch));
    reportHistory(job, state);
    std::string text = files.isFromSubfolder ? fmt::format("The folder's latest checkpoint, {}, is",
                                                           files.state.parent_path().filename().string())
                                             : "Training is";
    text += fmt::format(" at step {}{}", state.step,
                        state.plannedSteps > 0 ? fmt::format(" of {}", state.plannedSteps) : "");
    text += reportLoss(job, state, "loss", "training loss");
    text += reportLoss(job, state, "eval_loss", "validation loss");
    return text + ".";
}

} // namespace

std::string reportTrainer(const Job& job, const Checkpoint& checkpoint, MetadataRows& metadata)
{
    const auto files = findTrainerFiles(checkpoint.path);
    if (!files)
        return {};
    // An interrupted save often damages these files, and the weights are still worth listing.
    const auto unlessDamaged = [&](const char* what,
                                   const std::function<std::string()>& report) -> std::string {
        try {
            return report();
        } catch (const BadInput& error) {
            job.warn(fmt::format("The {} is not shown. {}", what, error.what()));
            return {};
        }
    };
    std::string text =
        unlessDamaged("training history", [&] { return reportProgress(job, *files, metadata); });
    if (const auto& optimizer = files->optimizer)
        text +=
            unlessDamaged("optimizer's state", [&] { return reportOptimizer(job, *optimizer, metadata); });
    return std::string(trimmed(text));
}

} // namespace tensorbench::inspection
