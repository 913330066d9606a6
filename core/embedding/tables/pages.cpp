// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/tables/pages.h"

#include "core/base/errors.h"
#include "core/base/units.h"

#include <sys/mman.h>

#include <charconv>
#include <fstream>

namespace tensorbench::embedding {
namespace {

constexpr std::size_t hugePageBytes = 2U << 20;

} // namespace

Pages::Pages(std::size_t bytes, PageSize pageSize) : m_size(bytes)
{
    const std::size_t used = (bytes / hugePageBytes + 1) * hugePageBytes;
    const std::size_t mapped = used + hugePageBytes;
    void* const mapping = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        runFailed("The system refused {} of memory. Lower --max-rows or --batch-size.",
                  formatBytes(static_cast<double>(bytes)));
    void* start = mapping;
    std::size_t room = mapped;
    std::align(hugePageBytes, used, start, room);
    // This is advice: hugeFraction() says what came of it.
    madvise(start, used, pageSize == PageSize::Huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    m_data.reset(static_cast<std::uint8_t*>(start), [=](std::uint8_t*) { munmap(mapping, mapped); });
}

double Pages::hugeFraction() const
{
    const auto address = reinterpret_cast<std::uintptr_t>(data());
    std::ifstream regions("/proc/self/smaps");
    bool inside = false;
    double resident = 0;
    for (std::string line; std::getline(regions, line);) {
        const char* const lineEnd = line.data() + line.size();
        std::uintptr_t begin = 0;
        std::uintptr_t end = 0;
        const char* const dash = std::from_chars(line.data(), lineEnd, begin, 16).ptr;
        const auto kibibytes = [&] {
            return static_cast<double>(std::stoull(line.substr(line.find(':') + 1)));
        };
        if (*dash == '-') {
            std::from_chars(dash + 1, lineEnd, end, 16);
            inside = begin <= address && address < end;
        } else if (inside && line.starts_with("Rss:")) {
            resident = kibibytes();
        } else if (inside && line.starts_with("AnonHugePages:")) {
            return resident > 0 ? kibibytes() / resident : 0;
        }
    }
    return 0;
}

std::size_t lastLevelCacheBytes()
{
    // sysconf() would add up the caches of all the chiplets.
    std::size_t largest = 0;
    for (int level = 0; level < 5; ++level) {
        std::size_t kibibytes = 0;
        std::ifstream(fmt::format("/sys/devices/system/cpu/cpu0/cache/index{}/size", level)) >> kibibytes;
        largest = std::max(largest, kibibytes << 10);
    }
    return largest > 0 ? largest : 32U << 20;
}

} // namespace tensorbench::embedding
