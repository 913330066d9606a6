// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <tensorbench/plugin.h>

#include <filesystem>
#include <map>
#include <set>

// Applies resources/training_configs.yaml to a trainer's config.
namespace tensorbench::memory {

/// A key that affects memory, or might, and that the prediction leaves out.
struct UnmodelledKey {
    std::string key{};
    std::string effect{}; ///< On the real memory: more, less, near or unknown.
    std::string why{};

    bool operator==(const UnmodelledKey&) const = default;
};

struct ConfigFact {
    Json value{};
    std::string key{}; ///< The key that gave it. Empty for the trainer's default.
};

struct ConfigReading {
    std::string trainer{};  ///< "Axolotl"
    std::string batchKey{}; ///< Its name for the micro-batch.
    std::map<std::string, ConfigFact> facts{};
    std::vector<UnmodelledKey> unmodelled{};

    /// False for a fact that is absent, false or zero.
    bool has(const std::string& name) const;
    /// Empty for such a fact.
    std::string word(const std::string& name) const;
};

/// `ownFlags` are the parameters that the config does not decide, and no rule changes the `fixed` facts.
/// Throws BadInput for a config that cannot be sized.
ConfigReading applyTrainerRules(const std::filesystem::path& file, const std::set<std::string>& ownFlags,
                                const std::map<std::string, ConfigFact>& fixed);

/// Trainers read a relative path from their working folder, which is usually this one or above the config.
std::optional<std::filesystem::path> findFromConfig(const std::filesystem::path& config,
                                                    const std::string& name);

/// The layers that peft adapts in this type of model when it is given none. Null for a type that is not
/// listed.
Json defaultLoraTargets(const std::string& modelType);

} // namespace tensorbench::memory
