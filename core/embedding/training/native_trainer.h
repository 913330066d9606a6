// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/training/table_updater.h"

namespace tensorbench::embedding {

/// Our lookup and our update. It changes the problem's tables.
class NativeTrainer : public Trainer {
public:
    NativeTrainer(const TrainingProblem& problem, ThreadTeam& team, InstructionSet set, Heartbeat heartbeat);

    std::vector<float> lookUp(const Batch& batch) override;
    std::vector<StepSeconds> train(std::span<const Batch> batches, std::vector<float> gradient) override;
    RowValues read(const RowLists& rows) override;

    std::span<const float> states(std::size_t table) const { return m_updater.states(table); }

private:
    const Tables& m_tables;
    const ThreadTeam& m_team;
    std::unique_ptr<Lookup> m_lookup;
    TableUpdater m_updater;
    Heartbeat m_heartbeat;
};

} // namespace tensorbench::embedding
