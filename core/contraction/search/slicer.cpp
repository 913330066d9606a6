// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/contraction/search/slicer.h"

#include "core/contraction/memory_profile.h"

#include <algorithm>

namespace tensorbench::contraction {

Slicer::Slicer(const Network& network, const Merges& merges, const Labels& sliced, const Criteria& criteria)
    : m_criteria(criteria),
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
    return logSum(m_steps.weighted(m_criteria)) + widthOf(m_sliced, m_labelWidths);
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

bool Slicer::sliceBest(const std::map<Label, double>& gains, Random& random)
{
    const double total = logSum(m_steps.weighted(m_criteria));
    std::vector<double> arithmeticShares;
    std::vector<double> elementShares;
    for (std::size_t merge = 0; merge < m_steps.costs.size(); ++merge) {
        arithmeticShares.push_back(std::exp2(m_steps.costs[merge] - total));
        elementShares.push_back(m_criteria.elementCost * std::exp2(m_steps.widths[merge] - total));
    }

    Label best = -1;
    double bestScore = -unlimited;
    for (const auto& [label, gain] : gains) {
        const double width = m_labelWidths[label];
        if (m_isSliced[label] || width == 0 || gain <= 0)
            continue;
        double involved = 0;
        for (const int merge : m_involvedIn[label])
            involved += arithmeticShares[merge];
        for (const int merge : m_keptIn[label])
            involved += elementShares[merge];
        const double overhead = std::log2(1 + std::max(0.0, 1 - involved) * (std::exp2(width) - 1));
        const double score = std::log(gain / (overhead + 0.02)) + 0.1 * random.gumbel();
        if (best < 0 || score > bestScore) {
            bestScore = score;
            best = label;
        }
    }
    if (best >= 0)
        setSliced(best, true);
    return best >= 0;
}

void Slicer::narrow(Random& random)
{
    while (!fits()) {
        const auto widest = std::ranges::max_element(m_steps.widths);
        std::map<Label, double> narrowed;
        for (const Label label : *(m_labels.end() - (m_steps.widths.end() - widest))) {
            if (m_isSliced[label])
                continue;
            double& gain = narrowed[label];
            for (const int merge : m_keptIn[label])
                gain += std::clamp(m_steps.widths[merge] - m_criteria.maxWidth, 0.0, m_labelWidths[label]);
        }
        if (!sliceBest(narrowed, random))
            return;
    }
}

bool Slicer::isNeeded(Label label) const
{
    return std::ranges::any_of(m_keptIn[label], [&](int merge) {
        return m_steps.widths[merge] + m_labelWidths[label] > m_criteria.maxWidth + widthTolerance;
    });
}

void Slicer::fit(Random& random)
{
    narrow(random);
    const Labels latestFirst(m_sliced.rbegin(), m_sliced.rend());
    for (const Label label : latestFirst) {
        if (!isNeeded(label))
            setSliced(label, false);
    }
}

bool sliceToPeak(Tree tree, Slicer& slicer, double maxPeak, Random& random)
{
    const std::vector<std::int64_t>& sizes = tree.network.sizes;
    while (true) {
        tree = withSlices(std::move(tree), slicer.sliced());
        const Analysis analysis(tree);
        const MemoryProfile memory(tree, analysis);
        if (toDouble(memory.peak) <= maxPeak)
            return true;
        if (toDouble(memory.resident) >= maxPeak)
            return false;

        const auto peakStep =
            analysis.steps.begin() + (std::ranges::max_element(memory.live) - memory.live.begin());
        std::vector<int> copies(analysis.axes.size());
        for (auto step = analysis.steps.begin(); step <= peakStep; ++step) {
            copies[step->node] = 1;
            for (const int operand : step->operands)
                copies[operand] = step == peakStep ? 2 : 0;
        }
        std::map<Label, double> freed;
        for (std::size_t node = 0; node < copies.size(); ++node) {
            if (copies[node] == 0)
                continue;
            const double share = copies[node] * ratio(sizeOf(analysis.axes[node], sizes), memory.peak);
            for (const Label label : analysis.axes[node])
                freed[label] += share * (1 - 1 / static_cast<double>(sizes[label]));
        }
        // To free more than the excess is no gain.
        for (auto& [label, share] : freed)
            share = std::min(share, 1 - maxPeak / toDouble(memory.peak));
        if (!slicer.sliceBest(freed, random))
            return false;
    }
}

} // namespace tensorbench::contraction
