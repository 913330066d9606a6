// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/cli/arguments.h"
#include "core/job/job_files.h"
#include "core/job/request.h"

namespace tensorbench::cli {

/// Runs a job with live output, then prints and exports its result. Returns the exit status.
int runInTerminal(const Manifest& tool, JobRequest request, const CommonOptions& options,
                  const Paths& jobFiles);

/// Prints and exports saved reports. Returns the exit status.
int showReports(const Paths& files, const CommonOptions& options);

} // namespace tensorbench::cli
