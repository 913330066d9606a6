// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/search/costs.h"
#include "core/contraction/search/random.h"

namespace tensorbench::contraction {

/// Chooses the labels to slice in a fixed tree of at least one merge.
class Slicer {
public:
    Slicer(const Network& network, const Merges& merges, const Labels& sliced, double maxWidth);

    const Labels& sliced() const { return m_sliced; }
    double width() const;
    double excessWidth() const { return width() - m_maxWidth; }
    bool fits() const { return excessWidth() <= widthTolerance; }
    double cost() const;

    void setSliced(Label label, bool isSliced);
    /// Slices one label of the widest tensor: the one that saves the most width for the least repeated work.
    void sliceOne(Random& random);
    /// Unslices a random label.
    void restoreOne(Random& random);
    /// Slices until the tree fits, then restores the labels that are not needed for that.
    void fit(Random& random);

    /// The labels of the tree's nodes within one slice.
    std::vector<Labels> labelsInSlice() const;

private:
    bool isNeeded(Label label) const;

    double m_maxWidth;
    std::vector<double> m_labelWidths;
    std::vector<Labels> m_labels;
    TreeCosts m_steps;
    std::vector<std::vector<int>> m_involvedIn; ///< For each label, the merges that involve it.
    std::vector<std::vector<int>> m_keptIn;
    std::vector<bool> m_isSliced;
    Labels m_sliced;
};

} // namespace tensorbench::contraction
