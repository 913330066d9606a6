// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/tree/aim.h"

#include "core/base/errors.h"
#include "core/base/machine.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/contraction/memory_profile.h"
#include "core/contraction/search/search.h"
#include "core/memory/allocator/cards.h"
#include "plugins/tree/optimization.h"

#include <fmt/ranges.h>

namespace tensorbench::contraction {
namespace {

memory::Target cardWithPeaks(const std::string& name)
{
    const std::optional<memory::Target> card = memory::cardNamed(name);
    if (!card) {
        std::vector<std::string> keys;
        for (const auto& known : memory::knownCards())
            keys.push_back(known.first);
        badInput("--target: '{}' does not name one card.{} Choose one of {}, or leave it out for this "
                 "machine's CPU.",
                 name, didYouMean(lowerCase(name), keys), fmt::join(keys, ", "));
    }
    if (!card->peaks)
        badInput("--target: the speed of '{}' is not known. Add its fp32, half, bandwidth and link to your "
                 "cards.yaml.",
                 name);
    return *card;
}

bool predictsTime(const Job& job)
{
    return wantsSearch(job) || job.has("target") || job.get<std::string>("minimize") == "time";
}

} // namespace

bool measuresProcessor(const Job& job)
{
    // A measurement varies, and a budget in moves must repeat its tree.
    return predictsTime(job) && !job.has("target") && !job.has("moves");
}

int coresOf(const Job& job)
{
    return std::min(job.find<int>("threads").value_or(usableProcessorCount()), usableProcessorCount());
}

Aim aimOf(const Job& job, const ElementType& type, const std::optional<Processor>& processor)
{
    const auto objective = job.get<std::string>("minimize");
    Aim aim{{.objective = objective == "time"    ? Objective::Time
                          : objective == "write" ? Objective::Write
                                                 : Objective::Flops,
             .maxWidth = job.find<double>("max_width").value_or(unlimited)},
            type};
    if (const auto bytes = job.find<std::int64_t>("max_memory"))
        aim.goal.maxPeak = std::floor(static_cast<double>(*bytes) / static_cast<double>(type.bytes));

    const Precision precision{static_cast<double>(type.bytes), type.name.starts_with("complex")};
    if (const auto name = job.find<std::string>("target")) {
        const memory::Target card = cardWithPeaks(*name);
        const memory::Peaks& peaks = *card.peaks;
        aim.goal.rates = ratesOf(
            Accelerator{peaks.fp32Flops, peaks.halfFlops, peaks.memoryBytesPerSecond, card.capability},
            precision);
        aim.device = card.name;
        aim.deviceBytes = static_cast<double>(card.tensorLimit());
    } else if (measuresProcessor(job)) {
        const Processor measured = processor ? *processor : measureProcessor(coresOf(job));
        aim.goal.rates = ratesOf(measured, precision);
        aim.device = fmt::format("{} core{} of {} CPU", measured.cores, measured.cores == 1 ? "" : "s",
                                 processor ? "a task's" : "this");
    } else if (predictsTime(job)) {
        aim.goal.rates = ratesOf(Processor(), precision);
        aim.device = "one core of the reference CPU";
    }
    return aim;
}

Column costColumn(Objective objective)
{
    if (objective == Objective::Time)
        return {"predicted_seconds", "s", "Time for all slices (predicted)"};
    if (objective == Objective::Write)
        return {"log10_write", "", "log10 elements written, all slices"};
    return {"log10_flops", "", "log10 multiply-adds, all slices"};
}

Tree fittedTree(const Tree& tree, const Aim& aim)
{
    if (std::optional<Tree> fitted = slicedToFit(tree, aim.goal))
        return std::move(*fitted);
    Count whole = sizeOf(tree.network.output, projected(tree).sizes);
    for (const Labels& input : tree.network.inputs)
        whole += sizeOf(input, tree.network.sizes);
    const auto bytes = static_cast<double>(aim.type.bytes);
    badInput(
        "No slices bring the peak down to the {} of --max-memory. The inputs and the output are held whole, "
        "and take {} at {} bytes an element.",
        formatBytes(aim.goal.maxPeak * bytes), formatBytes(toDouble(whole) * bytes), aim.type.bytes);
}

std::string reportPrediction(const Job& job, const Tree& tree, const Aim& aim)
{
    if (aim.device.empty())
        return "";
    if (aim.deviceBytes != unlimited) {
        const double peak = peakElements(tree) * static_cast<double>(aim.type.bytes);
        if (peak > aim.deviceBytes)
            job.warn(fmt::format(
                "The tree needs {} at its peak, and {} has {} for tensors. Slice it with --max-memory.",
                formatBytes(peak), aim.device, formatBytes(aim.deviceBytes)));
    }
    const double seconds = predictedSeconds(tree, aim.goal.rates);
    if (!std::isfinite(seconds)) {
        job.log("The tree is too costly to put a time on.");
        return "";
    }
    job.headline({"predicted_seconds", "s", fmt::format("Time on {} (predicted)", aim.device)}, seconds);
    job.summary("predicted_for", aim.device);
    if (job.has("target") || aim.goal.objective == Objective::Time)
        job.print(fmt::format("\npredicted seconds={:.3e} device={}\n", seconds, aim.device));
    return fmt::format("a predicted {} on {}", formatSeconds(seconds), aim.device);
}

} // namespace tensorbench::contraction
