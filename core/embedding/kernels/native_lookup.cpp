// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/kernels/native_lookup.h"

#include "core/base/stopwatch.h"
#include "core/embedding/kernels/int8_output.h"

#include <array>
#include <utility>

namespace tensorbench::embedding {
namespace {

/// A table with at most this many values fits in the innermost cache as fp32.
constexpr int mostDecodedValues = 5120;
/// Decoding a table pays when each row is read this often.
constexpr std::int64_t readsThatRepayDecoding = 4;

std::vector<Prefetch> planPrefetching(const std::vector<Table>& tables, const KernelTuning& tuning)
{
    std::vector<std::size_t> bySize(tables.size());
    std::iota(bySize.begin(), bySize.end(), 0);
    std::ranges::stable_sort(bySize, {}, [&](std::size_t index) { return tables[index].bytes(); });
    std::vector<Prefetch> plan(tables.size());
    std::int64_t total = 0;
    for (const std::size_t index : bySize) {
        total += tables[index].bytes();
        if (total > tuning.cachedBytes)
            plan[index] = Prefetch::Transient;
        else if (tuning.usesSecondLevel && tables[index].bytes() > secondLevelTableBytes)
            plan[index] = Prefetch::SecondLevel;
        else
            plan[index] = tables[index].bytes() < tuning.unprefetchedBytes ? Prefetch::None : Prefetch::Keep;
    }
    return plan;
}

/// Asks for the whole table in order if the task will read most of it, and otherwise for its rows one by one.
void prefetchSmallTable(KernelTask& task)
{
    const std::size_t bytes = task.rowCount * task.stream.stride;
    if (std::cmp_less(task.offsets[task.bagCount] - task.offsets[0], bytes / cacheLineBytes)) {
        task.stream.prefetch = Prefetch::Keep;
        return;
    }
    for (std::size_t line = 0; line < bytes; line += cacheLineBytes) {
        asm volatile(""); // GCC deletes loops that do nothing but prefetch.
        prefetchLine<Prefetch::Keep>(task.stream.rows + line);
    }
}

/// Turns ranges of bags into tasks for kernels.
class KernelLookup : public CpuLookup {
public:
    KernelLookup(const Problem& problem, ThreadTeam& team, const KernelTuning& tuning)
        : CpuLookup(problem, team, tuning.split)
    {
        const std::vector<Table>& tables = problem.layout().tables;
        const std::vector<Prefetch> plan = planPrefetching(tables, tuning);
        std::int64_t unprefetched = 0;
        for (std::size_t index = 0; index < tables.size(); ++index) {
            const Table& table = tables[index];
            m_tasks.push_back({.stream = RowStream(problem.tables.row(table, 0), table.stride, plan[index]),
                               .rowCount = static_cast<std::uint32_t>(table.rows),
                               .dim = table.dim,
                               .fp8 = problem.layout().format.fp8,
                               .pooling = problem.pooling,
                               .outputStride = problem.outputRowBytes(),
                               .outputType = problem.outputType});
            unprefetched += plan[index] == Prefetch::None ? table.bytes() : 0;
        }
        const auto cache = static_cast<std::int64_t>(lastLevelCacheBytes());
        m_smallTablesLeaveCache = problem.layout().bytes > cache && unprefetched > cache / 2;
    }

protected:
    KernelTask taskFor(const Batch& batch, std::size_t table, BagRange bags) const
    {
        KernelTask task = m_tasks[table];
        task.stream.indices = batch.indices.data();
        task.weights = problem().weighted ? batch.weights.data() : nullptr;
        task.offsets = batch.offsetsOf(table) + bags.begin;
        task.bagCount = bags.end - bags.begin;
        task.output = outputFor(batch, table, bags.begin);
        if (m_smallTablesLeaveCache && task.stream.prefetch == Prefetch::None)
            prefetchSmallTable(task);
        return task;
    }

private:
    std::vector<KernelTask> m_tasks;
    bool m_smallTablesLeaveCache = false; ///< Thousands of small tables evict each other between batches.
};

class GatherLookup : public KernelLookup {
public:
    using KernelLookup::KernelLookup;

