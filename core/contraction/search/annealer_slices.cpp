// SPDX-License-Identifier: GPL-3.0-or-later
// The annealer's moves that change which labels are sliced.
#include "core/contraction/search/annealer.h"

#include <algorithm>

namespace tensorbench::contraction {
namespace {

/// Steps below this share of the cost are taken to be repeated by every slice.
constexpr double negligibleShare = 2e-5;
constexpr double costlyShare = 1e-4;
constexpr double shareOfPureAdditions = 0.15;

bool hasBit(const LabelBits::Word* set, int bit)
{
    return bit >= 0 && (set[bit / 64] >> (bit % 64) & 1) != 0;
}

template <typename Visit>
void forEachBit(const LabelBits::Word* first, const LabelBits::Word* second, int wordCount,
                const Visit& visit)
{
    for (int word = 0; word < wordCount; ++word) {
        for (LabelBits::Word rest = first[word] | second[word]; rest != 0; rest &= rest - 1)
            visit(64 * word + std::countr_zero(rest));
    }
}

} // namespace

void Annealer::startSlicing(const Labels& sliced)
{
    m_wholeLabels = m_labels;
    m_involved.resize(64 * static_cast<std::size_t>(m_wordCount));
    m_relief.resize(m_involved.size());
    for (const Label label : sliced) {
        if (m_bits.bitOf(label) >= 0)
            setSliced(m_bits.bitOf(label), true);
    }
}

Labels Annealer::bestSliced() const
{
    Labels labels;
    for (const int bit : m_bestEnds.empty() ? m_slicedBits : m_bestSlicedBits)
        labels.push_back(m_bits.labelOf(bit));
    return labels;
}

TENSORBENCH_POPCOUNT_LOOP void Annealer::setSliced(int bit, bool isSliced)
{
    if (isSliced)
        m_slicedBits.push_back(bit);
    else
        std::erase(m_slicedBits, bit);
    for (int end = 0; end < std::ssize(m_ends); end += 2) {
        if (hasBit(wholeLabelsAt(end), bit))
            labelsAt(end)[bit / 64] ^= Word{1} << (bit % 64);
    }
    for (int end = 0; end < std::ssize(m_ends); end += 2) {
        if (!hasBit(wholeLabelsAt(end), bit))
            continue;
        m_sizes[end / 2] = junctionCost(end, end);
        for (const int side : {end, end + 1}) {
            if (const auto [first, second] = m_ends[side].siblings; first >= 0)
                join(side, first, second, junctionCost(first, second));
        }
    }
}

/// One sliced label is restored, and all choices to replace it compete: any label, that one, or none.
TENSORBENCH_POPCOUNT_LOOP void Annealer::reslice(double temperature, double penalty, Random& random)
{
    const bool restores = !m_slicedBits.empty() && random.uniform() > shareOfPureAdditions;
    const int restored = restores ? m_slicedBits[random.below(m_slicedBits.size())] : -1;
    const double restoredSize = restores ? m_bits.sizeOfBit(restored) : 1;
    const double costBefore = costOfSlice();
    const double negligible = negligibleShare * costBefore;
    std::ranges::fill(m_involved, 0);
    std::ranges::fill(m_relief, 0);
    m_costlyEnds.clear();

    double total = costBefore;
    const auto addCost = [&](double cost, int end, int otherEnd) {
        if (hasBit(wholeLabelsAt(end), restored) || hasBit(wholeLabelsAt(otherEnd), restored)) {
            total += cost * (restoredSize - 1);
            m_involved[restored] += cost *= restoredSize;
        }
        if (cost > negligible)
            forEachBit(labelsAt(end), labelsAt(otherEnd), m_wordCount,
                       [&](int bit) { m_involved[bit] += cost; });
    };
    for (int end = 0; end < std::ssize(m_ends); ++end) {
        const auto& [siblings, cost] = m_ends[end];
        if (cost > negligible && end < siblings[0] && end < siblings[1])
            addCost(cost, siblings[0], siblings[1]);
    }
    for (int end = 2 * m_inputs; end < std::ssize(m_ends); end += 2) {
        const double size = m_sizes[end / 2];
        if (m_elementCost * size > negligible)
            addCost(m_elementCost * size, end, end);
        if (end + 2 < std::ssize(m_ends) &&
            m_ends[end].cost + m_ends[end + 1].cost > costlyShare * costBefore)
            m_costlyEnds.push_back(end);
        if (size * restoredSize <= m_maxSize)
            continue;
        const bool grows = hasBit(wholeLabelsAt(end), restored);
        const double excess = excessOf(grows ? size * restoredSize : size);
        const auto relieve = [&](int bit) { m_relief[bit] += std::min(excess, m_bits.widthOfBit(bit)); };
        if (excess > 0)
            forEachBit(labelsAt(end), labelsAt(end), m_wordCount, relieve);
        if (grows)
            relieve(restored);
    }

    int chosen = -1;
    double lowest = -temperature * random.gumbel();
    for (int bit = 0; bit < std::ssize(m_relief); ++bit) {
        if (m_relief[bit] == 0)
            continue;
        const double repeated = std::max(0.0, 1 - m_involved[bit] / total) * (m_bits.sizeOfBit(bit) - 1);
        const double energy = std::log1p(repeated) - penalty * m_relief[bit];
        if (energy > lowest + 10 * temperature)
            continue;
        if (const double drawn = energy - temperature * random.gumbel(); drawn < lowest) {
            lowest = drawn;
            chosen = bit;
        }
    }
    if (chosen != restored && restores)
        setSliced(restored, false);
    if (chosen != restored && chosen >= 0)
        setSliced(chosen, true);
    m_costOfExcess = penalty * (chosen == restored ? costBefore : costOfSlice());
}

} // namespace tensorbench::contraction
