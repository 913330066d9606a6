// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/memory/recipes/settings.h"
#include "core/memory/search/forecast.h"
#include "plugins/batch/trainer_rules.h"

// Whether a training config's own batch size fits.
namespace tensorbench::memory {

/// What a training config asks for, besides the flags that it sets.
struct ConfiguredRun {
    std::string trainer{};
    std::string batchKey{};
    std::int64_t batch = 0;
    std::int64_t steps = 0;        ///< Of accumulation.
    bool upcasts = true;           ///< As in Settings.
    bool lacksGpuCount = false;    ///< It shards, and nothing says among how many.
    bool reducesEachBatch = false; ///< Otherwise FSDP keeps whole gradients between micro-batches.
    std::vector<UnmodelledKey> unmodelled{};
    std::vector<std::string> overruled{}; ///< The user's flags that differ from it.
};

struct ConfigVerdict {
    bool fits = false;
    bool isMeasured = false;
    std::optional<std::int64_t> neededBytes{}; ///< Predicted, with the context.
    std::int64_t unreducedBytes = 0; ///< The part of that by which whole gradients exceed their shards.
};

/// `forecast` is null where the step could be neither traced nor extrapolated.
ConfigVerdict judgeConfig(const ConfiguredRun& run, const Settings& settings, const SearchResult& result,
                          bool isMeasured, Forecast* forecast, const Target& target);

/// The answer's first sentence.
std::string verdictSentence(const ConfiguredRun& run, const ConfigVerdict& verdict, const Target& target);
/// Its last ones: the flags that won over the config, and the keys that were left out.
std::string configCaveats(const ConfiguredRun& run);

void showConfiguredRun(const Job& job, const ConfiguredRun& run);
void showVerdict(const Job& job, const ConfigVerdict& verdict);

} // namespace tensorbench::memory
