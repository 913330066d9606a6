// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/training/trainer.h"
#include "core/embedding/training/update_kernel.h"

#include <atomic>

namespace tensorbench::embedding {

/// The backward pass, fused with the optimizer. Each row is updated by one thread, which sums its gradients
/// in the order of the request, so the result does not depend on the number of threads.
class TableUpdater {
public:
    TableUpdater(const TrainingProblem& problem, ThreadTeam& team, InstructionSet set);

    /// The working memory of one thread, for the longest request to a table and the widest table.
    static double bytesPerThread(double lookups, int batchSize, int dim);

    /// Makes room for the batch, so that update() allocates nothing.
    void reserve(const Batch& batch);
    /// The batch's indices must have passed the forward pass, which checks them.
    void update(const Batch& batch, const float* gradient);
    /// The optimizer's state for each row of a table. Empty for SGD.
    std::span<const float> states(std::size_t table) const;

private:
    struct Share {
        std::int64_t cost = 0;
        std::size_t table = 0;
        RowPart part{};
        std::size_t thread = 0; ///< The one that most likely read these rows in the forward pass.
    };
    struct alignas(cacheLineBytes) Workspace {
        RowGrouper grouper;
        Pages packedGradient;
        Pages sums;
        /// The thread's shares that nobody has taken yet.
        alignas(cacheLineBytes) std::atomic<std::size_t> nextShare = 0;
        std::size_t endShare = 0;
    };

    void planShares(const Batch& batch);
    void dealShares(std::int64_t totalCost);
    void updateShare(const Share& share, const Batch& batch, const float* gradient,
                     Workspace& workspace) const;

    Problem m_problem;
    ThreadTeam& m_team;
    Pages m_states;
    std::vector<UpdateTask> m_tasks;
    std::vector<UpdateKernels> m_kernels;
    std::vector<Workspace> m_workspaces;
    std::vector<Share> m_shares;
};

} // namespace tensorbench::embedding
