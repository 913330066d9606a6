// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/contraction/search/annealer.h"

#include <algorithm>
#include <numeric>

namespace tensorbench::contraction {
namespace {

double safeExponent(const Network& network, const Merges& merges, const std::vector<Labels>& labels)
{
    const std::vector<double> costs = TreeCosts(network, merges, labels).costs;
    return std::min(1.0, largestSafeWidth / std::max(1.0, std::ranges::max(costs)));
}

} // namespace

/// Restricts label sets to the labels of one small tensor. Moving that tensor changes only where its own
/// labels are summed, so a move can be costed from these few bits.
class Annealer::Projection {
public:
    Projection(const LabelBits& layout, const Word* set)
    {
        for (int word = 0; word < layout.wordCount(); ++word) {
            for (Word rest = set[word]; rest != 0; rest &= rest - 1) {
                if (++m_count > capacity)
                    return;
                m_bits[m_count - 1] = 64 * word + std::countr_zero(rest);
            }
        }
        m_products[0][0] = m_products[1][0] = 1;
        for (int at = 0; at < m_count; ++at) {
            auto& products = m_products[at / half];
            const int known = 1 << (at % half);
            for (int subset = 0; subset < known; ++subset)
                products[known + subset] = products[subset] * layout.sizeOfBit(m_bits[at]);
        }
    }

    bool isUsable() const { return m_count <= capacity; }
    unsigned of(const Word* set) const
    {
        unsigned subset = 0;
        for (int at = 0; at < m_count; ++at)
            subset |= static_cast<unsigned>(set[m_bits[at] / 64] >> (m_bits[at] % 64) & 1) << at;
        return subset;
    }
    unsigned complement(unsigned subset) const { return ~subset & ((1U << m_count) - 1); }
    double size(unsigned subset) const
    {
        return m_products[0][subset % (1 << half)] * m_products[1][subset >> half];
    }

private:
    static constexpr int half = 6;
    static constexpr int capacity = 2 * half;

