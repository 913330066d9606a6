// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/requests/requests.h"

#include <filesystem>

namespace tensorbench {
struct Checkpoint;
}

namespace tensorbench::embedding {

enum class TraceIds {
    Auto,   ///< Hashed if any lies beyond int32, and otherwise rows.
    Rows,   ///< An id outside its table is refused.
    Hashed, ///< An id's row is its remainder by the table's rows.
};

struct TraceOptions {
    TraceIds ids = TraceIds::Auto;
    /// Batches have indices from this upwards wrapped into range.
    std::int64_t rowCap = mostRows;
    /// FBGEMM's mean counts a bag's pruned rows. They are removed here, so weights then keep the divisor.
    bool poolsByMean = false;
};

/// What reading a trace found.
struct TraceFacts {
    std::int64_t ids = 0;
    std::int64_t prunedIds = 0; ///< Those that are -1.
    std::int64_t foldedIds = 0; ///< Hashed ids outside their table.
    std::int64_t cappedIds = 0; ///< Those beyond the row cap.
    bool hasWeights = false;
    /// The feature that each table got. Empty if the file names none.
    std::vector<std::string> keys{};
    /// True if the tables have names, but not those of the keys.
    bool keysDifferFromNames = false;
};

/// All that a trace asks of one table, one request after another, without pruned rows.
struct TableTrace {
    std::vector<std::int32_t> indices{};
    std::vector<float> weights{};
    std::vector<std::int32_t> offsets{0};
    std::vector<std::int32_t> firstBags{0}; ///< For each request, and the end of the last.
};

/// The size of the average batch.
struct BatchMeans {
    double samples = 0;
    std::vector<double> bagCounts{}; ///< For each table.
    std::vector<double> bagSizes{};
};

/// Recorded requests. docs/embed-traces.md lists the forms that are read.
class Trace {
public:
    /// Reads a torch or safetensors file, which may be packed with gzip, and checks it against `shapes`.
    Trace(const std::filesystem::path& path, const Shapes& shapes, TraceOptions options);
    Trace(const Checkpoint& checkpoint, const std::string& file, const Shapes& shapes, TraceOptions options);

    const TraceFacts& facts() const { return m_facts; }
    bool isWeighted() const { return m_isWeighted; }
    /// A table's lookups in their order, before any row cap.
    std::span<const std::int32_t> lookupsOf(std::size_t table) const { return m_tables[table].indices; }
    /// True if the features have batch sizes of their own. Each request is then one batch, whatever size is
    /// asked for, since the file does not say which bags belong to a part of it.
    bool isReplayedWhole() const { return m_isReplayedWhole; }
    /// The samples in the median request, which no batch may exceed. If it is replayed whole, in the longest.
    int largestBatch() const;
    std::int64_t requestsShorterThan(int batchSize) const;
    std::int64_t batchCount(int batchSize) const;
    BatchMeans means(int batchSize) const;
    /// Cuts each request into batches and drops the remainder. After the last request it starts again. The
    /// trace must outlive the source.
    RequestSource replay(int batchSize) const;

private:
    int batchesIn(std::size_t request, int batchSize) const;
    int bagsInBatch(const TableTrace& table, std::size_t request, int batchSize) const;
    Batch cut(std::size_t request, int number, int batchSize) const;

    std::vector<TableTrace> m_tables;
    std::vector<int> m_samples; ///< Of each request.
    TraceFacts m_facts;
    std::int64_t m_rowCap;
    bool m_isWeighted = false;
    bool m_isReplayedWhole = false;
};

} // namespace tensorbench::embedding
