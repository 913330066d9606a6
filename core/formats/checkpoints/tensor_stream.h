// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/formats/checkpoints/checkpoint_writer.h"

namespace tensorbench {

/// Writes tensors' bytes in large pieces, checks their length, and reports progress.
class TensorStream {
public:
    TensorStream(std::uint64_t totalBytes, WriteProgress progress)
        : m_total(totalBytes), m_progress(std::move(progress))
    {
    }

    void send(const TensorToWrite& tensor, const ByteSink& destination);

private:
    std::uint64_t m_total;
    std::uint64_t m_written = 0;
    WriteProgress m_progress;
    std::vector<std::byte> m_pending;
};

} // namespace tensorbench
