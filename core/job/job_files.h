// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/job/manifest.h"

// The files that a job's parameters name, and the further files that a tool reads because of them.
namespace tensorbench {

using Paths = std::vector<std::filesystem::path>;

/// One value of a parameter that may be a path. It may also be a preset or a Hub name, which is no file.
struct NamedPath {
    const Parameter* parameter;
    Json::json_pointer place; ///< Where it is among the job's values.
    std::filesystem::path path;
};

std::vector<NamedPath> namedPaths(const Manifest& tool, const Json& values);
/// False for an output, and for an interpreter, which belongs to the machine that runs the job.
bool isInput(const Parameter& parameter);

/// Resolves relative paths against a folder. An input that is not in that folder stays as it is.
Json withAbsolutePaths(const Manifest& tool, Json values, const std::filesystem::path& base);
/// For a job file in `folder`: paths in the same project become relative to it, and others absolute.
Json withRelativePaths(const Manifest& tool, Json values, const std::filesystem::path& folder);

/// The files that are read for one input: a model's weights, config and tokenizer, a script with the modules
/// that it imports, or the file itself. Empty for a folder of data, since only the tool knows what it reads.
Paths filesReadFor(const NamedPath& input, const Json& values);
/// The same for all of a job's inputs.
Paths filesRead(const Manifest& tool, const Json& values);

/// The files below a folder, without hidden files and folders. It stops after `mostFiles`.
Paths visibleFilesIn(const std::filesystem::path& folder, std::size_t mostFiles);

} // namespace tensorbench
