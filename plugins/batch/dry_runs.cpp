// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/batch/dry_runs.h"

#include "core/base/errors.h"
#include "core/memory/allocator/cuda_rules.h"
#include "core/memory/recipes/recipe.h"

#include <algorithm>
#include <utility>

namespace tensorbench::memory {

void chooseEngine(const Job& job, const Settings& settings, models::ModelOptions& options)
{
    options.task = models::Task::Detect;
    options.libraryTask = job.find<std::string>("task").value_or("");
    options.imageSize = job.find<std::int64_t>("image_size");
    options.ranks = settings.gpus;
    const bool isCausal = options.libraryTask.empty() || options.libraryTask == "causal-lm";
    if (options.script || (isCausal && !needsPython(settings)))
        return;
    if (options.engine == models::Engine::Native)
        badInput("The native engine trains causal language models in full, in fp32, amp or bf16, with AdamW "
                 "or SGD. Leave out --engine.");
    options.engine = models::Engine::Python;
}

DryRuns::DryRuns(models::Sizer& model, std::function<std::unique_ptr<models::Sizer>()> openInPython)
    : m_model(model), m_openInPython(std::move(openInPython))
{
}

Trace DryRuns::operator()(const Settings& settings, std::int64_t batch, const Target& target)
{
    constexpr std::size_t mostKept = 12; // A large model's trace takes tens of megabytes.
    const Settings traced = tracedSettings(settings);
    const Key key(traced, batch, lowestAlikeCapability(target.capability));
    if (const auto found = std::ranges::find(m_recent, key, &Recent::first); found != m_recent.end())
        m_recent.splice(m_recent.begin(), m_recent, found);
    else
        m_recent.emplace_front(key,
                               applyRecipe(engineFor(settings).dryRun(traced, batch, target), {}, target));
    if (m_recent.size() > mostKept)
        m_recent.pop_back();
    return completed(m_recent.front().second, settings, target);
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

models::Sizer& DryRuns::engineFor(const Settings& settings)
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
