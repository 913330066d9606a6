// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/training/table_updater.h"

#include "core/embedding/kernels/native_lookup.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace tensorbench::embedding {
namespace {

/// A table is updated by scattering only if its sums are small enough to stay in the cache.
constexpr std::int64_t mostScatteredValues = 192 << 10;
static_assert(mostScatteredValues >= paddedGradientWidth(widestRow));

/// Writing now keeps page faults out of the timing.
Pages touchedPages(std::size_t bytes, PageSize pageSize)
{
    Pages pages(bytes, pageSize);
    std::fill_n(pages.data(), bytes, 0);
    return pages;
}

float* floatsOf(const Pages& pages)
{
    return reinterpret_cast<float*>(pages.data());
}

Prefetch prefetchFor(const Table& table, bool usesSecondLevel, std::size_t cacheBytes)
{
    if (usesSecondLevel && table.bytes() > secondLevelTableBytes)
        return Prefetch::SecondLevel;
    return std::cmp_greater(table.bytes(), cacheBytes) ? Prefetch::Transient : Prefetch::Keep;
}

} // namespace

TableUpdater::TableUpdater(const TrainingProblem& problem, ThreadTeam& team, InstructionSet set)
    : m_problem(problem.lookup), m_team(team), m_workspaces(team.size())
{
    const Layout& layout = m_problem.layout();
    const bool usesSecondLevel = suitsSecondLevel(layout, set);
    const std::size_t cacheBytes = lastLevelCacheBytes();
    std::int64_t rows = 0;
    for (const Table& table : layout.tables) {
        m_kernels.push_back(updateKernels(layout.format.type, table.dim, set));
        m_tasks.push_back({.rows = m_problem.tables.memory().data() + table.offset,
                           .stride = static_cast<std::size_t>(table.stride),
                           .rowCount = table.rows,
                           .dim = table.dim,
                           .prefetch = prefetchFor(table, usesSecondLevel, cacheBytes),
                           .gradientStride = static_cast<std::size_t>(layout.totalDim)});
        rows += table.rows;
    }
    if (problem.optimizer == Optimizer::RowwiseAdagrad) {
        m_states = touchedPages(rows * sizeof(float), m_problem.tables.pageSize());
        float* states = floatsOf(m_states);
        for (UpdateTask& task : m_tasks)
            task.states = std::exchange(states, states + task.rowCount);
    }
    for (Workspace& workspace : m_workspaces)
        workspace.sums = touchedPages(mostScatteredValues * sizeof(float), m_problem.tables.pageSize());
    m_shares.reserve(m_tasks.size() + 2 * m_workspaces.size());
}

double TableUpdater::bytesPerThread(double lookups, int batchSize, int dim)
{
    constexpr double twoHugePages = 4 << 20;
    return static_cast<double>(RowGrouper::bytesNeeded(static_cast<std::size_t>(lookups))) +
           4.0 * batchSize * paddedGradientWidth(dim) + twoHugePages;
}

void TableUpdater::reserve(const Batch& batch)
{
    std::size_t lookups = 0;
    std::size_t packedBytes = 0;
    for (std::size_t table = 0; table < m_tasks.size(); ++table) {
        lookups = std::max(lookups, batch.indicesOf(table).size());
        packedBytes =
            std::max(packedBytes, sizeof(float) * batch.size * paddedGradientWidth(m_tasks[table].dim));
    }
    for (Workspace& workspace : m_workspaces) {
        workspace.grouper.reserve(lookups);
        if (workspace.packedGradient.size() < packedBytes)
            workspace.packedGradient = touchedPages(packedBytes, m_problem.tables.pageSize());
    }
}

void TableUpdater::update(const Batch& batch, const float* gradient)
{
    planShares(batch);
    m_team.run([&](int member) {
        // A thread helps with the others' shares once its own are taken.
        for (std::size_t step = 0; step < m_workspaces.size(); ++step) {
            Workspace& owner = m_workspaces[(member + step) % m_workspaces.size()];
            for (std::size_t share = owner.nextShare++; share < owner.endShare; share = owner.nextShare++)
                updateShare(m_shares[share], batch, gradient, m_workspaces[member]);
        }
    });
}

std::span<const float> TableUpdater::states(std::size_t table) const
{
    const UpdateTask& task = m_tasks[table];
    return {task.states, static_cast<std::size_t>(task.states != nullptr ? task.rowCount : 0)};
}

void TableUpdater::planShares(const Batch& batch)
{
    m_shares.clear();
    std::int64_t total = 0;
    // The last table comes first, as its rows are the most likely to be in the caches still.
    for (std::size_t table = m_tasks.size(); table-- > 0;) {
        const std::int64_t lookups = std::ssize(batch.indicesOf(table));
        const std::int64_t cost =
            (lookups + 2 * std::min(lookups, m_tasks[table].rowCount)) * (m_tasks[table].dim + 16);
        if (cost > 0)
            m_shares.push_back({cost, table});
        total += cost;
    }
    if (m_team.size() > 1)
        dealShares(total);
    std::size_t share = 0;
    for (std::size_t thread = 0; thread < m_workspaces.size(); ++thread) {
        m_workspaces[thread].nextShare.store(share, std::memory_order_relaxed);
        while (share < m_shares.size() && m_shares[share].thread == thread)
            ++share;
        m_workspaces[thread].endShare = share;
    }
}

/// Splits by rows each table that is over half a thread's work. A thread gets neighbouring tables, as in the
/// forward pass, and starts with the costliest.
void TableUpdater::dealShares(std::int64_t totalCost)
{
    const std::int64_t threads = m_team.size();
    for (std::size_t index = m_shares.size(); index-- > 0;) {
        Share share = m_shares[index];
        share.part.count =
            static_cast<int>(std::min(threads, (2 * threads * share.cost + totalCost - 1) / totalCost));
        share.cost /= share.part.count;
        m_shares[index] = share;
        while (++share.part.index < share.part.count)
            m_shares.push_back(share);
    }
    for (Share& share : m_shares)
        share.thread = (share.table * share.part.count + share.part.index) * threads /
                       (m_tasks.size() * share.part.count);
    std::ranges::sort(m_shares, [](const Share& one, const Share& other) {
        return std::tie(one.thread, other.cost, other.table) < std::tie(other.thread, one.cost, one.table);
    });
}

void TableUpdater::updateShare(const Share& share, const Batch& batch, const float* gradient,
                               Workspace& workspace) const
{
    UpdateTask task = m_tasks[share.table];
    task.bags = {batch.indices.data(), m_problem.weighted ? batch.weights.data() : nullptr,
                 batch.offsetsOf(share.table), batch.bagsOf(share.table), m_problem.pooling == Pooling::Mean};
    task.gradient = gradient + m_problem.layout().tables[share.table].firstColumn;
    task.packedGradient = floatsOf(workspace.packedGradient);
    task.sums = floatsOf(workspace.sums);

    const UpdateKernels& kernels = m_kernels[share.table];
    if (share.part.count == 1 && task.rowCount / 2 <= task.bags.lookups() &&
        task.rowCount * paddedGradientWidth(task.dim) <= mostScatteredValues)
        kernels.scatter(task);
    else
        kernels.gather(task, workspace.grouper.group(task.bags, task.rowCount, share.part),
                       workspace.grouper.uses());
}

} // namespace tensorbench::embedding
