// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/atomic_output.h"

#include "core/base/errors.h"
#include "core/base/units.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <random>

namespace tensorbench {
namespace {

namespace fs = std::filesystem;

fs::path nearestExistingParent(const fs::path& path)
{
    std::error_code ignored;
    fs::path folder = fs::absolute(path).parent_path();
    while (!fs::exists(folder, ignored) && folder != folder.root_path())
        folder = folder.parent_path();
    return folder;
}

fs::path temporaryBeside(const fs::path& path)
{
    return path.parent_path() /
           fmt::format(".tensorbench-{:08x}.partial-{}", std::random_device()(), ::getpid());
}

/// A device or a pipe, such as /dev/null, must be written to and not replaced.
bool isStream(const fs::path& path)
{
    std::error_code ignored;
    return fs::is_other(path, ignored);
}

[[noreturn]] void failWriting(const fs::path& path)
{
    runFailed("{}: writing failed: {}. Any earlier file of that name is unchanged.", path.string(),
              std::strerror(errno));
}

} // namespace

AtomicFile::AtomicFile(const fs::path& path) : m_path(path), m_isStream(isStream(path))
{
    requireWritable(path);
    constexpr int flags = O_WRONLY | O_CLOEXEC;
    if (m_isStream) {
        m_file = Descriptor(::open(path.c_str(), flags));
    } else {
        // Replacing a symbolic link would cut it, so replace the file that it names.
        m_path = realPath(path);
        std::error_code reportedByOpen;
        fs::create_directories(m_path.parent_path(), reportedByOpen);
        // A file without a name leaves nothing behind when the process is killed.
        m_file = Descriptor(::open(m_path.parent_path().c_str(), flags | O_TMPFILE, 0666));
        if (!m_file) {
            m_temporary = temporaryBeside(m_path);
            m_file = Descriptor(::open(m_temporary.c_str(), flags | O_CREAT | O_EXCL, 0666));
        }
    }
    if (!m_file)
        badInput("{}: cannot be written: {}. Choose another place.", path.string(), std::strerror(errno));
    if (struct stat earlier{}; !m_isStream && ::stat(m_path.c_str(), &earlier) == 0) {
        // Only root may keep another user's ownership, while any member may keep the group.
        std::ignore = ::fchown(m_file.get(), ::geteuid() == 0 ? earlier.st_uid : ::geteuid(), earlier.st_gid);
        ::fchmod(m_file.get(), earlier.st_mode & ACCESSPERMS);
    }
}

AtomicFile::~AtomicFile()
{
    if (!m_temporary.empty())
        ::unlink(m_temporary.c_str());
}

void AtomicFile::write(std::span<const std::byte> bytes)
{
    writeAt(m_size, bytes);
}

void AtomicFile::writeAt(std::uint64_t offset, std::span<const std::byte> bytes)
{
    while (!bytes.empty()) {
        const auto written =
            m_isStream ? ::write(m_file.get(), bytes.data(), bytes.size())
                       : ::pwrite(m_file.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
        if (written < 0 && errno != EINTR)
            failWriting(m_path);
        const auto count = static_cast<std::size_t>(std::max<ssize_t>(written, 0));
        bytes = bytes.subspan(count);
        offset += count;
    }
    m_size = std::max(m_size, offset);
}

void AtomicFile::stage()
{
    if (m_isStream || !m_file)
        return;
    if (::fsync(m_file.get()) != 0)
        failWriting(m_path);
    if (m_temporary.empty()) {
        m_temporary = temporaryBeside(m_path);
        const std::string source = fmt::format("/proc/self/fd/{}", m_file.get());
        if (::linkat(AT_FDCWD, source.c_str(), AT_FDCWD, m_temporary.c_str(), AT_SYMLINK_FOLLOW) != 0)
            failWriting(m_path);
    }
    m_file.close();
}

void AtomicFile::commit()
{
    stage();
    if (!m_isStream && std::rename(m_temporary.c_str(), m_path.c_str()) != 0)
        failWriting(m_path);
    m_temporary.clear();
}

void writeFileAtomically(const fs::path& path, std::string_view content)
{
    AtomicFile file(path);
    file.write(content);
    file.commit();
}

fs::path realPath(const fs::path& path)
{
    std::error_code error;
    fs::path real = fs::absolute(path);
    // weakly_canonical() leaves a link to a missing file unresolved.
    for (int hops = 0; hops < 40 && fs::is_symlink(real, error); ++hops)
        real = real.parent_path() / fs::read_symlink(real, error);
    const fs::path canonical = fs::weakly_canonical(real, error);
    return error ? real : canonical;
}

void removePartialOutput(const fs::path& path, pid_t process)
{
    const fs::path real = realPath(path.has_filename() ? path : path.parent_path());
    const std::string suffix = fmt::format(".partial-{}", process);
    for (const fs::path& folder : {real, real.parent_path()}) {
        std::error_code error;
        for (fs::directory_iterator entry(folder, error); !error && entry != end(entry);
             entry.increment(error)) {
            const std::string name = entry->path().filename();
            if (std::error_code ignored; name.starts_with('.') && name.ends_with(suffix))
                fs::remove_all(entry->path(), ignored);
        }
    }
}

void requireWritable(const fs::path& path)
{
    std::error_code ignored;
    if (path.filename().empty() || fs::is_directory(path, ignored))
        badInput("{}: this is a folder. Name a file to write.", path.string());
    if (isStream(path))
        return;
    const fs::path folder = nearestExistingParent(realPath(path));
    if (!fs::is_directory(folder, ignored))
        badInput("{}: cannot be written, because {} is not a folder.", path.string(), folder.string());
    if (::access(folder.c_str(), W_OK | X_OK) != 0) {
        badInput("{}: cannot write in {}: {}. Choose another place.", path.string(), folder.string(),
                 std::strerror(errno));
    }
    // A rename would succeed regardless, and access() lets root write to any file.
    if (struct stat earlier{}; ::stat(path.c_str(), &earlier) == 0 &&
                               ((earlier.st_mode & 0222) == 0 || ::access(path.c_str(), W_OK) != 0))
        badInput("{} is read-only. Choose another name, or make it writable.", path.string());
}

void requireDiskSpace(const fs::path& path, std::uint64_t bytes)
{
    std::error_code error;
    const auto space = fs::space(fs::is_directory(path, error) ? path : nearestExistingParent(path), error);
    if (!error && space.available < bytes) {
        badInput("{}: needs {}, and its disk has {} free. Make room, or choose another place.", path.string(),
                 formatBytes(static_cast<double>(bytes)), formatBytes(static_cast<double>(space.available)));
    }
}

} // namespace tensorbench
