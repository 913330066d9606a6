// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/inspection/value_pieces.h"

#include <utility>

namespace tensorbench::inspection {

DType partType(DType dtype)
{
    switch (dtype) {
    case DType::Complex32:
        return DType::Float16;
    case DType::Complex64:
        return DType::Float32;
    case DType::Complex128:
        return DType::Float64;
    default:
        return dtype;
    }
}

ValuePieces::ValuePieces(const TensorView& tensor, ScanProgress progress)
    : m_tensor(tensor),
      m_progress(std::move(progress)),
      m_count(tensor.elementCount()),
      m_inPlace(tensor.contiguousBytes())
{
}

bool ValuePieces::next()
{
    constexpr std::int64_t pieceElements = 2048;
    constexpr std::int64_t progressInterval = std::int64_t{1} << 22;
    m_first += std::ssize(m_real);
    if (m_progress && (m_first == m_count || m_first - m_reported >= progressInterval))
        m_progress(m_first - std::exchange(m_reported, m_first));
    m_real.resize(std::min(pieceElements, m_count - m_first));
    if (m_real.empty())
        return false;

    const std::size_t size = dtypeSize(m_tensor.dtype);
    if (m_inPlace) {
        m_bytes = m_inPlace->subspan(m_first * size, m_real.size() * size);
    } else {
        m_gathered.resize(m_real.size() * size);
        m_tensor.readBytes(m_first, m_gathered);
        m_bytes = m_gathered;
    }
    toDouble(m_tensor.dtype, m_bytes.data(), m_real);
    if (isComplex(m_tensor.dtype)) {
        // Start half an element later, so that the conversion reads the imaginary parts as real ones.
        m_imaginary.resize(m_real.size());
        toDouble(m_tensor.dtype, m_bytes.data() + size / 2, m_imaginary);
    }
    return true;
}

} // namespace tensorbench::inspection
