// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/contraction/search/label_bits.h"

#include <cmath>

namespace tensorbench::contraction {
namespace {

constexpr std::size_t mostSizeGroups = 24;

/// Groups labels of equal size. A group takes at least two words, so when there are very many distinct sizes
/// they are rounded up into fewer groups.
std::map<double, Labels> groupByWidth(const std::vector<std::int64_t>& sizes, const Labels& labels)
{
    for (double grid = 0;; grid = grid == 0 ? 1.0 / 32 : grid * 1.5) {
        std::map<double, Labels> groups;
        for (const Label label : labels) {
            const double width = std::log2(static_cast<double>(sizes[label]));
            groups[grid == 0 ? width : std::ceil(width / grid) * grid].push_back(label);
        }
        if (groups.size() <= mostSizeGroups)
            return groups;
    }
}

} // namespace

LabelBits::LabelBits(const std::vector<std::int64_t>& sizes, const std::vector<Labels>& used, double exponent)
    : m_bits(sizes.size(), -1)
{
    Labels distinct;
    for (const Labels& labels : used) {
        for (const Label label : labels) {
            if (m_bits[label] < 0 && sizes[label] > 1) {
                m_bits[label] = 0;
                distinct.push_back(label);
            }
        }
    }
    for (const auto& [width, labels] : groupByWidth(sizes, distinct)) {
        const double size = std::exp2(width * exponent);
        int bit = 64 * wordCount();
        Group group{.powers = {1}};
        for (const Label label : labels) {
            m_bits[label] = bit++;
            group.powers.push_back(group.powers.back() * size);
        }
        group.endWord = (bit + 127) / 128 * 2;
        m_wordSizes.resize(group.endWord, size);
        m_wordWidths.resize(group.endWord, width * exponent);
        m_groups.push_back(std::move(group));
    }
}

void LabelBits::insert(const Labels& labels, Word* set) const
{
    for (const Label label : labels) {
        if (const int bit = m_bits[label]; bit >= 0)
            set[bit / 64] |= Word{1} << (bit % 64);
    }
}

} // namespace tensorbench::contraction
