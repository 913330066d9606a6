// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/memory/search/forecast.h"

// Other recipes and hardware with which a model fits. All of it is predicted.
namespace tensorbench::memory {

/// What a change of settings does to the trained model.
enum class Effect : std::uint8_t { None, Rounding, Method };

struct Remedy {
    Settings settings{};
    std::string card{};     ///< The key of another card. Empty for the chosen target.
    std::int64_t bytes = 0; ///< What the smallest batch needs, a GPU's context included.
    bool fits = false;
    Effect effect = Effect::None;
    std::int64_t maxBatch = 0;
    std::optional<double> samplesPerSecond{}; ///< Estimated for one GPU, at the recommended batch.
    std::int64_t limit = 0; ///< The memory that must replace the user's limit. Zero where that stays.
};

struct RemedyQuestion {
    Settings settings{};
    Target target{};
    std::int64_t smallestBatch = 1, ceiling = 1;
    std::int64_t parameterCount = 0; ///< Zero where it is unknown.
    StepFacts step{};
    /// Lists every method that fits, and the faster step without checkpointing, rather than the first few.
    bool isThorough = false;
    /// Set where the user gave a limit: the target's own, or zero if it has none.
    std::optional<std::int64_t> ownLimit{};
    /// Rules out settings that the user could not ask for.
    std::function<bool(const Settings&, const Target&)> allows = [](const auto&, const auto&) {
        return true;
    };
};

/// Recipes that fit the target: those with the least effect first, and among these the fastest. Then more
/// memory and other hardware. If no recipe fits, the leanest is listed as not fitting.
std::vector<Remedy> findRemedies(const DryRun& dryRun, const RemedyQuestion& question);

} // namespace tensorbench::memory
