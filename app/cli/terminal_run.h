// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/cli/arguments.h"
#include "core/job/job_files.h"
#include "core/job/request.h"
#include "core/report/report.h"

#include <functional>

namespace tensorbench::cli {

/// Runs a job with live output, prints and exports its result, and passes it to `afterwards`. Returns the
/// exit status.
int runInTerminal(const Manifest& tool, JobRequest request, const CommonOptions& options,
                  const Paths& jobFiles, const std::function<void(const Report&)>& afterwards = {});

/// Prints and exports saved reports. Returns the exit status.
int showReports(const Paths& files, const CommonOptions& options);

} // namespace tensorbench::cli
