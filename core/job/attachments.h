// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/job/job_files.h"

// Small inputs that travel with a job to another machine.
namespace tensorbench {

/// A larger input is taken to be at the same path on the other machine.
inline constexpr std::uintmax_t largestAttachment = 16 << 20;

struct PackedInputs {
    Json attachments = Json::array();
    std::vector<std::string> notes; ///< What was sent and what was not, for the log.
};

PackedInputs packInputs(const Manifest& tool, const Json& parameters);

/// Writes the files into a folder, and points their parameters at them. Returns the paths that the files have
/// on the sender, which may share its file system with this machine.
Paths unpackInputs(const Json& attachments, const std::filesystem::path& destination, Json& parameters);

} // namespace tensorbench
