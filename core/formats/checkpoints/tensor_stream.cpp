// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/formats/checkpoints/tensor_stream.h"

#include "core/base/errors.h"

#include <numeric>

namespace tensorbench {

namespace {

/// Large enough to amortise a system call, and small enough to stay in cache between checksum and write.
constexpr std::size_t pieceBytes = std::size_t{1} << 20;

} // namespace

std::uint64_t TensorToWrite::byteCount() const
{
    return std::accumulate(shape.begin(), shape.end(), std::uint64_t{dtypeSize(dtype)}, std::multiplies());
}

TensorToWrite copyOf(const TensorView& tensor, std::string name)
{
    const auto produce = [tensor](const ByteSink& sink) {
        if (const auto inPlace = tensor.contiguousBytes())
            return sink(*inPlace);
        std::vector<std::byte> piece;
        for (std::uint64_t done = 0; done < tensor.byteCount(); done += piece.size()) {
            piece.resize(std::min(tensor.byteCount() - done, pieceBytes));
            tensor.readBytes(static_cast<std::int64_t>(done / dtypeSize(tensor.dtype)), piece);
            sink(piece);
        }
    };
    return {std::move(name), tensor.dtype, tensor.shape, produce};
}

void writeFloats(const ByteSink& sink, DType dtype, std::span<const float> values)
{
    if (dtype == DType::Float32)
        return sink(std::as_bytes(values));
    std::array<std::byte, 32768> piece;
    const std::size_t size = dtypeSize(dtype);
    while (!values.empty()) {
        const std::size_t count = std::min(values.size(), piece.size() / size);
        fromFloat(dtype, values.first(count), piece.data());
        sink(std::span(piece).first(count * size));
        values = values.subspan(count);
    }
}

void TensorStream::send(const TensorToWrite& tensor, const ByteSink& destination)
{
    constexpr std::uint64_t progressInterval = 16 * pieceBytes;
    const std::uint64_t start = m_written;
    const auto pass = [&](std::span<const std::byte> piece) {
        destination(piece);
        m_written += piece.size();
        if (m_progress && (m_written % progressInterval < piece.size() || m_written == m_total))
            m_progress(m_written, m_total);
    };
    tensor.produce([&](std::span<const std::byte> bytes) {
        while (!bytes.empty()) {
            const auto piece = bytes.first(std::min(bytes.size(), pieceBytes - m_pending.size()));
            bytes = bytes.subspan(piece.size());
            if (piece.size() == pieceBytes) {
                pass(piece);
                continue;
            }
            m_pending.insert(m_pending.end(), piece.begin(), piece.end());
            if (m_pending.size() == pieceBytes) {
                pass(m_pending);
                m_pending.clear();
            }
        }
    });
    pass(m_pending);
    m_pending.clear();
    if (m_written - start != tensor.byteCount())
        runFailed("The tensor '{}' came to {} bytes instead of {}.", tensor.name, m_written - start,
                  tensor.byteCount());
}

} // namespace tensorbench
