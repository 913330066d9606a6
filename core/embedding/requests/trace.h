// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/requests/requests.h"

#include <filesystem>

namespace tensorbench::embedding {

/// Recorded requests: `indices`, `offsets` and perhaps `weights`, by name or as a tuple, once or as a list.
class Trace {
public:
    /// Checks every index against `shapes`. Indices from `rowCap` upwards are then wrapped into range.
    Trace(const std::filesystem::path& path, const Shapes& shapes, std::int64_t rowCap);

    bool isWeighted() const { return !m_records.front().weights.empty(); }
    /// The number of samples in the shortest record. No batch can be larger.
    int largestBatch() const;
    std::int64_t batchCount(int batchSize) const;
    /// Each table's mean bag size, over all the batches that replay() gives.
    std::vector<double> meanBagSizes(int batchSize) const;
    /// Cuts each record into batches and drops the remainder. After the last record it starts again. The
    /// trace must outlive the source.
    RequestSource replay(int batchSize) const;

private:
    std::size_t m_tableCount;
    std::vector<Batch> m_records;
};

} // namespace tensorbench::embedding
