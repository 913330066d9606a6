// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/training/step_check.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

namespace tensorbench::embedding {
namespace {

constexpr double floatRounding = 0x1p-24;

struct GradientTerm {
    const float* values = nullptr;
    double weight = 0;
};

/// The terms of each row's gradient.
using RowTerms = std::map<std::int32_t, std::vector<GradientTerm>>;

RowTerms gradientTerms(const Problem& problem, const Batch& batch, std::size_t table, const float* gradient)
{
    RowTerms terms;
    const std::int32_t* offsets = batch.offsetsOf(table);
    for (int bag = 0; bag < batch.size; ++bag) {
        const float* values =
            gradient + std::int64_t{bag} * problem.outputWidth() + problem.layout().tables[table].firstColumn;
        const double divisor = problem.pooling == Pooling::Mean ? offsets[bag + 1] - offsets[bag] : 1;
        for (std::int32_t position = offsets[bag]; position < offsets[bag + 1]; ++position)
            terms[batch.indices[position]].push_back(
                {values, (problem.weighted ? batch.weights[position] : 1) / divisor});
    }
    return terms;
}

RowLists distinctRows(const Batch& batch, std::size_t tableCount)
{
    RowLists lists(tableCount);
    for (std::size_t table = 0; table < tableCount; ++table) {
        std::vector<std::int32_t>& rows = lists[table];
        rows.assign(batch.indicesOf(table).begin(), batch.indicesOf(table).end());
        std::ranges::sort(rows);
        rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
    }
    return lists;
}

/// An exact value, and the most that rounding in fp32 can add to it.
struct Bounded {
    double value = 0;
    double slack = 0;
};

/// Checks the rows one at a time, in the order in which they were read.
class UpdateChecker {
public:
    UpdateChecker(const TrainingProblem& problem, Arithmetic arithmetic, RowValues before, RowValues after)
        : m_optimizer(problem.optimizer),
          m_storesHalves(problem.lookup.layout().format.type == WeightType::Fp16),
          m_roundsChanges(m_storesHalves && arithmetic == Arithmetic::Half),
          m_before(std::move(before)),
          m_after(std::move(after))
    {
    }

    void checkRow(const std::vector<GradientTerm>& terms, int dim)
    {
        m_sums.assign(dim, {});
        const double perTerm = static_cast<double>(terms.size() + 3) * floatRounding;
        for (const GradientTerm& term : terms) {
            for (int column = 0; column < dim; ++column) {
                m_sums[column].value += term.weight * term.values[column];
                m_sums[column].slack += perTerm * std::abs(term.weight * term.values[column]);
            }
        }

        const Bounded rate = m_optimizer == Optimizer::Sgd ? Bounded{learningRate, 0} : checkState();
        for (const Bounded& sum : m_sums) {
            const double change = rate.value * sum.value;
            const double expected = m_before.values[m_position] - change;
            double slack = (rate.value + rate.slack) * sum.slack + rate.slack * std::abs(sum.value) +
                           6 * floatRounding * std::abs(change) + floatRounding * std::abs(expected);
            if (m_roundsChanges)
                slack += halfRounding(std::abs(change) + slack);
            if (m_storesHalves)
                slack += halfRounding(std::abs(expected) + slack);
            const double error = compare(m_after.values[m_position++], {expected, slack});
            m_agreement.maxAbsError = std::max(m_agreement.maxAbsError, error);
        }
    }

    Agreement agreement() const { return m_agreement; }

private:
    static double halfRounding(double magnitude) { return std::max(magnitude * 0x1p-11, 0x1p-25); }

    double compare(float actual, Bounded expected)
    {
        const double error = std::isnan(actual) ? HUGE_VAL : std::abs(actual - expected.value);
        if (error > expected.slack)
            m_agreement.withinRounding = false;
        return error;
    }

    /// Checks Adagrad's state, and returns the row's learning rate.
    Bounded checkState()
    {
        const auto dim = static_cast<double>(m_sums.size());
        Bounded state{m_before.states[m_row], 0};
        for (const Bounded& sum : m_sums) {
            state.value += sum.value * sum.value / dim;
            state.slack += (2 * std::abs(sum.value) + sum.slack) * sum.slack / dim;
        }
        state.slack += (dim + 4) * floatRounding * state.value + std::numeric_limits<float>::min();
        compare(m_after.states[m_row++], state);
        const auto rateAt = [](double value) { return learningRate / (std::sqrt(value) + adagradEpsilon); };
        return {rateAt(state.value), rateAt(std::max(0.0, state.value - state.slack)) - rateAt(state.value)};
    }

    Optimizer m_optimizer;
    bool m_storesHalves;
    bool m_roundsChanges;
    RowValues m_before;
    RowValues m_after;
    std::size_t m_position = 0;
    std::size_t m_row = 0;
    std::vector<Bounded> m_sums;
    Agreement m_agreement;
};

} // namespace

Agreement checkStep(Trainer& trainer, const TrainingProblem& problem, const Batch& batch,
                    const std::vector<float>& gradient, Arithmetic arithmetic, const Heartbeat& heartbeat)
{
    const std::vector<Table>& tables = problem.lookup.layout().tables;
    const RowLists rows = distinctRows(batch, tables.size());
    RowValues before = trainer.read(rows);
    trainer.train({&batch, 1}, gradient);
    UpdateChecker checker(problem, arithmetic, std::move(before), trainer.read(rows));
    for (std::size_t table = 0; table < tables.size(); ++table) {
        heartbeat();
        for (const auto& [row, terms] : gradientTerms(problem.lookup, batch, table, gradient.data()))
            checker.checkRow(terms, tables[table].dim);
    }
    return checker.agreement();
}

} // namespace tensorbench::embedding
