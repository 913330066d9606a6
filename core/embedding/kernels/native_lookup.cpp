// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/kernels/native_lookup.h"

#include "core/base/stopwatch.h"
#include "core/embedding/kernels/kernel.h"

namespace tensorbench::embedding {
namespace {

constexpr std::int64_t innermostCacheBytes = 32 << 10;

std::vector<Prefetch> planPrefetching(const std::vector<Table>& tables, std::int64_t cachedBytes)
{
    std::vector<std::size_t> bySize(tables.size());
    std::iota(bySize.begin(), bySize.end(), 0);
    std::ranges::stable_sort(bySize, {}, [&](std::size_t index) { return tables[index].bytes(); });
    std::vector<Prefetch> plan(tables.size());
    std::int64_t total = 0;
    for (const std::size_t index : bySize) {
        total += tables[index].bytes();
        if (total > cachedBytes)
            plan[index] = Prefetch::Transient;
        else
            plan[index] = tables[index].bytes() < innermostCacheBytes ? Prefetch::None : Prefetch::Keep;
    }
    return plan;
}

Kernel chooseKernel(const Problem& problem, const Table& table, KernelKind kind)
{
    if (kind == KernelKind::Gather)
        return gatherKernel(table.stride);
    const RowFormat format = problem.layout().format;
    const Kernel vector =
        kind == KernelKind::Fastest ? avx2Kernel(format, table.dim, problem.weighted) : nullptr;
    return vector != nullptr ? vector : portableKernel(format.type);
}

class NativeLookup : public CpuLookup {
public:
    NativeLookup(const Problem& problem, ThreadTeam& team, KernelKind kind, std::int64_t cachedBytes)
        : CpuLookup(problem, team), m_kind(kind)
    {
        const std::vector<Table>& tables = problem.layout().tables;
        const std::vector<Prefetch> plan = planPrefetching(tables, cachedBytes);
        for (std::size_t index = 0; index < tables.size(); ++index) {
            const Table& table = tables[index];
            m_kernels.push_back(chooseKernel(problem, table, kind));
            m_tasks.push_back(
                {.stream = RowStream(problem.tables.row(table, 0), table.stride, plan[index]),
                 .rowCount = static_cast<std::uint32_t>(table.rows),
                 .dim = table.dim,
                 .fp8 = problem.layout().format.fp8,
                 .pooling = problem.pooling,
                 .outputStride = std::int64_t{problem.outputWidth()} * bytesOf(problem.outputType),
                 .outputType = problem.outputType});
        }
    }

    std::vector<float> output() const override
    {
        return m_kind == KernelKind::Gather ? std::vector<float>() : CpuLookup::output();
    }

    std::vector<double> tableSeconds(std::size_t batch) override
    {
        std::vector<double> seconds;
        seconds.reserve(m_tasks.size());
        for (std::size_t table = 0; table < m_tasks.size(); ++table) {
            const Stopwatch clock;
            runTable(loaded(batch), table, {0, loaded(batch).size});
            seconds.push_back(clock.seconds());
        }
        return seconds;
    }

private:
    bool runShare(const Batch& batch, BagRange bags) override
    {
        bool succeeded = true;
        for (std::size_t table = 0; table < m_tasks.size(); ++table)
            succeeded &= runTable(batch, table, bags);
        return succeeded;
    }

    bool runTable(const Batch& batch, std::size_t table, BagRange bags) const
    {
        bags = bags.inTable(batch, table);
        KernelTask task = m_tasks[table];
        task.stream.indices = batch.indices.data();
        task.weights = problem().weighted ? batch.weights.data() : nullptr;
        task.offsets = batch.offsetsOf(table) + bags.begin;
        task.bagCount = bags.end - bags.begin;
        task.output = outputFor(batch, table, bags.begin);
        return m_kernels[table](task);
    }

    KernelKind m_kind;
    std::vector<Kernel> m_kernels;
    std::vector<KernelTask> m_tasks;
};

} // namespace

std::unique_ptr<Lookup> nativeLookup(const Problem& problem, ThreadTeam& team, KernelKind kind,
                                     std::int64_t cachedBytes)
{
    return std::make_unique<NativeLookup>(problem, team, kind, cachedBytes);
}

std::string fastestKernelName(RowFormat format)
{
    return avx2Kernel(format, 1, false) != nullptr ? "avx2" : "portable";
}

} // namespace tensorbench::embedding
