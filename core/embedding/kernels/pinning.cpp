// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/kernels/pinning.h"

#include <fmt/format.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <tuple>

namespace tensorbench::embedding {
namespace {

/// The first number in one of the kernel's files about a processor.
int topologyNumber(int processor, const char* file, int ifMissing)
{
    int number = 0;
    std::ifstream stream(fmt::format("/sys/devices/system/cpu/cpu{}/{}", processor, file));
    return stream >> number ? number : ifMissing;
}

} // namespace

std::vector<Processor> allowedProcessors()
{
    std::vector<Processor> processors;
    cpu_set_t mask;
    if (sched_getaffinity(0, sizeof mask, &mask) != 0)
        return processors;
    const int current = std::max(0, sched_getcpu());
    for (int step = 0; step < CPU_SETSIZE; ++step) {
        const int id = (current + step) % CPU_SETSIZE;
        if (CPU_ISSET(id, &mask))
            processors.push_back({id, topologyNumber(id, "topology/thread_siblings_list", id),
                                  topologyNumber(id, "cache/index3/shared_cpu_list", 0),
                                  topologyNumber(id, "topology/physical_package_id", 0)});
    }
    return processors;
}

std::vector<int> pinningOrder(const std::vector<Processor>& processors)
{
    std::map<int, int> threadsOnCore;
    std::multimap<std::tuple<int, bool, bool>, int> ranked;
    for (const Processor& processor : processors)
        ranked.emplace(std::tuple(threadsOnCore[processor.core]++, processor.socket != processors[0].socket,
                                  processor.cache != processors[0].cache),
                       processor.id);
    std::vector<int> order(ranked.size());
    std::ranges::transform(ranked, order.begin(), [](const auto& entry) { return entry.second; });
    return order;
}

// glibc 2.28 has no gettid().
ThreadPin::ThreadPin(int processor) : m_thread(static_cast<pid_t>(syscall(SYS_gettid)))
{
    sched_getaffinity(m_thread, sizeof m_formerMask, &m_formerMask);
    cpu_set_t mask{};
    CPU_SET(processor, &mask);
    sched_setaffinity(m_thread, sizeof mask, &mask);
}

ThreadPin::~ThreadPin()
{
    sched_setaffinity(m_thread, sizeof m_formerMask, &m_formerMask);
}

} // namespace tensorbench::embedding
