// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/job/manifest.h"

#include <sys/stat.h>

namespace tensorbench {

/// Tells whether a job's input was written to while the job had it open, as by a trainer that saves over
/// its checkpoint. A file that is replaced by renaming does no harm, since the job keeps the earlier one.
class InputWatch {
public:
    InputWatch() = default;
    InputWatch(const Manifest& tool, const Json& parameters);

    /// A sentence on the first file that has changed.
    std::optional<std::string> describeChange() const;

private:
    std::vector<std::pair<std::filesystem::path, struct stat>> m_files;
};

} // namespace tensorbench
