// SPDX-License-Identifier: GPL-3.0-or-later
#include "tests/ui/small_disk.h"

#include "core/base/errors.h"

#include <sched.h>
#include <sys/mount.h>
#include <unistd.h>

#include <cstring>
#include <fstream>

namespace tensorbench::ui {
namespace {

void mountOrThrow(const std::filesystem::path& folder, unsigned long flags)
{
    if (::mount("tmpfs", folder.c_str(), "tmpfs", flags, "size=1m") != 0)
        runFailed("Cannot mount {}: {}.", folder.string(), std::strerror(errno));
}

} // namespace

void SmallDisk::prepareProcess()
{
    if (::unshare(CLONE_NEWNS) != 0) {
        const auto user = ::getuid();
        const auto group = ::getgid();
        if (::unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0)
            return;
        std::ofstream("/proc/self/setgroups") << "deny";
        std::ofstream("/proc/self/uid_map") << fmt::format("{0} {0} 1", user);
        std::ofstream("/proc/self/gid_map") << fmt::format("{0} {0} 1", group);
    }
    s_isPossible = ::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0;
}

SmallDisk::SmallDisk(std::filesystem::path folder) : m_folder(std::move(folder))
{
    std::filesystem::create_directories(m_folder);
    mountOrThrow(m_folder, 0);
}

SmallDisk::~SmallDisk()
{
    ::umount2(m_folder.c_str(), MNT_DETACH);
}

void SmallDisk::fill() const
{
    std::ofstream(m_folder / "filler") << std::string(1 << 20, 'x');
}

void SmallDisk::makeRoom() const
{
    std::filesystem::remove(m_folder / "filler");
}

void SmallDisk::makeReadOnly() const
{
    mountOrThrow(m_folder, MS_REMOUNT | MS_RDONLY);
}

} // namespace tensorbench::ui
