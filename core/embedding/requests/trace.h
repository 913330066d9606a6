// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/requests/requests.h"

#include <filesystem>

namespace tensorbench::embedding {

/// Recorded requests: `indices`, `offsets` and perhaps `weights`, by name or as a tuple, once or as a list.
class Trace {
public:
    /// Checks every index against `shapes`. Indices beyond `rowCap` are then folded back under it.
    Trace(const std::filesystem::path& path, const Shapes& shapes, std::int64_t rowCap);

    bool isWeighted() const { return !m_records.front().weights.empty(); }
    /// The samples of the shortest record: no batch can be larger.
    int largestBatch() const;
    std::int64_t batchCount(int batchSize) const;
    /// For each table, over all the batches that replay() gives.
    std::vector<double> meanBagSizes(int batchSize) const;
    /// Cuts the records into batches, leaves out what remains of each, and starts again after the last.
    /// The trace must outlive the source.
    RequestSource replay(int batchSize) const;

private:
    std::size_t m_tableCount;
    std::vector<Batch> m_records;
};

} // namespace tensorbench::embedding
