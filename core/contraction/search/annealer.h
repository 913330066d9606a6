// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/search/costs.h"
#include "core/contraction/search/label_bits.h"
#include "core/contraction/search/random.h"

namespace tensorbench::contraction {

/// A tree under random local changes.
///
/// The tree is held without a root: the output is one more leaf, each tensor is an edge, and each
/// contraction is a junction of three edges whose cost is the size of the union of any two.
/// A move is judged by the ratio of the costs that it touches, so small steps improve along with large ones.
class Annealer {
public:
    /// `labels` are those of the tree's nodes. Tensors beyond the width are discouraged, not forbidden.
    Annealer(const Network& network, const Merges& merges, const std::vector<Labels>& labels,
             const Criteria& criteria);

    /// A move that multiplies the costs it touches by r > 1 is taken with probability r^(-1/temperature).
    void setTemperature(double temperature);

    /// Tries a rotation at every inner edge.
    void rotateAll(Random& random);
    /// Tries to cut off `count` random subtrees and graft each where it is cheapest.
    void regraftSome(int count, Random& random);

    /// Lets the slices change too, starting from these. The constructor's labels must be the unsliced ones.
    void startSlicing(const Labels& sliced);
    /// Adds, removes or exchanges one sliced label. Until the next call, each bit by which a tensor is too
    /// wide costs the share `penalty` of the whole tree, in rotations too.
    void reslice(double temperature, double penalty, Random& random);
    /// Tries a rotation at each edge that reslice() last found to be costly.
    int rotateCostly(Random& random);
    bool fits() const;

    /// Remembers the tree if it fits and is the cheapest so far.
    void keepIfBest();
    Merges bestMerges() const { return mergesOf(m_bestEnds.empty() ? m_ends : m_bestEnds); }
    Labels bestSliced() const;

private:
    using Word = LabelBits::Word;
    class Projection;

    /// Edge e has the ends 2e and 2e+1. An end that meets no junction has no siblings.
    struct End {
        std::array<int, 2> siblings{-1, -1};
        double cost = 0;
    };
    /// An edge on which a subtree could be grafted, reached from the subtree's present place.
    struct Site {
        int end = 0;
        int passed = 0;      ///< The edge that branched off at the last junction.
        int previous = 0;    ///< The site before this one, or -1 for the first two.
        unsigned behind = 0; ///< The subtree's labels that are also held behind this edge.
        unsigned ahead = 0;  ///< The subtree's labels that this edge carries.
        double change = 0;   ///< The change in cost of the junctions passed so far.
    };

    Word* labelsAt(int end) { return m_labels.data() + static_cast<std::ptrdiff_t>(end / 2) * m_wordCount; }
    double junctionCost(int end, int otherEnd);
    void join(int first, int second, int third, double cost);
    void regroup(int end, std::array<int, 2> near, std::array<int, 2> far, double nearCost, double farCost);
    double sizeBetween(std::array<int, 2> near, std::array<int, 2> far);
    double excessOf(double size) const { return size > m_maxSize ? std::log2(size / m_maxSize) : 0; }
    void rotate(int end, std::uint64_t bits);
    Word* wholeLabelsAt(int end) { return m_wholeLabels.data() + (labelsAt(end) - m_labels.data()); }
    void setSliced(int bit, bool isSliced);
    double costOfSlice() const;
    int bestSite(int subtree, const Projection& projection, Random& random);
    void slide(int subtree, int site);
    Merges mergesOf(const std::vector<End>& ends) const;

    int m_inputs;
    double m_exponent; ///< Sizes are raised to this power, to keep costs within a double.
    double m_maxSize;
    double m_elementCost;
    double m_fixedCost; ///< Of all steps in one slice.
    LabelBits m_bits;
    int m_wordCount;
    std::vector<End> m_ends;
    std::vector<Word> m_labels;
    std::vector<double> m_sizes;
    std::array<double, 256> m_tolerances{}; ///< Samples of the largest cost ratio to accept.
    std::vector<Site> m_sites;
    std::vector<End> m_bestEnds;
    double m_bestCost = unlimited;

    // Used only after startSlicing().
    std::vector<Word> m_wholeLabels; ///< As m_labels, with the sliced ones.
    std::vector<int> m_slicedBits;
    std::vector<int> m_bestSlicedBits;
    std::vector<int> m_costlyEnds;
    double m_costOfExcess = 0;
    std::vector<double> m_involved; ///< For each bit, the cost that slicing it would divide.
    std::vector<double> m_relief;   ///< For each bit, the excess width that slicing it would remove.
};

} // namespace tensorbench::contraction
