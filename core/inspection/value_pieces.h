// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/formats/tensor_view.h"

#include <functional>

namespace tensorbench::inspection {

/// Called every few million elements with their number. It may throw to stop the work.
using ScanProgress = std::function<void(std::int64_t elements)>;

/// The type of a complex number's two parts. Returns any other type unchanged.
DType partType(DType dtype);

/// Reads a tensor as doubles, in pieces that stay in the processor's cache.
class ValuePieces {
public:
    explicit ValuePieces(const TensorView& tensor, ScanProgress progress = {});

    /// Moves to the next piece. Returns false after the last.
    bool next();
    std::int64_t firstElement() const { return m_first; }
    std::span<const double> real() const { return m_real; }
    /// Empty unless the type is complex.
    std::span<const double> imaginary() const { return m_imaginary; }
    std::span<const std::byte> bytes() const { return m_bytes; }

private:
    const TensorView& m_tensor;
    ScanProgress m_progress;
    std::int64_t m_count;
    std::optional<std::span<const std::byte>> m_inPlace;
    std::int64_t m_first = 0;
    std::int64_t m_reported = 0;
    std::span<const std::byte> m_bytes;
    std::vector<std::byte> m_gathered;
    std::vector<double> m_real;
    std::vector<double> m_imaginary;
};

} // namespace tensorbench::inspection
