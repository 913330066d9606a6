// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/kernels/reference.h"
#include "core/embedding/names.h"
#include "core/embedding/tables/quantisation.h"

#include <fmt/format.h>

namespace tensorbench::embedding {

/// Everything about a lookup drawn from one seed: odd widths, uneven and empty bags, a batch size for
/// each table, batches without lookups, and the tables' last rows.
class RandomProblem {
public:
    RandomProblem(std::uint64_t seed, int rowAlignment)
        : m_random(seed),
          m_pooling(static_cast<Pooling>(m_random.below(3))),
          m_tables(drawLayout(rowAlignment), PageSize::Small, seed, [] {}),
          problem{m_tables, m_pooling, drawOutputType(rowAlignment),
                  m_pooling != Pooling::None && m_random.below(2) == 0},
          batch(drawBatch()),
          description(
              fmt::format("seed {}: {}, {}", seed, nameOf(m_tables.layout().format.type), nameOf(m_pooling)))
    {
    }

    Agreement check(Lookup& lookup, Arithmetic arithmetic = Arithmetic::Float) const
    {
        lookup.load(std::span(&batch, 1));
        lookup.run(0);
        return checkOutput(problem, batch, lookup.output(), arithmetic, [] {});
    }

private:
    Layout drawLayout(int rowAlignment)
    {
        const auto type = static_cast<WeightType>(m_random.below(weightTypeNames.size()));
        const int multiple = std::max(1, 8 / bitsOf(type));
        Shapes shapes(1 + m_random.below(4));
        for (Shape& shape : shapes) {
            const std::array widest{9, 40, 140, 700};
            const auto dim =
                static_cast<int>(m_random.below(widest.at(m_random.below(4))) / multiple + 1) * multiple;
            shape = {1 + m_random.below(m_random.below(2) == 0 ? 5 : 600),
                     m_pooling == Pooling::None && shapes[0].dim > 0 ? shapes[0].dim : dim};
        }
        const auto exponentBits = static_cast<int>(2 + m_random.below(4));
        return {shapes, {type, {exponentBits, (1 << exponentBits) / 2 - 1}}, rowAlignment};
    }

    /// A GPU has no int8 output, and unpooled it needs int8 tables.
    OutputType drawOutputType(int rowAlignment)
    {
        const bool hasInt8 =
            rowAlignment != gpuRowAlignment &&
            (m_pooling != Pooling::None || m_tables.layout().format.type == WeightType::Int8);
        return static_cast<OutputType>(m_random.below(hasInt8 ? 4 : 3));
    }

    Batch drawBatch()
    {
        Batch drawn{.size = static_cast<int>(1 + m_random.below(12))};
        const std::vector<Table>& tables = m_tables.layout().tables;
        if (m_random.below(4) == 0) {
            for (std::size_t index = 0; index < tables.size(); ++index)
                drawn.bagCounts.push_back(static_cast<int>(m_random.below(drawn.size + 1)));
            drawn.bagCounts[m_random.below(std::ssize(tables))] = drawn.size;
        }
        const bool hasLookups = m_random.below(25) > 0;
        for (std::size_t index = 0; index < tables.size(); ++index) {
            const Table& table = tables[index];
            const std::int64_t longest = m_random.below(3) == 0 ? 70 : 4;
            const bool isOneHot = m_random.below(6) == 0;
            const auto drawSize = [&] { return isOneHot ? 1 : m_random.below(longest); };
            for (int bag = 0; bag < drawn.size; ++bag) {
                const bool mayFill = hasLookups && bag < drawn.bagsOf(index);
                for (std::int64_t left = mayFill ? drawSize() : 0; left > 0; --left)
                    drawn.indices.push_back(
                        static_cast<std::int32_t>(std::min(table.rows - 1, m_random.below(table.rows + 3))));
                drawn.offsets.push_back(static_cast<std::int32_t>(drawn.indices.size()));
            }
        }
        drawn.indices.shrink_to_fit();
        drawn.weights.resize(problem.weighted ? drawn.indices.size() : 0);
        drawNormalValues(m_random, drawn.weights);
        return drawn;
    }

    Random m_random;
    Pooling m_pooling;
    Tables m_tables;

public:
    Problem problem;
    Batch batch;
    std::string description;
};

} // namespace tensorbench::embedding
