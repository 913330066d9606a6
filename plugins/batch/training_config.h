// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/job/manifest.h"
#include "core/memory/allocator/target.h"
#include "core/model/model_source.h"
#include "plugins/batch/config_verdict.h"

namespace tensorbench::memory {

/// An Axolotl, LLaMA-Factory or TRL config, which sets those of the job's parameters that the user left
/// alone.
class TrainingConfig {
public:
    /// Empty unless the job's model is such a config. Sets the model and the count of GPUs.
    static std::optional<TrainingConfig> open(Job& job);

    ModelSource findModel() const;
    /// Sets the rest, which can depend on the model and the card, and reports what was set.
    ConfiguredRun apply(const ModelSource& model, const Target& target);

private:
    TrainingConfig(Job& job, std::filesystem::path file);

    Json& parameters();
    const char* modelKey() const;
    void chooseModel();
    void set(const std::string& parameter, const ConfigFact& fact);
    void copy(const std::string& parameter);
    std::int64_t count(const std::string& fact) const;
    void setAdapter(const ModelSource& model);
    /// Returns the type in which the trainer loads the weights.
    std::string setPrecision(const ModelSource& model, const Target& target);

    Job* m_job;
    std::filesystem::path m_file;
    Manifest m_tool;
    std::set<std::string> m_ownFlags; ///< The parameters that the config must not set.
    ConfigReading m_reading;
    Json m_rows = Json::array();
    std::vector<std::string> m_overruled;
};

} // namespace tensorbench::memory
