// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/job/input_watch.h"

#include "core/base/units.h"
#include "core/job/job_files.h"

#include <fmt/format.h>

namespace tensorbench {

InputWatch::InputWatch(const Manifest& tool, const Json& parameters)
{
    for (const std::filesystem::path& file : filesRead(tool, parameters)) {
        if (struct stat status{}; ::stat(file.c_str(), &status) == 0)
            m_files.emplace_back(file, status);
    }
}

std::optional<std::string> InputWatch::describeChange() const
{
    for (const auto& [path, before] : m_files) {
        struct stat now{};
        if (::stat(path.c_str(), &now) != 0 || now.st_ino != before.st_ino)
            continue;
        if (now.st_size < before.st_size)
            return fmt::format("{} was cut short while it was open, from {} to {}.", path.string(),
                               formatBytes(static_cast<double>(before.st_size)),
                               formatBytes(static_cast<double>(now.st_size)));
        const bool wasWritten = now.st_size != before.st_size ||
                                now.st_mtim.tv_sec != before.st_mtim.tv_sec ||
                                now.st_mtim.tv_nsec != before.st_mtim.tv_nsec;
        if (wasWritten)
            return fmt::format("{} was written to while it was open.", path.string());
    }
    return std::nullopt;
}

} // namespace tensorbench
