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

/// This process's group in the memory hierarchy of cgroup v1, from a line such as "4:memory:/slurm/job_7".
std::string memoryGroupV1()
{
    std::ifstream stream("/proc/self/cgroup");
    for (std::string line; std::getline(stream, line);) {
        const std::vector<std::string> fields = split(line, ":");
        if (fields.size() >= 3 && std::ranges::count(split(fields[1], ","), "memory") > 0)
            return line.substr(fields[0].size() + fields[1].size() + 2);
    }
    return {};
}

/// The tightest limits from this process's control group up to the root.
GroupMemory controlGroupMemory()
{
    GroupMemory memory;
    const auto include = [&](const std::filesystem::path& group, const char* limitFile, const char* usedFile,
                             const char* reclaimableKey) {
        const auto limit = parseInteger(kernelValue(group / limitFile));
        if (!limit)
            return;
        const auto used = parseInteger(kernelValue(group / usedFile)).value_or(0);
        const auto reclaimable = parseInteger(kernelValue(group / "memory.stat", reclaimableKey)).value_or(0);
        memory.limit = std::min(memory.limit, *limit);
        memory.available = std::min(memory.available, *limit - std::clamp(used - reclaimable, 0L, *limit));
    };
    // A path starts with "/", so its first part is empty and stands for the root, which in a container is
    // the container's own group.
    std::filesystem::path group = "/sys/fs/cgroup/memory";
    for (const std::string& part : split(memoryGroupV1(), "/")) {
        group /= part;
        include(group, "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file ");
    }
    group = "/sys/fs/cgroup";
    for (const std::string& part : split(kernelValue("/proc/self/cgroup", "0::"), "/")) {
        group /= part;
        include(group, "memory.max", "memory.current", "inactive_file ");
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
