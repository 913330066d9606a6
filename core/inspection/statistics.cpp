// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/inspection/statistics.h"

#include "core/formats/bytes.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tensorbench::inspection {

namespace {

// Compilers do not vectorise floating-point sums by themselves, as that changes their order.
using Pair = double __attribute__((vector_size(16)));

/// The sums of one piece. The weighted sum multiplies each value by its 1-based position in the piece.
struct PieceSums {
    double sum = 0;
    double weightedSum = 0;
    double minimum = 0;
    double maximum = 0;
    std::int64_t zeroCount = 0;
};

PieceSums sumPiece(std::span<const double> values)
{
    Pair sum{};
    Pair weightedSum{};
    Pair weight{1, 2};
    Pair minimum{values.back(), values.back()};
    Pair maximum = minimum;
    decltype(sum == sum) zeros{};
    for (std::size_t i = 0; i + 4 <= values.size(); i += 4, weight += 4) {
        const auto first = loadUnaligned<Pair>(&values[i]);
        const auto second = loadUnaligned<Pair>(&values[i + 2]);
        sum += first + second;
        weightedSum += first * weight + second * (weight + 2);
        const Pair lower = first < second ? first : second;
        const Pair higher = first > second ? first : second;
        minimum = lower < minimum ? lower : minimum;
        maximum = higher > maximum ? higher : maximum;
        zeros -= (first == 0) + (second == 0); // A vector comparison gives -1 for true.
    }
    PieceSums sums{sum[0] + sum[1], weightedSum[0] + weightedSum[1], std::min(minimum[0], minimum[1]),
                   std::max(maximum[0], maximum[1]), zeros[0] + zeros[1]};
    for (std::size_t i = values.size() / 4 * 4; i < values.size(); ++i) {
        sums.sum += values[i];
        sums.weightedSum += values[i] * static_cast<double>(i + 1);
        sums.minimum = std::min(sums.minimum, values[i]);
        sums.maximum = std::max(sums.maximum, values[i]);
        sums.zeroCount += values[i] == 0 ? 1 : 0;
    }
    return sums;
}

double squaredDeviations(std::span<const double> values, double mean)
{
    Pair total{};
    for (std::size_t i = 0; i + 4 <= values.size(); i += 4) {
        const Pair first = loadUnaligned<Pair>(&values[i]) - mean;
        const Pair second = loadUnaligned<Pair>(&values[i + 2]) - mean;
        total += first * first + second * second;
    }
    for (const double value : values.last(values.size() % 4))
        total[0] += (value - mean) * (value - mean);
    return total[0] + total[1];
}

/// Merges a piece by Chan's parallel variance formula, which stays accurate when the mean is large.
void addFinite(Statistics& statistics, std::span<const double> values, const PieceSums& sums)
{
    const auto before = static_cast<double>(statistics.finiteCount);
    const auto added = static_cast<double>(values.size());
    const double mean = sums.sum / added;
    const double shift = mean - statistics.mean;
    statistics.mean += shift * (added / (before + added));
    statistics.squaredDeviations +=
        squaredDeviations(values, mean) + shift * (before * added / (before + added)) * shift;
    statistics.finiteCount += std::ssize(values);
    statistics.zeroCount += sums.zeroCount;
    statistics.minimum = std::min(statistics.minimum, sums.minimum);
    statistics.maximum = std::max(statistics.maximum, sums.maximum);
}

void addWithNonFinite(Statistics& statistics, const ValuePieces& pieces)
{
    std::vector<double> finite;
    finite.reserve(pieces.real().size());
    for (std::size_t i = 0; i < pieces.real().size(); ++i) {
        const double real = pieces.real()[i];
        const double imaginary = pieces.imaginary().empty() ? 0 : pieces.imaginary()[i];
        statistics.nanCount += std::isnan(real) || std::isnan(imaginary) ? 1 : 0;
        statistics.infinityCount += std::isinf(real) || std::isinf(imaginary) ? 1 : 0;
        if (std::isfinite(real))
            finite.push_back(real);
    }
    if (!finite.empty())
        addFinite(statistics, finite, sumPiece(finite));
}

} // namespace

double Statistics::standardDeviation() const
{
    return std::sqrt(squaredDeviations / static_cast<double>(finiteCount));
}

Statistics measure(const TensorView& tensor, const ScanProgress& progress)
{
    Statistics statistics;
    for (ValuePieces pieces(tensor, progress); pieces.next();) {
        const PieceSums sums = sumPiece(pieces.real());
        const double imaginarySum =
            std::accumulate(pieces.imaginary().begin(), pieces.imaginary().end(), 0.0);
        statistics.sum += sums.sum;
        statistics.imaginarySum += imaginarySum;
        statistics.weightedSum += sums.weightedSum;
        if (pieces.firstElement() > 0)
            statistics.weightedSum += sums.sum * static_cast<double>(pieces.firstElement());
        if (std::isfinite(sums.sum + imaginarySum))
            addFinite(statistics, pieces.real(), sums);
        else
            addWithNonFinite(statistics, pieces);
    }
    return statistics;
}

std::vector<HistogramBin> histogram(const TensorView& tensor, const Statistics& statistics,
                                    const ScanProgress& progress)
{
    constexpr double mostBins = 64;
    if (statistics.finiteCount == 0)
        return {};
    double start = statistics.minimum;
    double width = statistics.maximum / mostBins - statistics.minimum / mostBins; // The range may overflow.
    if (!(width > 0))
        return {{start, statistics.finiteCount}};
    std::vector<HistogramBin> bins(static_cast<std::size_t>(mostBins));
    if (!isFloating(partType(tensor.dtype)) && width < 1) {
        bins.resize(static_cast<std::size_t>(statistics.maximum - statistics.minimum) + 1);
        start -= 0.5;
        width = 1;
    }
    for (std::size_t i = 0; i < bins.size(); ++i)
        bins[i].centre = 2 * (start / 2 + (static_cast<double>(i) + 0.5) * (width / 2));

    const auto last = static_cast<double>(bins.size() - 1);
    for (ValuePieces pieces(tensor, progress); pieces.next();) {
        for (const double value : pieces.real()) {
            if (std::isfinite(value))
                ++bins[static_cast<std::size_t>(std::clamp((value / 2 - start / 2) / width * 2, 0.0, last))]
                      .count;
        }
    }
    return bins;
}

} // namespace tensorbench::inspection
