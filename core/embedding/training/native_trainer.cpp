// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/training/native_trainer.h"

#include "core/base/stopwatch.h"
#include "core/embedding/kernels/native_lookup.h"
#include "core/embedding/tables/quantisation.h"

#include <algorithm>

namespace tensorbench::embedding {

NativeTrainer::NativeTrainer(const TrainingProblem& problem, ThreadTeam& team, InstructionSet set,
                             Heartbeat heartbeat)
    : m_tables(problem.lookup.tables),
      m_team(team),
      // No row bypasses the caches, because the update reads it again.
      m_lookup(nativeLookup(problem.lookup, team, set,
                            {.usesSecondLevel = suitsSecondLevel(m_tables.layout(), set)})),
      m_updater(problem, team, set),
      m_heartbeat(std::move(heartbeat))
{
}

std::vector<float> NativeTrainer::lookUp(const Batch& batch)
{
    m_lookup->load({&batch, 1});
    m_lookup->run(0);
    return m_lookup->output();
}

std::vector<StepSeconds> NativeTrainer::train(std::span<const Batch> batches, std::vector<float> gradient)
{
    const auto pin = m_team.pinAs(0);
    m_lookup->load(batches);
    for (const Batch& batch : batches)
        m_updater.reserve(batch);
    std::vector<StepSeconds> steps(batches.size());
    for (std::size_t step = 0; step < batches.size(); ++step) {
        m_heartbeat();
        Stopwatch clock;
        m_lookup->run(step);
        steps[step].forward = clock.seconds();
        clock.restart();
        m_updater.update(batches[step], gradient.data());
        steps[step].backward = clock.seconds();
        std::ranges::transform(gradient, gradient.begin(), std::negate());
    }
    return steps;
}

RowValues NativeTrainer::read(const RowLists& rows)
{
    RowValues read;
    const Layout& layout = m_tables.layout();
    for (std::size_t index = 0; index < rows.size(); ++index) {
        const Table& table = layout.tables[index];
        for (const std::int32_t row : rows[index]) {
            read.values.resize(read.values.size() + table.dim);
            decodeRow(m_tables.row(table, row), layout.format, std::span(read.values).last(table.dim));
            if (!states(index).empty())
                read.states.push_back(states(index)[row]);
        }
    }
    return read;
}

} // namespace tensorbench::embedding
