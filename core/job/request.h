// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/job/catalog.h"

namespace tensorbench {

/// What to run, and where.
struct JobRequest {
    std::string tool;
    Json parameters = Json::object();    ///< Resolved.
    std::string target{};                ///< A remote target's name. Empty: this machine.
    std::vector<std::string> warnings{}; ///< From reading the job's file.
};

/// Reads a job file, or the job that a report repeats. Throws BadInput. A relative path is looked for beside
/// a job file, and then in the working folder.
JobRequest readJobFile(const Catalog& catalog, const std::filesystem::path& path);
void writeJobFile(const Manifest& tool, const JobRequest& request, const std::filesystem::path& path);
/// A shell command that repeats the job.
std::string commandLine(const Manifest& tool, const JobRequest& request);

} // namespace tensorbench
