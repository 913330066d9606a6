// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/lookup.h"

#include "core/base/errors.h"
#include "core/base/stopwatch.h"
#include "core/embedding/kernels/int8_output.h"
#include "core/embedding/tables/quantisation.h"

namespace tensorbench::embedding {
namespace {

/// The format of table rows that look like rows of this output. Pooled int8 output has none.
WeightType storedLike(OutputType type)
{
    constexpr std::array types{WeightType::Fp32, WeightType::Fp16, WeightType::Bf16, WeightType::Int8};
    return types.at(static_cast<std::size_t>(type));
}

} // namespace

std::int64_t Problem::outputRowBytes() const
{
    if (pooling == Pooling::None)
        return rowBytes(storedLike(outputType), outputWidth());
    const std::int64_t trailers = outputType == OutputType::Int8 ? std::ssize(layout().tables) : 0;
    return std::int64_t{outputWidth()} * bytesOf(outputType) + trailers * int8OutputTrailerBytes;
}

std::int64_t Problem::outputOffset(std::size_t table) const
{
    if (pooling == Pooling::None)
        return 0;
    const std::int64_t trailers = outputType == OutputType::Int8 ? static_cast<std::int64_t>(table) : 0;
    return std::int64_t{layout().tables[table].firstColumn} * bytesOf(outputType) +
           trailers * int8OutputTrailerBytes;
}

void CpuLookup::load(std::span<const Batch> batches)
{
    m_batches = batches;
    std::size_t bytes = 0;
    for (const Batch& batch : batches)
        bytes = std::max<std::size_t>(bytes, m_problem.outputRows(batch) * m_problem.outputRowBytes());
    if (bytes > m_output.size()) {
        m_output = Pages(bytes, m_problem.tables.pageSize());
        // Filling now keeps page faults out of the timing, and leaves NaN wherever a kernel fails to write.
        std::fill_n(m_output.data(), bytes, 0xFF);
    }
}

double CpuLookup::run(std::size_t batch)
{
    const Batch& request = m_batches[batch];
    m_outputRows = m_problem.outputRows(request);
    std::atomic<bool> failed = false;
    const std::function<void(int)> task = [&](int member) {
        m_queues.drain(member, [&](const WorkPiece& piece) {
            const BagRange bags = piece.bags(request.bagsOf(piece.table));
            if (bags.begin < bags.end && !runBags(request, piece.table, bags))
                failed = true;
        });
    };

    const Stopwatch clock;
    m_queues.refill(request.indices.size());
    m_team.run(task);
    const double seconds = clock.seconds();
    if (failed)
        runFailed("A request names a row outside its table.");
    return seconds;
}

std::vector<float> CpuLookup::output() const
{
    const std::int64_t width = m_problem.outputWidth();
    std::vector<float> values(m_outputRows * width);
    const std::vector<Table>& tables = m_problem.layout().tables;
    for (std::int64_t row = 0; row < m_outputRows; ++row) {
        const std::uint8_t* const stored = m_output.data() + row * m_problem.outputRowBytes();
        const std::span<float> decoded = std::span(values).subspan(row * width, width);
        if (m_problem.outputType != OutputType::Int8 || m_problem.copiesRows()) {
            decodeRow(stored, {storedLike(m_problem.outputType)}, decoded);
            continue;
        }
        for (std::size_t table = 0; table < tables.size(); ++table)
            decodeInt8Output(stored + m_problem.outputOffset(table),
                             decoded.subspan(tables[table].firstColumn, tables[table].dim));
    }
    return values;
}

std::span<const std::uint8_t> CpuLookup::outputBytes() const
{
    return {m_output.data(), static_cast<std::size_t>(m_outputRows * m_problem.outputRowBytes())};
}

std::uint8_t* CpuLookup::outputFor(const Batch& batch, std::size_t table, int bag) const
{
    const std::int64_t row = m_problem.pooling == Pooling::None ? batch.offsetsOf(table)[bag] : bag;
    return m_output.data() + row * m_problem.outputRowBytes() + m_problem.outputOffset(table);
}

} // namespace tensorbench::embedding
