// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/contraction/rates.h"

#include <sys/mman.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <ctime>
#include <future>
#include <vector>

namespace tensorbench::contraction {
namespace {

/// The share of the arithmetic peak that a large matrix product reaches.
constexpr double productEfficiency = 0.8;

double threadSeconds()
{
    timespec time{};
    ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

template <typename Work>
double secondsOf(const Work& work)
{
    const double start = threadSeconds();
    work();
    return std::max(1e-6, threadSeconds() - start);
}

/// Assumes two fused multiply-add units of the widest vector.
double vectorFlopsPerCycle()
{
#if defined(__x86_64__)
    return __builtin_cpu_supports("avx512f") ? 64 : __builtin_cpu_supports("fma") ? 32 : 8;
#else
    return 16;
#endif
}

Processor measureCore(std::size_t bytes)
{
    Processor core{.flopsPerCycle = vectorFlopsPerCycle()};
    // Each round waits for a multiplication and an addition, which take four cycles together.
    constexpr int rounds = 2'000'000;
    volatile std::uint64_t kept = 3;
    const double chain = secondsOf([&] {
        std::uint64_t value = kept;
        const std::uint64_t added = kept;
        for (int round = 0; round < rounds; ++round)
            value = value * value + added;
        kept = value;
    });
    core.cyclesPerSecond = std::clamp(4 * rounds / chain, 1e9, 6e9);

    void* pages = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        throw std::bad_alloc();
    const auto size = static_cast<double>(bytes);
    core.freshBytesPerSecond = size / secondsOf([&] { std::memset(pages, 1, bytes); });
    core.bytesPerSecond =
        size / secondsOf([&] { std::memcpy(pages, static_cast<char*>(pages) + bytes / 2, bytes / 2); });
    ::munmap(pages, bytes);
    return core;
}

double realFlops(Precision precision)
{
    return precision.isComplex ? 8 : 2;
}

double realBytes(Precision precision)
{
    return precision.bytes / (precision.isComplex ? 2 : 1);
}

} // namespace

double Rates::balance() const
{
    return (3 * element + freshElement + cacheLine / 4 + copyLoop / 16) / multiplyAdd;
}

Processor measureProcessor(int cores)
{
    const std::size_t bytes = std::max(64 / cores, 4) * (std::size_t{1} << 20);
    std::vector<std::future<Processor>> others;
    for (int core = 1; core < cores; ++core)
        others.push_back(std::async(std::launch::async, measureCore, bytes));
    Processor processor = measureCore(bytes);
    processor.cores = cores;
    return processor;
}

// The constants are fitted to PyTorch's matrix products and permuted copies on an AMD EPYC.
Rates ratesOf(const Processor& processor, Precision precision)
{
    const double cycle = 1 / processor.cyclesPerSecond;
    const double cores = processor.cores;
    const double flopsPerCycle = processor.flopsPerCycle * 4 / std::max(4.0, realBytes(precision));
    return {.multiplyAdd = realFlops(precision) * cycle / (productEfficiency * flopsPerCycle * cores),
            .element = 1.5 * precision.bytes / (processor.bytesPerSecond * cores),
            .freshElement = precision.bytes / (processor.freshBytesPerSecond * cores),
            .cacheLine = 15 * cycle / cores,
            .copyLoop = 85 * cycle / cores,
            .call = 60'000 * cycle,
            .elementBytes = precision.bytes};
}

Rates ratesOf(const Accelerator& card, Precision precision)
{
    // Only the data-centre chips, whose capability is a whole number up to 10, have fast double precision.
    const bool hasFastDoubles = card.capability <= 10 && card.capability == std::floor(card.capability);
    const double peak = realBytes(precision) < 4   ? card.halfFlops
                        : realBytes(precision) < 8 ? card.fp32Flops
                                                   : card.fp32Flops / (hasFastDoubles ? 2 : 64);
    constexpr double sectorBytes = 32;
    return {.multiplyAdd = realFlops(precision) / (productEfficiency * peak),
            .element = 1.25 * precision.bytes / card.bytesPerSecond,
            .cacheLine = sectorBytes / card.bytesPerSecond,
            .call = 2e-5,
            .elementBytes = precision.bytes};
}

} // namespace tensorbench::contraction
