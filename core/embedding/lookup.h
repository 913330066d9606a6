// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/kernels/thread_team.h"
#include "core/embedding/kernels/work_queues.h"
#include "core/embedding/requests/requests.h"
#include "core/embedding/tables/tables.h"

namespace tensorbench::embedding {

/// What every implementation is asked to compute.
struct Problem {
    const Tables& tables;
    Pooling pooling = Pooling::Sum;
    OutputType outputType = OutputType::Fp16;
    bool weighted = false;

    const Layout& layout() const { return tables.layout(); }
    /// Pooled output is [batch, ΣD]. Unpooled output is [lookups, D], and needs equal widths.
    int outputWidth() const { return pooling == Pooling::None ? layout().tables[0].dim : layout().totalDim; }
    std::int64_t outputRows(const Batch& batch) const
    {
        return pooling == Pooling::None ? std::ssize(batch.indices) : batch.size;
    }
    std::int64_t outputValues(const Batch& batch) const { return outputRows(batch) * outputWidth(); }

    /// Unpooled int8 output is the stored rows themselves, as in FBGEMM on a CPU. It needs int8 tables.
    bool copiesRows() const { return pooling == Pooling::None && outputType == OutputType::Int8; }
    std::int64_t outputRowBytes() const;
    /// The bytes before a table's part of an output row.
    std::int64_t outputOffset(std::size_t table) const;
};

/// The instruction set of a rival that runs plain loops. A ratio to it says nothing about its vector kernels.
inline constexpr std::string_view scalarCode = "scalar";

/// One implementation of the table-batched lookup.
class Lookup {
public:
    Lookup() = default;
    Lookup(const Lookup&) = delete;
    Lookup& operator=(const Lookup&) = delete;
    virtual ~Lookup() = default;

    /// Does the untimed preparation. `batches` must stay alive during the calls to run().
    virtual void load(std::span<const Batch> batches) = 0;
    /// Looks up one of the loaded batches, and returns the seconds that it took.
    virtual double run(std::size_t batch) = 0;
    /// The latest run's result. Empty for an implementation that only reads memory.
    virtual std::vector<float> output() const = 0;
    /// What the CPU code runs on, such as "avx2". Empty on a GPU, and where nothing is computed.
    virtual std::string instructionSet() const { return {}; }
    /// The time that each table takes alone. Empty if the implementation cannot measure that.
    virtual std::vector<double> tableSeconds(std::size_t /*batch*/) { return {}; }
};

/// The base of all CPU implementations. It owns the output buffer, splits a batch over threads, and times it.
class CpuLookup : public Lookup {
public:
    CpuLookup(const Problem& problem, ThreadTeam& team, WorkSplit split)
        : m_problem(problem), m_team(team), m_queues(split, problem.layout().tables.size(), team.size())
    {
    }

    void load(std::span<const Batch> batches) override;
    double run(std::size_t batch) override;
    std::vector<float> output() const override;
    /// The latest run's result as it is stored.
    std::span<const std::uint8_t> outputBytes() const;

protected:
    /// Several threads call this at once. Returns false for an index outside the table.
    virtual bool runBags(const Batch& batch, std::size_t table, BagRange bags) const = 0;

    const Problem& problem() const { return m_problem; }
    const Batch& loaded(std::size_t batch) const { return m_batches[batch]; }
    /// Where the result for a table's bag begins.
    std::uint8_t* outputFor(const Batch& batch, std::size_t table, int bag) const;

private:
    Problem m_problem;
    ThreadTeam& m_team;
    WorkQueues m_queues;
    std::span<const Batch> m_batches;
    Pages m_output;
    std::int64_t m_outputRows = 0;
};

} // namespace tensorbench::embedding
