// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/growth/staged_folder.h"

#include "core/base/errors.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdio>

namespace tensorbench::growth {
namespace {

namespace fs = std::filesystem;

/// Returns a closed descriptor if a running job holds the folder's lock.
Descriptor lockFolder(const fs::path& folder)
{
    Descriptor descriptor(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    if (descriptor && ::flock(descriptor.get(), LOCK_EX | LOCK_NB) != 0)
        descriptor.close();
    return descriptor;
}

void flushFolder(const fs::path& folder)
{
    if (const Descriptor descriptor(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)); descriptor)
        ::fsync(descriptor.get());
}

/// The destination's parent, or the destination itself if the parent is read-only or on another file system.
fs::path stagingPlace(const fs::path& destination)
{
    fs::path parent = destination.parent_path();
    struct stat inner{};
    struct stat outer{};
    if (::stat(destination.c_str(), &inner) != 0 || ::stat(parent.c_str(), &outer) != 0)
        return parent;
    return inner.st_dev == outer.st_dev && ::access(parent.c_str(), W_OK) == 0 ? parent : destination;
}

} // namespace

StagedFolder::StagedFolder(const fs::path& destination)
    : m_destination(fs::weakly_canonical(fs::absolute(destination)))
{
    if (!m_destination.has_filename())
        m_destination = m_destination.parent_path();
    const fs::path place = stagingPlace(m_destination);
    const std::string prefix = fmt::format(".{}.partial-", m_destination.filename().string());
    std::error_code error;
    for (const fs::path& entry : entriesOf(place)) {
        if (entry.filename().string().starts_with(prefix) && lockFolder(entry))
            fs::remove_all(entry, error);
    }

    m_path = place / (prefix + std::to_string(::getpid()));
    if (!fs::create_directories(m_path, error))
        badInput("Cannot write to {}: {}. Choose another folder with --ckpt.", destination.string(),
                 error ? error.message() : "another run is writing there");
    m_lock = lockFolder(m_path);
}

StagedFolder::~StagedFolder()
{
    std::error_code error;
    fs::remove_all(m_path, error);
}

void StagedFolder::commit(const std::vector<fs::path>& outdated, const std::string& lastFile)
{
    std::vector<fs::path> files = entriesOf(m_path);
    if (!fs::exists(m_destination)) {
        fs::rename(m_path, m_destination);
    } else if (outdated.size() < 2 || !exchange(outdated)) {
        std::ranges::stable_partition(files,
                                      [&](const fs::path& file) { return file.filename() != lastFile; });
        for (const fs::path& file : files)
            fs::rename(file, m_destination / file.filename());
        for (const fs::path& old : outdated) {
            if (std::ranges::find(files, m_path / old.filename()) == files.end())
                fs::remove(old);
        }
    }
    flushFolder(m_destination);
    flushFolder(m_destination.parent_path());
}

/// Hard-links the files that must stay into the staged folder, then swaps the two folders atomically.
bool StagedFolder::exchange(const std::vector<fs::path>& outdated) const
{
    std::error_code error;
    if (m_path.parent_path() == m_destination || fs::equivalent(m_destination, ".", error))
        return false;
    for (const fs::path& entry : entriesOf(m_destination)) {
        const auto isEntry = [&](const fs::path& old) { return old.filename() == entry.filename(); };
        if (std::ranges::any_of(outdated, isEntry))
            continue;
        if (fs::is_symlink(entry))
            fs::copy_symlink(entry, m_path / entry.filename(), error);
        else
            fs::create_hard_link(entry, m_path / entry.filename(), error);
        if (error) // A subfolder, for example, cannot be hard-linked.
            return false;
    }
    fs::permissions(m_path, fs::status(m_destination).permissions(), error);
    return ::renameat2(AT_FDCWD, m_path.c_str(), AT_FDCWD, m_destination.c_str(), RENAME_EXCHANGE) == 0;
}

std::vector<fs::path> entriesOf(const fs::path& folder)
{
    std::error_code error;
    std::vector<fs::path> entries(fs::directory_iterator(folder, error), fs::directory_iterator{});
    std::ranges::sort(entries);
    return entries;
}

} // namespace tensorbench::growth
