// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/job/catalog.h"

namespace tensorbench {

/// What to run, and where.
struct JobRequest {
    std::string tool;
    Json parameters = Json::object(); ///< Resolved.
    std::string target{};             ///< A remote target's name. Empty: this machine.
};

/// Throws BadInput. Relative paths are taken from the file's folder.
JobRequest readJobFile(const Catalog& catalog, const std::filesystem::path& path);
std::string jobFileText(const JobRequest& request);
/// A shell command that repeats the job.
std::string commandLine(const Manifest& tool, const JobRequest& request);

} // namespace tensorbench