    int m_count = 0;
    std::array<unsigned, capacity> m_bits;
    std::array<std::array<double, 1 << half>, 2> m_products;
};

Annealer::Annealer(const Network& network, const Merges& merges, const std::vector<Labels>& labels,
                   const Criteria& criteria)
    : m_inputs(network.inputCount()),
      m_exponent(safeExponent(network, merges, labels)),
      m_maxSize(std::exp2((criteria.maxWidth + widthTolerance) * m_exponent)),
      m_elementCost(std::pow(criteria.elementCost, m_exponent)),
      m_fixedCost(std::pow(criteria.stepCost * static_cast<double>(merges.size()), m_exponent)),
      m_bits(network.sizes, labels, m_exponent),
      m_wordCount(m_bits.wordCount()),
      m_ends(2 * labels.size()),
      m_labels(labels.size() * m_wordCount)
{
    for (int edge = 0; edge < std::ssize(labels); ++edge) {
        m_bits.insert(labels[edge], labelsAt(2 * edge));
        m_sizes.push_back(junctionCost(2 * edge, 2 * edge));
    }
    int result = m_inputs;
    for (const auto& [left, right] : merges)
        join(2 * result++ + 1, 2 * left, 2 * right, junctionCost(2 * left, 2 * right));
    m_tolerances.fill(1);
}

void Annealer::setTemperature(double temperature)
{
    const auto count = static_cast<double>(m_tolerances.size());
    for (std::size_t at = 0; at < m_tolerances.size(); ++at)
        m_tolerances[at] = std::pow((static_cast<double>(at) + 0.5) / count, -temperature * m_exponent);
}

double Annealer::junctionCost(int end, int otherEnd)
{
    const Word* first = labelsAt(end);
    const Word* second = labelsAt(otherEnd);
    return m_bits.product([&](int word) { return first[word] | second[word]; });
}

void Annealer::join(int first, int second, int third, double cost)
{
    m_ends[first] = {{second, third}, cost};
    m_ends[second] = {{first, third}, cost};
    m_ends[third] = {{first, second}, cost};
}

void Annealer::regroup(int end, std::array<int, 2> near, std::array<int, 2> far, double nearCost,
                       double farCost)
{
    join(end, near[0], near[1], nearCost);
    join(end ^ 1, far[0], far[1], farCost);
    const std::array sets{labelsAt(near[0]), labelsAt(near[1]), labelsAt(far[0]), labelsAt(far[1])};
    Word* between = labelsAt(end);
    m_sizes[end / 2] = m_bits.product([&](int word) {
        return between[word] = (sets[0][word] | sets[1][word]) & (sets[2][word] | sets[3][word]);
    });
    if (m_wholeLabels.empty())
        return;
    const std::array whole{wholeLabelsAt(near[0]), wholeLabelsAt(near[1]), wholeLabelsAt(far[0]),
                           wholeLabelsAt(far[1])};
    for (int word = 0; word < m_wordCount; ++word)
        wholeLabelsAt(end)[word] = (whole[0][word] | whole[1][word]) & (whole[2][word] | whole[3][word]);
}

double Annealer::sizeBetween(std::array<int, 2> near, std::array<int, 2> far)
{
    const std::array sets{labelsAt(near[0]), labelsAt(near[1]), labelsAt(far[0]), labelsAt(far[1])};
    return m_bits.product(
        [&](int word) { return (sets[0][word] | sets[1][word]) & (sets[2][word] | sets[3][word]); });
}

void Annealer::rotate(int end, std::uint64_t bits)
{
    const End& here = m_ends[end];
    const End& there = m_ends[end + 1];
    const std::array near{here.siblings[0], there.siblings[bits & 1]};
    const std::array far{here.siblings[1], there.siblings[~bits & 1]};
    const double nearCost = junctionCost(near[0], near[1]);
    const double farCost = junctionCost(far[0], far[1]);
    const double oldSize = m_sizes[end / 2];
    const double allowed = (here.cost + there.cost + m_elementCost * oldSize) * m_tolerances[bits >> 56];
    double cost = nearCost + farCost;
    if (oldSize > m_maxSize || ((m_elementCost > 0 || cost > m_maxSize) && cost <= allowed)) {
        const double size = sizeBetween(near, far);
        const double growth = std::max(size, m_maxSize) / std::max(oldSize, m_maxSize);
        cost += m_elementCost * size;
        if (std::max(size, oldSize) > m_maxSize)
            cost = m_costOfExcess > 0 ? cost + m_costOfExcess * std::log2(growth)
                                      : cost * (growth * growth) * (growth * growth);
    }
    if (cost <= allowed)
        regroup(end, near, far, nearCost, farCost);
}

TENSORBENCH_POPCOUNT_LOOP void Annealer::rotateAll(Random& random)
{
    const int outputEnd = 4 * m_inputs - 4;
    for (int end = 2 * m_inputs; end < outputEnd; end += 2)
        rotate(end, random());
}

TENSORBENCH_POPCOUNT_LOOP int Annealer::rotateCostly(Random& random)
{
    for (const int end : m_costlyEnds)
        rotate(end, random());
    return static_cast<int>(m_costlyEnds.size());
}

/// Finds the cheapest place to graft the subtree, among the edges that carry one of its labels. Returns an
/// index into m_sites, or -1 if no move is accepted.
int Annealer::bestSite(int subtree, const Projection& projection, Random& random)
{
    const auto [sides, presentCost] = m_ends[subtree];
    const std::array atSides{projection.of(labelsAt(sides[0])), projection.of(labelsAt(sides[1]))};
    m_sites.assign(
        {{sides[0], 0, -1, atSides[1], atSides[0], 0}, {sides[1], 0, -1, atSides[0], atSides[1], 0}});
    int best = -1;
    double bestCost = 0;
    for (int at = 0; at < std::ssize(m_sites); ++at) {
        const Site site = m_sites[at];
        const auto [branches, junction] = m_ends[site.end ^ 1];
        if (branches[0] < 0 || site.ahead == 0)
            continue;
        const std::array ahead{projection.of(labelsAt(branches[0])), projection.of(labelsAt(branches[1]))};
        const double junctionRest = junction / projection.size(ahead[0] | ahead[1]);
        const double edgeSize = m_sizes[site.end / 2];
        const double edgeRest = edgeSize / projection.size(site.ahead);
        const std::uint64_t bits = random();
        for (const int way : {0, 1}) {
            const unsigned behind = site.behind | ahead[1 - way];
            const double behindSize = projection.size(behind);
            if (ahead[way] == 0 || edgeRest * behindSize > std::max(m_maxSize, edgeSize))
                continue;
            const double change = site.change + (junctionRest * behindSize - junction) +
                                  m_elementCost * (edgeRest * behindSize - edgeSize);
            const double graft =
                m_sizes[branches[way] / 2] * projection.size(projection.complement(ahead[way]));
            const double cost = change + graft - presentCost * m_tolerances[bits >> (8 * way) & 255];
            if (cost < bestCost) {
                bestCost = cost;
                best = static_cast<int>(m_sites.size());
            }
            m_sites.push_back({branches[way], branches[1 - way], at, behind, ahead[way], change});
        }
    }
    return best;
}

void Annealer::slide(int subtree, int site)
{
    int next = -1; // Reverse the `previous` links, to walk from the subtree to the site.
    while (site >= 0)
        next = std::exchange(site, std::exchange(m_sites[site].previous, next));
    for (site = next; m_sites[site].previous >= 0; site = m_sites[site].previous) {
        const int through = m_sites[site].end;
        const Site& target = m_sites[m_sites[site].previous];
        const int rest = m_ends[through].siblings[0] ^ m_ends[through].siblings[1] ^ subtree;
        regroup(through, {rest, target.passed}, {subtree, target.end}, junctionCost(rest, target.passed),
                junctionCost(subtree, target.end));
    }
}

TENSORBENCH_POPCOUNT_LOOP void Annealer::regraftSome(int count, Random& random)
{
    for (int done = 0; done < count; ++done) {
        int subtree = random.below(m_ends.size());
        if (m_ends[subtree].siblings[0] < 0)
            subtree ^= 1;
        const Projection projection(m_bits, labelsAt(subtree));
        if (!projection.isUsable())
            continue;
        if (const int site = bestSite(subtree, projection, random); site >= 0)
            slide(subtree, site);
    }
}

double Annealer::costOfSlice() const
{
    // Each junction has three ends.
    double cost = 0;
    for (std::size_t end = 0; end < m_ends.size(); end += 2)
        cost += m_ends[end].cost + m_ends[end + 1].cost;
    const double written = m_elementCost > 0 ? std::reduce(m_sizes.begin() + m_inputs, m_sizes.end()) : 0;
    return cost / 3 + m_elementCost * written + m_fixedCost;
}

bool Annealer::fits() const
{
    return std::all_of(m_sizes.begin() + m_inputs, m_sizes.end(),
                       [&](double size) { return size <= m_maxSize; });
}

void Annealer::keepIfBest()
{
    if (!fits())
        return;
    double cost = std::log2(costOfSlice());
    for (const int bit : m_slicedBits)
        cost += std::log2(m_bits.sizeOfBit(bit));
    if (cost < m_bestCost) {
        m_bestCost = cost;
        m_bestEnds = m_ends;
        m_bestSlicedBits = m_slicedBits;
    }
}

Merges Annealer::mergesOf(const std::vector<End>& ends) const
{
    // Junctions are numbered downwards as they are found from the output, so operands come first.
    Merges merges(m_inputs - 1);
    std::vector<int> found{static_cast<int>(ends.size()) - 1};
    const int root = 2 * m_inputs - 2;
    for (int at = 0; at < std::ssize(found); ++at) {
        for (const int side : {0, 1}) {
            const int end = ends[found[at]].siblings[side];
            const bool isInput = end / 2 < m_inputs;
            merges[m_inputs - 2 - at][side] = isInput ? end / 2 : root - static_cast<int>(found.size());
            if (!isInput)
                found.push_back(end ^ 1);
        }
    }
    return merges;
}

} // namespace tensorbench::contraction