    std::vector<float> output() const override { return {}; }

private:
    bool runBags(const Batch& batch, std::size_t table, BagRange bags) const override
    {
        return gatherKernel(problem().layout().tables[table].stride)(taskFor(batch, table, bags));
    }
};

class NativeLookup : public KernelLookup {
public:
    NativeLookup(const Problem& problem, ThreadTeam& team, InstructionSet set, const KernelTuning& tuning)
        : KernelLookup(problem, team, tuning),
          m_set(instructionSetFor(problem, set)),
          m_everyRow(mostDecodedValues)
    {
        std::iota(m_everyRow.begin(), m_everyRow.end(), 0);
        const RowFormat format = problem.layout().format;
        for (const Table& table : problem.layout().tables) {
            TableKernels& kernels = m_kernels.emplace_back(
                TableKernels{kernelFor({format, table.dim, problem.weighted, tuning.decoding})});
            if (bitsOf(format.type) <= 8 && table.rows * table.dim <= mostDecodedValues) {
                kernels.decode = kernelFor({format, table.dim});
                kernels.poolDecoded = kernelFor({{WeightType::Fp32}, table.dim, problem.weighted});
            }
        }
    }

    std::string instructionSet() const override { return nameOf(m_set); }

    std::vector<double> tableSeconds(std::size_t batch) override
    {
        std::vector<double> seconds;
        seconds.reserve(m_kernels.size());
        for (std::size_t table = 0; table < m_kernels.size(); ++table) {
            const Stopwatch clock;
            runBags(loaded(batch), table, {0, loaded(batch).bagsOf(table)});
            seconds.push_back(clock.seconds());
        }
        return seconds;
    }

private:
    struct TableKernels {
        Kernel pool = nullptr;
        /// Only for a tiny table.
        Kernel decode = nullptr;
        Kernel poolDecoded = nullptr;
    };

    Kernel kernelFor(const KernelChoice& choice) const
    {
        return m_set == InstructionSet::Portable ? portableKernel(choice.format.type)
                                                 : vectorKernel(m_set, choice);
    }

    bool runBags(const Batch& batch, std::size_t table, BagRange bags) const override
    {
        const KernelTask task = taskFor(batch, table, bags);
        const TableKernels& kernels = m_kernels[table];
        if (problem().copiesRows())
            return copyRows(task);
        if (kernels.decode != nullptr &&
            task.offsets[task.bagCount] - task.offsets[0] >= readsThatRepayDecoding * task.rowCount)
            return decodeAndPool(kernels, task);
        return pool(kernels.pool, task);
    }

    static bool pool(Kernel kernel, const KernelTask& task)
    {
        return task.outputType == OutputType::Int8 ? poolToInt8(kernel, task) : kernel(task);
    }

    /// Decodes each row once rather than at every lookup. Nothing is kept for the next batch.
    bool decodeAndPool(const TableKernels& kernels, KernelTask task) const
    {
        alignas(cacheLineBytes) std::array<std::uint8_t, mostDecodedValues * sizeof(float) + readableSlack>
            decoded;
        const std::array<std::int32_t, 2> offsets{0, static_cast<std::int32_t>(task.rowCount)};
        KernelTask decoding{.stream = task.stream,
                            .rowCount = task.rowCount,
                            .dim = task.dim,
                            .fp8 = task.fp8,
                            .offsets = offsets.data(),
                            .bagCount = 1,
                            .pooling = Pooling::None,
                            .output = decoded.data(),
                            .outputStride = rowBytes(WeightType::Fp32, task.dim)};
        decoding.stream.indices = m_everyRow.data();
        kernels.decode(decoding);
        // Spare lanes read on past the last row, and subnormal numbers there would slow them.
        std::fill_n(decoded.data() + task.rowCount * decoding.outputStride, readableSlack, 0);

        const std::int32_t* const indices = task.stream.indices;
        task.stream = RowStream(decoded.data(), decoding.outputStride, Prefetch::None);
        task.stream.indices = indices;
        return pool(kernels.poolDecoded, task);
    }

    InstructionSet m_set;
    std::vector<std::int32_t> m_everyRow;
    std::vector<TableKernels> m_kernels;
};

} // namespace

std::unique_ptr<Lookup> nativeLookup(const Problem& problem, ThreadTeam& team, InstructionSet set,
                                     KernelTuning tuning)
{
    return std::make_unique<NativeLookup>(problem, team, set, tuning);
}

std::unique_ptr<Lookup> gatherLookup(const Problem& problem, ThreadTeam& team, KernelTuning tuning)
{
    return std::make_unique<GatherLookup>(problem, team, tuning);
}

bool suitsSecondLevel(const Layout& layout, InstructionSet set)
{
    return set == InstructionSet::Avx512 && std::cmp_greater(layout.bytes, lastLevelCacheBytes());
}

InstructionSet instructionSetFor(const Problem& problem, InstructionSet wanted)
{
    const bool hasKernel =
        !problem.copiesRows() && vectorKernel(wanted, {problem.layout().format, 1}) != nullptr;
    return hasKernel ? wanted : InstructionSet::Portable;
}

} // namespace tensorbench::embedding
