// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/job/input_watch.h"

#include "core/base/file_kind.h"
#include "core/base/units.h"
#include "core/job/parameters.h"

#include <fmt/format.h>

namespace tensorbench {

InputWatch::InputWatch(const Manifest& tool, const Json& parameters)
{
    for (const std::filesystem::path& input : inputPaths(tool, parameters)) {
        if (std::error_code ignored; std::filesystem::is_directory(input, ignored))
            watchWeightsIn(input);
        else
            watch(input, false);
    }
}

void InputWatch::watch(const std::filesystem::path& file, bool isInFolder)
{
    Watched watched{file, isInFolder};
    if (::stat(file.c_str(), &watched.status) == 0 && S_ISREG(watched.status.st_mode))
        m_files.push_back(std::move(watched));
}

void InputWatch::watchWeightsIn(const std::filesystem::path& folder)
{
    // Deep enough for the Hugging Face cache, and quick for a folder of a million images.
    constexpr int deepest = 2;
    constexpr int mostEntries = 2000;
    std::error_code error;
    std::filesystem::recursive_directory_iterator entry(
        folder, std::filesystem::directory_options::skip_permission_denied, error);
    for (int seen = 0; !error && entry != end(entry) && seen < mostEntries; ++seen, entry.increment(error)) {
        if (entry.depth() == deepest)
            entry.disable_recursion_pending();
        if (isNamedAsWeights(entry->path()))
            watch(entry->path(), true);
    }
}

std::optional<std::string> InputWatch::describeChange(bool isSuspected) const
{
    for (const auto& [path, isInFolder, before] : m_files) {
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
        if (wasWritten && (isSuspected || !isInFolder))
            return fmt::format("{} was written to while it was open.", path.string());
    }
    return std::nullopt;
}

} // namespace tensorbench
