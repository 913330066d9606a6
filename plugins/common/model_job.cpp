// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/common/model_job.h"

#include "core/model/native/device.h"

#include <ATen/Parallel.h>

namespace tensorbench {

models::ModelOptions modelOptions(const Job& job, models::Use use)
{
    models::ModelOptions options = sizingOptions(job);
    options.use = use;
    options.threads = at::get_num_threads();
    return options;
}

std::unique_ptr<models::Model> openJobModel(const Job& job, const ModelSource& source,
                                            const models::ModelOptions& options)
{
    announceModel(job, source, options);
    auto model = models::openModel(source, options);
    const models::Traits& traits = model->traits();
    const bool isNative = traits.engine == models::Engine::Native;
    recordModel(job, source, options, traits);
    job.environment("device", isNative ? describeDevice(c10::Device(traits.device)) : traits.device);
    if (isNative && describesTinyLiquid(source.document))
        job.warn(
            "TinyLiquid's true forward pass is unknown: these losses come from an assumed one, and may "
            "be far from the real model's. Give the model's own class with --script for figures to trust.");
    return model;
}

WorkMeter::WorkMeter(const Job& job, std::string activity, std::int64_t totalUnits)
    : m_job(&job), m_activity(std::move(activity)), m_total(totalUnits)
{
    job.progress(0, m_activity);
}

void WorkMeter::advance(std::int64_t units)
{
    constexpr double secondsBetweenReports = 0.2;
    m_job->throwIfStopped();
    m_done += units;
    if (units == 0 || m_sinceReport.seconds() < secondsBetweenReports)
        return;
    m_sinceReport.restart();
    const double fraction = static_cast<double>(m_done) / static_cast<double>(m_total);
    m_job->progress(fraction, m_activity);
    m_job->estimate(seconds() * (1 - fraction) / fraction);
}

} // namespace tensorbench
