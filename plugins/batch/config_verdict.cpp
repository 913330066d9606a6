// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/batch/config_verdict.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "core/memory/trace/breakdown.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace tensorbench::memory {
namespace {

/// Without an `effect`, all keys.
std::vector<std::string> unmodelledKeys(const ConfiguredRun& run, std::string_view effect = "")
{
    std::vector<std::string> keys;
    for (const UnmodelledKey& each : run.unmodelled) {
        if ((effect.empty() || each.effect == effect) && std::ranges::count(keys, each.key) == 0)
            keys.push_back(each.key);
    }
    return keys;
}

/// What whole gradients take beyond their shards. Under amp they are in 16 bits, and the shards in fp32.
std::int64_t unreducedBytes(const Trace& accumulation, const Settings& settings)
{
    const std::int64_t shards = peakOf(accumulation)[Role::Gradients];
    const std::int64_t widening = settings.autocasts() && settings.loraRank == 0 ? 2 : 1;
    return shards * settings.gpus / widening - shards;
}

} // namespace

ConfigVerdict judgeConfig(const ConfiguredRun& run, const Settings& settings, const SearchResult& result,
                          bool isMeasured, Forecast* forecast, const Target& target)
{
    const bool hasFailed = result.firstFailure > 0 && run.batch >= result.firstFailure;
    const bool hasFitted = run.batch <= result.maxBatch;
    // Real trials do not accumulate.
    ConfigVerdict verdict{.fits = hasFitted,
                          .isMeasured = isMeasured && (hasFailed || (hasFitted && run.steps == 1))};
    if (!forecast)
        return verdict;
    if (!hasFailed)
        forecast->check(run.batch);
    Usage usage = forecast->usage(run.batch);
    if (run.steps > 1) {
        const Trace accumulation = withResidentGradients(forecast->trace(run.batch));
        usage = usageOn(target, accumulation);
        if (settings.shardsOptimizer() && !run.reducesEachBatch)
            verdict.unreducedBytes = unreducedBytes(accumulation, settings);
        usage.reserved += verdict.unreducedBytes;
    }
    if (!verdict.isMeasured)
        verdict.fits = !hasFailed && usage.fits(target);
    if (usage.fits(target) == verdict.fits)
        verdict.neededBytes = usage.needed() + target.contextBytes;
    return verdict;
}

std::string verdictSentence(const ConfiguredRun& run, const ConfigVerdict& verdict, const Target& target)
{
    const char* measured = verdict.fits ? "fits" : "does not fit";
    const char* predicted = verdict.fits ? "is predicted to fit" : "is predicted not to fit";
    std::string sentence = fmt::format("This {} config's {} of {} {}", run.trainer, run.batchKey, run.batch,
                                       verdict.isMeasured ? measured : predicted);
    if (verdict.neededBytes)
        sentence +=
            fmt::format(": it needs {}{}{}", formatBytes(static_cast<double>(*verdict.neededBytes)),
                        verdict.isMeasured ? " (predicted)" : "",
                        run.steps > 1 ? fmt::format(" with its {} accumulation steps", run.steps) : "");
    sentence += ".";
    const std::int64_t spare = target.limit - verdict.neededBytes.value_or(0);
    if (verdict.fits && spare < target.limit / 20)
        sentence += " That is within 5% of the limit, so it may still run out of memory.";
    if (verdict.neededBytes && verdict.unreducedBytes * 100 > *verdict.neededBytes)
        sentence += fmt::format(
            " Of the need, {} is for whole gradients, which FSDP keeps between micro-batches unless "
            "accelerator_config has gradient_accumulation_kwargs: {{sync_each_batch: true}}.",
            formatBytes(static_cast<double>(verdict.unreducedBytes)));
    if (run.lacksGpuCount)
        sentence +=
            " This is for one GPU, since the config shards and does not say among how many: give --gpus.";
    return sentence;
}

std::string configCaveats(const ConfiguredRun& run)
{
    std::string text;
    if (!run.overruled.empty())
        text += fmt::format(" The config gives way to {}.", fmt::join(run.overruled, ", "));
    std::vector<std::string> groups;
    for (const auto& [effect, meaning] :
         {std::pair("more", "can need more memory"), std::pair("unknown", "effect unknown"),
          std::pair("near", "taken approximately"), std::pair("less", "can need less")}) {
        if (const std::vector<std::string> keys = unmodelledKeys(run, effect); !keys.empty())
            groups.push_back(
                fmt::format("{} ({})", shortened(fmt::format("{}", fmt::join(keys, ", ")), 600), meaning));
    }
    if (groups.empty())
        return text + " Every key of it that affects memory is modelled.";
    return text + fmt::format(" Not modelled: {}.", fmt::join(groups, "; "));
}

void showConfiguredRun(const Job& job, const ConfiguredRun& run)
{
    job.summary("trainer", run.trainer);
    job.summary("config_batch", run.batch);
    job.summary("config_accumulation_steps", run.steps);
    job.summary("unmodelled_keys", unmodelledKeys(run));
    job.table("unmodelled", "Keys that are not modelled",
              {{"key", "", "Not modelled"}, {"effect", "", "Real memory"}, {"why", "", "Why"}});
    for (const UnmodelledKey& each : run.unmodelled)
        job.row("unmodelled", {each.key, each.effect, each.why});
}

void showVerdict(const Job& job, const ConfigVerdict& verdict)
{
    job.headline({"config_fits", "", "The config's batch fits"}, verdict.fits);
    job.summary("config_needed_bytes", verdict.neededBytes ? Json(*verdict.neededBytes) : Json());
}

} // namespace tensorbench::memory
