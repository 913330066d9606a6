// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/requests/trace.h"
#include "core/embedding/tables/tables.h"

namespace tensorbench::embedding {

/// One point of a sweep.
struct Configuration {
    WeightType precision = WeightType::Fp16;
    int threads = 1;
    int batchSize = 0;
    int bagSize = 0;              ///< For tables without one of their own.
    std::vector<double> bagSizes; ///< The mean, for each table.
    /// The mean samples in a batch, and each table's bags. All are `batchSize`, unless a trace gives each
    /// feature a batch size of its own.
    double samples = 0;
    std::vector<double> bagCounts{};

    double lookups() const;
    double meanBagSize() const;
};

/// All that the user asks to measure.
struct Experiment {
    std::string origin; ///< Names the shapes in messages.
    Shapes shapes;      ///< After any row cap.
    std::vector<WeightType> precisions;
    std::vector<int> threadCounts;
    std::vector<int> batchSizes;
    std::vector<int> bagSizes;

    Fp8Format fp8;
    std::string outputName; ///< May also be int4, for FBGEMM's script.
    Pooling pooling = Pooling::Sum;
    Distribution distribution;
    std::optional<Trace> trace;

    int warmupRuns = 0;
    int testRuns = 1;
    std::optional<int> iterations;
    PageSize pageSize = PageSize::Huge;
    int rowAlignment = cpuRowAlignment;
    std::uint64_t seed = 0;
    /// The memory that training needs besides, for a number of batches in a run.
    std::function<double(const Shapes&, const Configuration&, int)> extraBytes{};

    /// Throws BadInput for what FBGEMM's formats cannot express.
    void validate() const;
    /// The points of the sweep, grouped by precision so that each set of tables is built once.
    std::vector<Configuration> configurations() const;
    Layout layout(WeightType precision) const;
    RequestSource requests(const Configuration& configuration) const;
    /// 100, as in FBGEMM's benchmark, or fewer if the batches would take long to generate.
    int batchesPerRun(const Configuration& configuration) const;

    /// Counts bytes as FBGEMM does: the values read and written, without row headers, indices or the unused
    /// part of a cache line.
    double tableBytesPerBatch(const Configuration& configuration, std::size_t table) const;
    double bytesPerBatch(const Configuration& configuration) const;
    /// The line in which FBGEMM's benchmark reports a time, from "fp16 Forward" on.
    std::string resultLine(const Configuration& configuration, double seconds) const;

    /// The memory that the largest configuration takes, with its requests and outputs.
    double memoryNeeded(std::int64_t rowCap = mostRows) const;
    /// If the experiment does not fit, returns a message with the memory needed and a row cap that would fit.
    std::optional<std::string> whyTooLarge(std::uint64_t availableBytes, std::string_view memoryName) const;
};

Shapes withRowCap(Shapes shapes, std::int64_t rowCap);

inline double gigabytesPerSecond(double bytes, double seconds)
{
    return bytes / seconds / 1e9;
}

} // namespace tensorbench::embedding
