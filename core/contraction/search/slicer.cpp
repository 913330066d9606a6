// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/contraction/search/slicer.h"

#include <algorithm>

namespace tensorbench::contraction {

Slicer::Slicer(const Network& network, const Merges& merges, const Labels& sliced, double maxWidth)
    : m_maxWidth(maxWidth),
      m_labelWidths(labelWidths(network)),
      m_labels(nodeLabels(network, merges)),
      m_steps(network, merges, m_labels),
      m_involvedIn(network.sizes.size()),
      m_keptIn(network.sizes.size()),
      m_isSliced(network.sizes.size())
{
    for (int merge = 0; merge < std::ssize(merges); ++merge) {
        for (const int operand : merges[merge]) {
            for (const Label label : m_labels[operand]) {
                if (m_involvedIn[label].empty() || m_involvedIn[label].back() != merge)
                    m_involvedIn[label].push_back(merge);
            }
        }
        for (const Label label : m_labels[network.inputCount() + merge])
            m_keptIn[label].push_back(merge);
    }
    for (const Label label : sliced)
        setSliced(label, true);
}

double Slicer::width() const
{
    return std::ranges::max(m_steps.widths);
}

double Slicer::cost() const
{
    return logSum(m_steps.costs) + widthOf(m_sliced, m_labelWidths);
}

void Slicer::setSliced(Label label, bool isSliced)
{
    const double change = isSliced ? -m_labelWidths[label] : m_labelWidths[label];
    for (const int merge : m_involvedIn[label])
        m_steps.costs[merge] += change;
    for (const int merge : m_keptIn[label])
        m_steps.widths[merge] += change;
    m_isSliced[label] = isSliced;
    if (isSliced)
        m_sliced.push_back(label);
    else
        std::erase(m_sliced, label);
}

void Slicer::sliceOne(Random& random)
{
    const double total = logSum(m_steps.costs);
    std::vector<double> shares;
    shares.reserve(m_steps.costs.size());
    for (const double cost : m_steps.costs)
        shares.push_back(std::exp2(cost - total));

    const auto widest = std::ranges::max_element(m_steps.widths);
    Label best = -1;
    double bestScore = -unlimited;
    for (const Label label : *(m_labels.end() - (m_steps.widths.end() - widest))) {
        const double width = m_labelWidths[label];
        if (m_isSliced[label] || width == 0)
            continue;
        double involved = 0;
        for (const int merge : m_involvedIn[label])
            involved += shares[merge];
        double narrowed = 0;
        for (const int merge : m_keptIn[label])
            narrowed += std::clamp(m_steps.widths[merge] - m_maxWidth, 0.0, width);
        const double overhead = std::log2(1 + std::max(0.0, 1 - involved) * (std::exp2(width) - 1));
        const double score = std::log(narrowed / (overhead + 0.02)) + 0.1 * random.gumbel();
        if (best < 0 || score > bestScore) {
            bestScore = score;
            best = label;
        }
    }
    setSliced(best, true);
}

void Slicer::restoreOne(Random& random)
{
    if (!m_sliced.empty())
        setSliced(m_sliced[random.below(m_sliced.size())], false);
}

bool Slicer::isNeeded(Label label) const
{
    return std::ranges::any_of(m_keptIn[label], [&](int merge) {
        return m_steps.widths[merge] + m_labelWidths[label] > m_maxWidth + widthTolerance;
    });
}

void Slicer::fit(Random& random)
{
    while (!fits())
        sliceOne(random);
    const Labels latestFirst(m_sliced.rbegin(), m_sliced.rend());
    for (const Label label : latestFirst) {
        if (!isNeeded(label))
            setSliced(label, false);
    }
}

std::vector<Labels> Slicer::labelsInSlice() const
{
    std::vector<Labels> labels = m_labels;
    for (Labels& node : labels)
        std::erase_if(node, [&](Label label) { return m_isSliced[label]; });
    return labels;
}

} // namespace tensorbench::contraction
