// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/network.h"

#include <algorithm>
#include <bit>

// The inner loops are mostly POPCNT, an instruction that baseline x86-64 lacks.
#if defined(__x86_64__)
#define TENSORBENCH_POPCOUNT_LOOP [[gnu::target("popcnt"), gnu::flatten]]
#else
#define TENSORBENCH_POPCOUNT_LOOP [[gnu::flatten]]
#endif

namespace tensorbench::contraction {

/// Stores label sets as bit sets. Labels of equal size share words, so a tensor's size takes a few popcounts.
class LabelBits {
public:
    using Word = std::uint64_t;

    /// Gives a bit to each label in `used`. Every size is raised to `exponent`.
    LabelBits(const std::vector<std::int64_t>& sizes, const std::vector<Labels>& used, double exponent);

    int wordCount() const { return m_groups.empty() ? 0 : m_groups.back().endWord; }
    void insert(const Labels& labels, Word* set) const;
    /// Negative for a label that is unused or has size 1.
    int bitOf(Label label) const { return m_bits[label]; }
    Label labelOf(int bit) const
    {
        return static_cast<Label>(std::ranges::find(m_bits, bit) - m_bits.begin());
    }
    double sizeOfBit(int bit) const { return m_wordSizes[bit / 64]; }
    double widthOfBit(int bit) const { return m_wordWidths[bit / 64]; }

    /// The product of the sizes of a set, whose word `i` is `wordAt(i)`.
    template <typename WordAt>
    double product(const WordAt& wordAt) const
    {
        double result = 1;
        int word = 0;
        for (const Group& group : m_groups) {
            int count = 0;
            for (; word < group.endWord; word += 2)
                count += std::popcount(wordAt(word)) + std::popcount(wordAt(word + 1));
            result *= group.powers[count];
        }
        return result;
    }

private:
    struct Group {
        int endWord = 0; ///< Always even, because the loop takes two words at a time.
        std::vector<double> powers;
    };

    std::vector<Group> m_groups;
    std::vector<int> m_bits;
    std::vector<double> m_wordSizes;
    std::vector<double> m_wordWidths;
};

} // namespace tensorbench::contraction
