// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/threads.h"

#include "core/base/installation.h"
#include "core/base/machine.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <fmt/format.h>

#include <sched.h>

#include <algorithm>
#include <fstream>
#include <set>

namespace tensorbench {
namespace {

int usableCoreCount()
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return usableProcessorCount();
    std::set<std::string> cores;
    for (int processor = 0; processor < CPU_SETSIZE; ++processor) {
        if (!CPU_ISSET(processor, &allowed))
            continue;
        std::ifstream file(
            fmt::format("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", processor));
        std::string siblings;
        cores.insert(file >> siblings ? siblings : std::to_string(processor));
    }
    return static_cast<int>(cores.size());
}

} // namespace

int defaultThreadCount()
{
    const int cores = usableCoreCount();
    for (const char* variable : {"MKL_NUM_THREADS", "OMP_NUM_THREADS"}) {
        // OpenMP's variable may list a count for each level of nesting.
        const std::string outermost = split(environmentVariable(variable).value_or(""), ",").front();
        if (const std::int64_t count = parseInteger(outermost).value_or(0); count > 0)
            return static_cast<int>(std::min<std::int64_t>(count, cores));
    }
    return cores;
}

std::string describeCpu(int threads)
{
    return fmt::format("cpu ({}, {} thread{})", processorName(), threads, threads == 1 ? "" : "s");
}

} // namespace tensorbench
