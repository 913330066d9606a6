// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/requests/requests.h"

#include "core/embedding/random.h"
#include "core/embedding/tables/quantisation.h"

#include <boost/random/discrete_distribution.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tensorbench::embedding {
namespace {

/// Samples ranks, from 0, of a Zipf distribution. Low ranks come from an alias table, and the tail from
/// inverting its integral.
class ZipfRanks {
public:
    explicit ZipfRanks(double alpha) : m_alpha(alpha), m_beyondEnd(std::pow(tailEnd / tailStart, 1 - alpha))
    {
        std::vector<double> masses;
        for (int rank = 1; rank <= headRanks; ++rank)
            masses.push_back(std::pow(rank, -alpha));
        masses.push_back(std::pow(tailStart, 1 - alpha) * (1 - m_beyondEnd) / (alpha - 1));
        m_head = boost::random::discrete_distribution<int>(masses);
    }

    std::int32_t draw(Random& random, std::int64_t rows) const
    {
        std::int64_t rank = m_head(random);
        if (rank == headRanks) {
            const double far =
                tailStart * std::pow(std::lerp(m_beyondEnd, 1.0, random.fraction()), -1 / (m_alpha - 1));
            rank = far < 0x1p50 ? std::llround(far) - 1 : random.below(rows);
        }
        return static_cast<std::int32_t>(rank < rows ? rank : rank % rows);
    }

private:
    static constexpr int headRanks = 1024;
    static constexpr double tailStart = headRanks + 0.5;
    /// The largest rank that NumPy, and so FBGEMM, can draw. It matters for exponents near 1.
    static constexpr double tailEnd = 0x1p63;

    double m_alpha;
    double m_beyondEnd;
    boost::random::discrete_distribution<int> m_head;
};

/// A permutation of rows that is computed, not stored. It spreads the popular ranks over the table, the same
/// way in every batch.
class Scatter {
public:
    Scatter(std::int64_t rows, Random& random)
        : m_rows(rows),
          m_factor(std::llround(static_cast<double>(rows) * 0.618034)),
          m_shift(random.below(rows))
    {
        while (std::gcd(m_factor, rows) != 1)
            ++m_factor;
    }

    std::int32_t operator()(std::int32_t rank) const
    {
        return static_cast<std::int32_t>((rank * m_factor + m_shift) % m_rows);
    }

private:
    std::int64_t m_rows;
    std::int64_t m_factor;
    std::int64_t m_shift;
};

class RequestGenerator {
public:
    RequestGenerator(Shapes shapes, int batchSize, Distribution distribution, std::uint64_t seed)
        : m_shapes(std::move(shapes)), m_batchSize(batchSize), m_distribution(distribution), m_random(~seed)
    {
        if (distribution.alpha > 1)
            m_zipf.emplace(distribution.alpha);
        for (const Shape& shape : m_shapes) {
            m_scatters.emplace_back(shape.rows, m_random);
            m_mostLookups += static_cast<std::size_t>(std::ceil(batchSize * *shape.bagSize)) + 1;
        }
    }

    Batch operator()()
    {
        Batch batch{.size = m_batchSize};
        batch.indices.reserve(m_mostLookups);
        batch.offsets.reserve(m_shapes.size() * m_batchSize + 1);
        for (std::size_t table = 0; table < m_shapes.size(); ++table) {
            drawBagSizes(*m_shapes[table].bagSize, batch.offsets);
            batch.indices.resize(batch.offsets.back());
            const std::int32_t* const offsets = batch.offsetsOf(table);
            const std::span indices(batch.indices);
            for (int bag = 0; bag < m_batchSize; ++bag)
                drawBag(table, indices.subspan(offsets[bag], offsets[bag + 1] - offsets[bag]));
            if (m_previous.size > 0)
                reusePrevious(indices.subspan(offsets[0]), m_previous.indicesOf(table));
        }
        if (m_distribution.reuse > 0)
            m_previous = batch;
        if (m_distribution.weighted) {
            batch.weights.resize(batch.indices.size());
            drawNormalValues(m_random, batch.weights);
        }
        ++m_batchesDrawn;
        return batch;
    }

private:
    /// Appends a table's offsets. For a mean of 37.6, a random 60% of the bags hold 38 and the others 37.
    /// What rounding leaves over passes to the next batch, so that the mean is exact.
    void drawBagSizes(double mean, std::vector<std::int32_t>& offsets)
    {
        const auto shorter = static_cast<std::int32_t>(mean);
        const auto longerBagsIn = [&](std::int64_t batches) {
            return std::llround((mean - shorter) * static_cast<double>(batches * m_batchSize));
        };
        std::int64_t wanted = longerBagsIn(m_batchesDrawn + 1) - longerBagsIn(m_batchesDrawn);
        for (int bag = 0; bag < m_batchSize; ++bag) {
            const int extra = wanted > 0 && m_random.below(m_batchSize - bag) < wanted ? 1 : 0;
            wanted -= extra;
            offsets.push_back(offsets.back() + shorter + extra);
        }
    }

    void drawBag(std::size_t table, std::span<std::int32_t> bag)
    {
        const std::int64_t rows = m_shapes[table].rows;
        if (m_zipf && rows > 2 * std::ssize(bag)) {
            drawDistinctRanks(rows, bag.size());
            std::ranges::transform(m_ranks, bag.begin(), m_scatters[table]);
        } else {
            std::ranges::generate(bag, [&] { return static_cast<std::int32_t>(m_random.below(rows)); });
            std::ranges::sort(bag);
        }
    }

    /// Draws without repeats. A steep distribution would keep drawing the same ranks, so after a limited
    /// number of tries the bag is filled with the most popular unused ranks.
    void drawDistinctRanks(std::int64_t rows, std::size_t count)
    {
        m_ranks.clear();
        std::int32_t nextPopular = 0;
        for (std::size_t draws = 0; m_ranks.size() < count; ++draws) {
            const std::int32_t rank = draws < 10 * count ? m_zipf->draw(m_random, rows) : nextPopular++;
            const auto place = std::ranges::lower_bound(m_ranks, rank);
            if (place == m_ranks.end() || *place != rank)
                m_ranks.insert(place, rank);
        }
    }

    void reusePrevious(std::span<std::int32_t> indices, std::span<const std::int32_t> previous)
    {
        const std::int64_t shared = std::min(std::ssize(indices), std::ssize(previous));
        auto wanted = static_cast<std::int64_t>(static_cast<double>(indices.size()) * m_distribution.reuse);
        for (std::int64_t position = 0; position < shared; ++position) {
            if (m_random.below(shared - position) < wanted) {
                indices[position] = previous[position];
                --wanted;
            }
        }
    }

    Shapes m_shapes;
    int m_batchSize;
    Distribution m_distribution;
    Random m_random;
    std::size_t m_mostLookups = 0;
    std::int64_t m_batchesDrawn = 0;
    std::optional<ZipfRanks> m_zipf;
    std::vector<Scatter> m_scatters;
    std::vector<std::int32_t> m_ranks;
    Batch m_previous;
};

} // namespace

RequestSource randomRequests(const Shapes& shapes, int batchSize, Distribution distribution,
                             std::uint64_t seed)
{
    return RequestGenerator(shapes, batchSize, distribution, seed);
}

} // namespace tensorbench::embedding
