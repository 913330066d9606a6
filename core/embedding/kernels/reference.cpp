// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/kernels/reference.h"

#include "core/embedding/tables/quantisation.h"

#include <algorithm>
#include <cmath>

namespace tensorbench::embedding {
namespace {

class OutputChecker {
public:
    OutputChecker(const Problem& problem, const Batch& batch, Arithmetic arithmetic)
        : m_problem(problem), m_batch(batch), m_arithmetic(arithmetic)
    {
    }

    void checkBag(const Table& table, std::int32_t begin, std::int32_t end, const float* actual)
    {
        m_row.resize(table.dim);
        m_sums.assign(table.dim, 0);
        double magnitude = 0;
        for (std::int32_t position = begin; position < end; ++position) {
            decodeRow(m_problem.tables.row(table, m_batch.indices[position]), m_problem.layout().format,
                      m_row);
            double weight = m_problem.weighted ? m_batch.weights[position] : 1;
            if (m_problem.pooling == Pooling::Mean)
                weight /= end - begin;
            double largest = 0;
            for (int column = 0; column < table.dim; ++column) {
                m_sums[column] += weight * m_row[column];
                largest = std::max(largest, std::abs(weight * m_row[column]));
            }
            magnitude += largest;
        }

        // The bound on a sum in fp32, in any order. A scaled code reaches twice the row's largest value.
        const double fourRoundings = m_problem.layout().format.type == WeightType::Bf16 ? 0x1p-6 : 0x1p-9;
        const double perTerm = m_arithmetic == Arithmetic::Half ? fourRoundings : 0;
        const double summing = (3 * (end - begin + 3) * 0x1p-24 + perTerm) * magnitude;
        const double quantising = int8Rounding(summing);
        for (int column = 0; column < table.dim; ++column) {
            const double error =
                std::isnan(actual[column]) ? HUGE_VAL : std::abs(actual[column] - m_sums[column]);
            m_agreement.maxAbsError = std::max(m_agreement.maxAbsError, error);
            if (error > summing + quantising + outputRounding(std::abs(m_sums[column]) + summing))
                m_agreement.withinRounding = false;
        }
    }

    Agreement agreement() const { return m_agreement; }

private:
    /// Half a step between the codes of this bag, and the fp32 rounding of its scale, bias and codes.
    double int8Rounding(double summing) const
    {
        if (m_problem.outputType != OutputType::Int8 || m_problem.copiesRows())
            return 0;
        const auto [lowest, highest] = std::ranges::minmax(m_sums);
        return (highest - lowest + 2 * summing) * (0.5 / 255 + 0x1p-21);
    }

    double outputRounding(double value) const
    {
        if (m_problem.outputType == OutputType::Fp16)
            return std::max(value * 0x1p-11, 0x1p-25);
        return value * (m_problem.outputType == OutputType::Bf16 ? 0x1p-8 : 0x1p-24);
    }

    const Problem& m_problem;
    const Batch& m_batch;
    Arithmetic m_arithmetic;
    std::vector<float> m_row;
    std::vector<double> m_sums;
    Agreement m_agreement;
};

} // namespace

Agreement checkOutput(const Problem& problem, const Batch& batch, std::span<const float> output,
                      Arithmetic arithmetic, const Heartbeat& heartbeat)
{
    if (std::ssize(output) != problem.outputValues(batch))
        return {HUGE_VAL, false};
    OutputChecker checker(problem, batch, arithmetic);
    const std::int64_t width = problem.outputWidth();
    for (std::size_t index = 0; index < problem.layout().tables.size(); ++index) {
        heartbeat();
        const Table& table = problem.layout().tables[index];
        const std::int32_t* offsets = batch.offsetsOf(index);
        if (problem.pooling == Pooling::None) {
            for (std::int32_t position = offsets[0]; position < offsets[batch.size]; ++position)
                checker.checkBag(table, position, position + 1, &output[position * width]);
        } else {
            for (int bag = 0; bag < batch.bagsOf(index); ++bag)
                checker.checkBag(table, offsets[bag], offsets[bag + 1],
                                 &output[bag * width + table.firstColumn]);
        }
    }
    return checker.agreement();
}

} // namespace tensorbench::embedding
