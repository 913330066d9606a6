// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/search/costs.h"
#include "core/contraction/search/random.h"

namespace tensorbench::contraction {

/// Chooses the labels to slice in a fixed tree of at least one merge.
class Slicer {
public:
    Slicer(const Network& network, const Merges& merges, const Labels& sliced, const Criteria& criteria);

    const Labels& sliced() const { return m_sliced; }
    double width() const;
    double excessWidth() const { return width() - m_criteria.maxWidth; }
    bool fits() const { return excessWidth() <= widthTolerance; }
    double cost() const;

    void setSliced(Label label, bool isSliced);
    /// Slices the label that gains the most for the work that it repeats. False if none gains anything.
    bool sliceBest(const std::map<Label, double>& gains, Random& random);
    /// Slices labels of the widest tensors until the tree fits.
    void narrow(Random& random);
    /// Narrows the tree, then restores the labels that are not needed for that.
    void fit(Random& random);

private:
    bool isNeeded(Label label) const;

    Criteria m_criteria;
    std::vector<double> m_labelWidths;
    std::vector<Labels> m_labels;
    TreeCosts m_steps;
    std::vector<std::vector<int>> m_involvedIn; ///< For each label, the merges that involve it.
    std::vector<std::vector<int>> m_keptIn;
    std::vector<bool> m_isSliced;
    Labels m_sliced;
};

/// Slices labels of the tensors that are alive at the peak until it is within `maxPeak` elements. `tree` has
/// the slicer's steps. False if the peak cannot get so low.
bool sliceToPeak(Tree tree, Slicer& slicer, double maxPeak, Random& random);

} // namespace tensorbench::contraction
