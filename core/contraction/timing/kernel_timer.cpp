// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/contraction/timing/kernel_timer.h"

#include "core/base/stopwatch.h"
#include "core/contraction/timing/run_kernel.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/randn.h>

#include <algorithm>

namespace tensorbench::contraction {
namespace {

/// A call cannot be interrupted, and a job has little time to stop.
constexpr double longestCall = 0.3;
constexpr std::size_t mostRounds = 5;
constexpr std::int64_t patternElements = 1024;
/// Well beyond any cache.
constexpr double streamedBytes = 512 << 20;

} // namespace

double Roofline::seconds(const Kernel& kernel) const
{
    return secondsPerCall +
           std::max(kernel.multiplyAdds() / multiplyAddsPerSecond, kernel.elements() / elementsPerSecond);
}

KernelTimer::KernelTimer(const at::TensorOptions& options, double memoryBytes, double seconds)
    : m_data(at::randn({patternElements}, options)),
      // The operands' buffer stays as large as it has ever been, while another kernel writes its result.
      m_mostElements(std::max(3.0, memoryBytes / 2 / static_cast<double>(m_data.element_size())))
{
    const Kernel tiny{{1, 2, 2, 2}};
    run(tiny, 0); // Loads the libraries.
    m_roofline.secondsPerCall = run(tiny, seconds);

    const double longest = std::min(seconds / 8, longestCall);
    double taken = 0;
    m_roofline.multiplyAddsPerSecond = 0;
    for (std::int64_t side = 1; 8 * taken < longest || side <= 128; side *= 2) {
        const auto size = static_cast<double>(side);
        const Kernel square{{1, size, size, size}};
        if (square.elements() > m_mostElements)
            break;
        taken = run(square, 2 * longest);
        m_roofline.multiplyAddsPerSecond =
            std::max(m_roofline.multiplyAddsPerSecond, square.multiplyAdds() / taken);
    }

    // In place, so that the cost of fresh pages does not lower the roof.
    const double streamed =
        std::min(1.0, seconds) * streamedBytes / static_cast<double>(m_data.element_size());
    const auto half = static_cast<std::int64_t>(std::clamp(streamed, 2.0, m_mostElements) / 2);
    const at::Tensor data = operands(2 * half);
    m_roofline.elementsPerSecond = 0;
    for (int round = 0; round < 3; ++round) {
        synchronize(data.device());
        const Stopwatch stopwatch;
        data.narrow(0, half, half).copy_(data.narrow(0, 0, half));
        synchronize(data.device());
        m_roofline.elementsPerSecond =
            std::max(m_roofline.elementsPerSecond, 2.0 * static_cast<double>(half) / stopwatch.seconds());
    }
}

at::Tensor KernelTimer::operands(std::int64_t elements)
{
    if (m_data.numel() < elements) {
        const at::Tensor pattern = m_data.narrow(0, 0, patternElements).clone();
        m_data.reset();
        m_data = pattern.repeat({elements / patternElements + 1});
    }
    return m_data;
}

/// The median time of a call. A short one is repeated, within `seconds`.
double KernelTimer::run(const Kernel& kernel, double seconds)
{
    const auto firstSize = static_cast<std::int64_t>(kernel.inputElements()[0]);
    const auto secondSize = static_cast<std::int64_t>(kernel.inputElements()[1]);
    const std::int64_t secondStart = (firstSize + 63) / 64 * 64; // As aligned as a tensor of its own.
    const at::Tensor data = operands(secondStart + secondSize);
    const at::Tensor first = data.narrow(0, 0, firstSize);
    const at::Tensor second = data.narrow(0, secondStart, secondSize);
    const auto timeCalls = [&](int calls) {
        synchronize(data.device());
        const Stopwatch stopwatch;
        for (int call = 0; call < calls; ++call)
            runKernel(kernel, first, second);
        synchronize(data.device());
        return stopwatch.seconds() / calls;
    };
    // One interruption must not pass for the time of a small kernel, which may be called very often.
    const std::size_t fewestRounds = kernel.elements() + kernel.multiplyAdds() < 1e6 ? 3 : 0;
    const Stopwatch stopwatch;
    const double cold = timeCalls(1);
    const auto calls = static_cast<int>(std::clamp(1e-4 / cold, 1.0, 8.0));
    const double limit = std::min(seconds, longestCall) - cold * calls;
    std::vector<double> rounds;
    while (rounds.size() < fewestRounds || (rounds.size() < mostRounds && stopwatch.seconds() < limit))
        rounds.push_back(timeCalls(calls));
    std::ranges::sort(rounds);
    return rounds.empty() ? cold : rounds[(rounds.size() - 1) / 2];
}

Kernel KernelTimer::scaledDown(Kernel kernel, double rooflineSeconds) const
{
    const double allowed = std::max(rooflineSeconds, 4 * m_roofline.secondsPerCall);
    while (kernel.elements() > m_mostElements ||
           (m_roofline.seconds(kernel) > allowed && kernel.elements() > 3))
        kernel = kernel.halved();
    return kernel;
}

KernelTime KernelTimer::measure(const Kernel& kernel, double seconds)
{
    // A kernel can be far below the roof, so a small trial shows how large a run is affordable.
    const double callSeconds = std::min(seconds * 0.8, longestCall);
    Kernel tried = scaledDown(kernel, callSeconds / 100);
    double taken = run(tried, tried == kernel ? seconds : seconds / 5);
    const Kernel larger = scaledDown(kernel, callSeconds * m_roofline.seconds(tried) / taken);
    if (larger.elements() > tried.elements()) {
        tried = larger;
        taken = run(tried, callSeconds);
    }
    if (tried == kernel)
        return {taken, TimeSource::Measured};
    return {taken / m_roofline.seconds(tried) * m_roofline.seconds(kernel), TimeSource::Extrapolated};
}

} // namespace tensorbench::contraction
