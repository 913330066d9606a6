// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/base/stopwatch.h"
#include "core/model/open_model.h"
#include "plugins/common/engine_job.h"

// What the tools that run a model share.
namespace tensorbench {

/// sizingOptions() for any use, with LibTorch's threads.
models::ModelOptions modelOptions(const Job& job, models::Use use);

/// Opens the model, records its engine and device, and warns of all that could make its figures wrong.
std::unique_ptr<models::Model> openJobModel(const Job& job, const ModelSource& source,
                                            const models::ModelOptions& options);

/// Turns units of work into a job's progress, estimate and cancellation.
class WorkMeter {
public:
    WorkMeter(const Job& job, std::string activity, std::int64_t totalUnits);

    void advance(std::int64_t units);
    double seconds() const { return m_elapsed.seconds(); }

private:
    const Job* m_job;
    std::string m_activity;
    std::int64_t m_total;
    std::int64_t m_done = 0;
    Stopwatch m_elapsed;
    Stopwatch m_sinceReport;
};

} // namespace tensorbench
