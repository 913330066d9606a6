// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/growth/base_watch.h"

#include "core/base/errors.h"
#include "core/formats/checkpoints/checkpoint_folder.h"
#include "core/growth/staged_folder.h"

#include <sys/stat.h>

namespace tensorbench::growth {

namespace fs = std::filesystem;

BaseWatch::BaseWatch(const fs::path& base)
{
    if (const auto file = chooseCheckpoint(base).file) {
        for (const fs::path& entry : entriesOf(fs::absolute(*file).parent_path()))
            record(entry);
    }
}

BaseWatch::Stamp BaseWatch::stampOf(const fs::path& file)
{
    struct stat status{};
    if (::stat(file.c_str(), &status) != 0)
        return {};
    return {static_cast<std::int64_t>(status.st_ino),
            status.st_size,
            status.st_mtim.tv_sec,
            status.st_mtim.tv_nsec,
            status.st_ctim.tv_sec,
            status.st_ctim.tv_nsec};
}

void BaseWatch::record(const fs::path& file)
{
    m_stamps.try_emplace(fs::absolute(file).lexically_normal(), stampOf(file));
}

void BaseWatch::watch(std::vector<fs::path> files)
{
    m_watched = std::move(files);
    for (const fs::path& file : m_watched)
        record(file);
}

void BaseWatch::requireUnchanged() const
{
    for (const fs::path& file : m_watched) {
        if (stampOf(file) != m_stamps.at(fs::absolute(file).lexically_normal()))
            runFailed("{} changed while it was being grown, so the result could mix two models. Nothing was "
                      "saved. Grow it again once nothing is saving there, or grow a copy.",
                      file.string());
    }
}

} // namespace tensorbench::growth
