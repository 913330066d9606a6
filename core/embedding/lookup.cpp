// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/lookup.h"

#include "core/base/errors.h"
#include "core/base/stopwatch.h"

namespace tensorbench::embedding {

void CpuLookup::load(std::span<const Batch> batches)
{
    m_batches = batches;
    std::size_t bytes = 0;
    for (const Batch& batch : batches)
        bytes = std::max<std::size_t>(bytes, m_problem.outputValues(batch) * bytesOf(m_problem.outputType));
    if (bytes > m_output.size()) {
        m_output = Pages(bytes, m_problem.tables.pageSize());
        // Filling now keeps page faults out of the timing, and leaves NaN wherever a kernel fails to write.
        std::fill_n(m_output.data(), bytes, 0xFF);
    }
}

double CpuLookup::run(std::size_t batch)
{
    const Batch& request = m_batches[batch];
    m_outputValues = m_problem.outputValues(request);
    const auto boundary = [&](std::int64_t member) {
        return static_cast<int>(request.size * member / m_team.size());
    };
    std::atomic<bool> failed = false;
    const std::function<void(int)> task = [&](int member) {
        if (!runShare(request, {boundary(member), boundary(member + 1)}))
            failed = true;
    };

    const Stopwatch clock;
    m_team.run(task);
    const double seconds = clock.seconds();
    if (failed)
        runFailed("A request names a row outside its table.");
    return seconds;
}

std::vector<float> CpuLookup::output() const
{
    return widenOutput(m_output.data(), m_outputValues, m_problem.outputType);
}

std::vector<float> widenOutput(const void* output, std::int64_t count, OutputType type)
{
    if (type == OutputType::Fp32)
        return {static_cast<const float*>(output), static_cast<const float*>(output) + count};
    std::vector<float> values(count);
    std::ranges::transform(std::span(static_cast<const std::uint16_t*>(output), count), values.begin(),
                           [&](std::uint32_t bits) {
                               return type == OutputType::Fp16 ? halfToFloat(bits) : bfloatToFloat(bits);
                           });
    return values;
}

} // namespace tensorbench::embedding
