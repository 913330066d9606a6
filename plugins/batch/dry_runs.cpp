// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/batch/dry_runs.h"

#include "core/memory/allocator/cuda_rules.h"
#include "core/memory/recipes/recipe.h"

#include <utility>

namespace tensorbench::memory {

DryRuns::DryRuns(models::Model& model, std::function<std::unique_ptr<models::Model>()> openInPython)
    : m_model(model), m_openInPython(std::move(openInPython))
{
}

Trace DryRuns::operator()(const Settings& settings, std::int64_t batch, const Target& target)
{
    constexpr std::size_t mostKept = 12; // A large model's trace takes tens of megabytes.
    const Settings traced = tracedSettings(settings);
    const std::tuple key(traced, batch, lowestAlikeCapability(target.capability));
    if (!m_recent.contains(key)) {
        Trace trace = engineFor(settings).dryRun(traced, batch, target);
        if (m_recent.size() == mostKept)
            m_recent.clear();
        m_recent[key] = std::move(trace);
    }
    return completed(m_recent.at(key), settings, target);
}

Trace DryRuns::completed(Trace trace, Settings settings, const Target& target) const
{
    if (m_model.stepFacts().ownRanks > 0)
        settings.gpus = 1;
    // A train_step has its own precision, which the trace already shows.
    if (m_model.stepFacts().ownStep)
        settings.precision = "fp32";
    return applyRecipe(std::move(trace), settings, target);
}

models::Model& DryRuns::engineFor(const Settings& settings)
{
    if (m_model.traits().engine == models::Engine::Python || !needsPython(settings))
        return m_model;
    if (const auto open = std::exchange(m_openInPython, {})) {
        try {
            m_inPython = open();
        } catch (const BadInput& fault) {
            m_pythonFault = fault.what();
        }
    }
    if (!m_inPython)
        throw UnfitRecipe("This recipe needs the Python engine.");
    return *m_inPython;
}

} // namespace tensorbench::memory
