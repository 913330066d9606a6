// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/kernels/thread_team.h"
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
    std::int64_t outputValues(const Batch& batch) const
    {
        return (pooling == Pooling::None ? std::ssize(batch.indices) : batch.size) * outputWidth();
    }
};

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
    /// The time that each table takes alone. Empty if the implementation cannot measure that.
    virtual std::vector<double> tableSeconds(std::size_t /*batch*/) { return {}; }
};

/// The samples of a batch that one thread looks up.
struct BagRange {
    int begin = 0;
    int end = 0;

    /// The same share of the bags that a table really has, without the padding.
    BagRange inTable(const Batch& batch, std::size_t table) const
    {
        const std::int64_t bags = batch.bagsOf(table);
        if (bags == batch.size)
            return *this;
        return {static_cast<int>(begin * bags / batch.size), static_cast<int>(end * bags / batch.size)};
    }
};

/// The base of all CPU implementations. It owns the output buffer, splits a batch over threads, and times it.
class CpuLookup : public Lookup {
public:
    CpuLookup(const Problem& problem, ThreadTeam& team) : m_problem(problem), m_team(team) {}

    void load(std::span<const Batch> batches) override;
    double run(std::size_t batch) override;
    std::vector<float> output() const override;

protected:
    /// Returns false for an index outside its table.
    virtual bool runShare(const Batch& batch, BagRange bags) = 0;

    const Problem& problem() const { return m_problem; }
    const Batch& loaded(std::size_t batch) const { return m_batches[batch]; }
    /// Where the result for a table's bag begins.
    std::uint8_t* outputFor(const Batch& batch, std::size_t table, int bag) const
    {
        const std::int64_t width = m_problem.outputWidth();
        const std::int64_t position = m_problem.pooling == Pooling::None
                                          ? batch.offsetsOf(table)[bag] * width
                                          : bag * width + m_problem.layout().tables[table].firstColumn;
        return m_output.data() + position * bytesOf(m_problem.outputType);
    }

private:
    Problem m_problem;
    ThreadTeam& m_team;
    std::span<const Batch> m_batches;
    Pages m_output;
    std::int64_t m_outputValues = 0;
};

std::vector<float> widenOutput(const void* output, std::int64_t count, OutputType type);

} // namespace tensorbench::embedding
