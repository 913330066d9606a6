// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/machine.h"

#include "core/base/text.h"
#include "core/base/units.h"

#include <sched.h>
#include <sys/resource.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <limits>

namespace tensorbench {
namespace {

/// What follows `prefix` on the first line that starts with it.
std::string kernelValue(const std::filesystem::path& file, std::string_view prefix = "")
{
    std::ifstream stream(file);
    for (std::string line; std::getline(stream, line);) {
        if (line.starts_with(prefix))
            return std::string(trimmed(std::string_view(line).substr(prefix.size())));
    }
    return {};
}

std::int64_t meminfoBytes(std::string_view key, const char* file = "/proc/meminfo")
{
    return parseBytes(replaceAll(kernelValue(file, key), "kB", "KiB")).value_or(0);
}

struct GroupMemory {
    std::int64_t limit = std::numeric_limits<std::int64_t>::max();
    std::int64_t available = limit;
};

/// The tightest limits from this process's control group up to the root.
GroupMemory controlGroupMemory()
{
    GroupMemory memory;
    const auto include = [&](const std::filesystem::path& group, const char* limitFile,
                             const char* usedFile) {
        const auto limit = parseInteger(kernelValue(group / limitFile));
        if (!limit)
            return;
        const auto used = parseInteger(kernelValue(group / usedFile)).value_or(0);
        const auto reclaimable =
            parseInteger(kernelValue(group / "memory.stat", "inactive_file ")).value_or(0);
        memory.limit = std::min(memory.limit, *limit);
        memory.available = std::min(memory.available, *limit - std::clamp(used - reclaimable, 0L, *limit));
    };
    std::filesystem::path group = "/sys/fs/cgroup";
    include(group / "memory", "memory.limit_in_bytes", "memory.usage_in_bytes");
    for (const std::string& part : split(kernelValue("/proc/self/cgroup", "0::"), "/")) {
        group /= part;
        include(group, "memory.max", "memory.current");
    }
    return memory;
}

} // namespace

std::uint64_t availableMemoryBytes()
{
    return static_cast<std::uint64_t>(
        std::min(meminfoBytes("MemAvailable:"), controlGroupMemory().available));
}

std::uint64_t allocatableBytes()
{
    rlimit addresses{RLIM_INFINITY, RLIM_INFINITY};
    ::getrlimit(RLIMIT_AS, &addresses);
    const auto used = static_cast<std::uint64_t>(meminfoBytes("VmSize:", "/proc/self/status"));
    return std::min(availableMemoryBytes(), std::max(addresses.rlim_cur, used) - used);
}

std::uint64_t totalMemoryBytes()
{
    return static_cast<std::uint64_t>(std::min(meminfoBytes("MemTotal:"), controlGroupMemory().limit));
}

int usableProcessorCount()
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? std::max(1, CPU_COUNT(&allowed)) : 1;
}

std::string processorName()
{
    const std::string line = kernelValue("/proc/cpuinfo", "model name");
    return line.empty() ? "unknown processor" : std::string(trimmed(std::string_view(line).substr(1)));
}

} // namespace tensorbench
