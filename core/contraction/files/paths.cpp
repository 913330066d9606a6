// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/contraction/files/paths.h"

#include "core/base/errors.h"
#include "core/contraction/search/costs.h"
#include "core/contraction/search/exact.h"
#include "core/contraction/search/greedy.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <unordered_map>

namespace tensorbench::contraction {
namespace {

/// A list that grows at its end and shrinks anywhere, in logarithmic time. An item keeps the slot that it
/// was appended to, and a Fenwick tree counts the slots that are still filled.
class ShrinkingList {
public:
    ShrinkingList(int items, std::size_t appends) : m_counts(items + appends + 1)
    {
        while (m_size < items)
            append();
    }

    int size() const { return m_size; }
    int append()
    {
        change(m_slots, 1);
        return m_slots++;
    }
    void remove(int slot) { change(slot, -1); }

    int positionOf(int slot) const
    {
        int position = 0;
        for (; slot > 0; slot &= slot - 1)
            position += m_counts[slot];
        return position;
    }
    int slotAt(std::int64_t position) const
    {
        std::size_t slot = 0;
        for (std::size_t step = std::bit_floor(m_counts.size()); step > 0; step /= 2) {
            if (slot + step < m_counts.size() && m_counts[slot + step] <= position) {
                slot += step;
                position -= m_counts[slot];
            }
        }
        return static_cast<int>(slot);
    }

private:
    void change(int slot, int by)
    {
        m_size += by;
        for (++slot; slot < std::ssize(m_counts); slot += slot & -slot)
            m_counts[slot] += by;
    }

    std::vector<int> m_counts;
    int m_slots = 0;
    int m_size = 0;
};

void requireOneTensorLeft(int count, const std::string& origin)
{
    if (count != 1)
        badInput("{}: the path leaves {} tensors, not one. Complete it, or leave it out.", origin, count);
}

/// One step as a network of its own, which holds only the labels that it uses.
Network networkOfStep(const Network& network, const std::vector<Labels>& labels,
                      const std::vector<int>& operands, const Labels& result)
{
    Network part;
    std::unordered_map<Label, Label> local;
    const auto renamed = [&](Labels term) {
        for (Label& label : term) {
            const auto [place, isNew] = local.try_emplace(label, part.labelCount());
            if (isNew)
                part.sizes.push_back(network.sizes[label]);
            label = place->second;
        }
        return term;
    };
    for (const int operand : operands)
        part.inputs.push_back(renamed(labels[operand]));
    part.output = renamed(result);
    return part;
}

/// The exact search takes 3^n steps, which are subtracted from `workLeft`.
Merges cheapOrder(const Network& part, double& workLeft)
{
    const double work = std::pow(3, part.inputCount());
    if (part.inputCount() > mostInputsForExactSearch || work > workLeft)
        return oriented(greedyMerges(part));
    workLeft -= work;
    return oriented(*optimalMerges(part, {}));
}

} // namespace

SsaPath ssaOfLinear(const LinearPath& path, int inputs, const std::string& origin)
{
    ShrinkingList list(inputs, path.size());
    SsaPath steps;
    for (const std::vector<std::int64_t>& positions : path) {
        std::vector<std::int64_t> sorted = positions;
        std::ranges::sort(sorted);
        if (sorted.empty() || sorted.front() < 0 || sorted.back() >= list.size() ||
            std::ranges::adjacent_find(sorted) != sorted.end())
            badInput("{}: step {} of the path must name different positions from 0 to {}. Give the path in "
                     "opt_einsum's linear form, or as 'ssa_path' if each result has a new number.",
                     origin, steps.size(), list.size() - 1);
        std::vector<int>& slots = steps.emplace_back();
        for (const std::int64_t position : positions)
            slots.push_back(list.slotAt(position));
        for (const int slot : slots)
            list.remove(slot);
        list.append();
    }
    requireOneTensorLeft(list.size(), origin);
    return steps;
}

SsaPath checkedSsa(const std::vector<std::vector<std::int64_t>>& path, int inputs, const std::string& origin)
{
    std::vector<bool> isUnused(inputs, true);
    SsaPath steps;
    for (const std::vector<std::int64_t>& nodes : path) {
        const auto take = [&](std::int64_t node) {
            const bool isThere = node >= 0 && node < std::ssize(isUnused) && isUnused[node];
            if (isThere)
                isUnused[node] = false;
            return isThere;
        };
        if (nodes.empty() || !std::ranges::all_of(nodes, take))
            badInput(
                "{}: step {} of the path must name unused tensors from 0 to {}. Number the inputs from 0, "
                "and each result after them.",
                origin, steps.size(), isUnused.size() - 1);
        steps.emplace_back(nodes.begin(), nodes.end());
        isUnused.push_back(true);
    }
    requireOneTensorLeft(static_cast<int>(std::ranges::count(isUnused, true)), origin);
    return steps;
}

Merges mergesOfSteps(const Network& network, const SsaPath& path, const Labels& sliced)
{
    const bool splits = std::ranges::any_of(path, [](const auto& step) { return step.size() > 2; });
    const std::vector<Labels> labels = splits ? stepLabels(network, path, sliced) : std::vector<Labels>();
    double workLeft = 4e8; // About half a second for the whole path.
    std::vector<int> nodeOfResult(network.inputs.size());
    std::iota(nodeOfResult.begin(), nodeOfResult.end(), 0);
    Merges merges;
    for (const std::vector<int>& step : path) {
        const Merges order =
            step.size() > 2
                ? cheapOrder(networkOfStep(network, labels, step, labels[nodeOfResult.size()]), workLeft)
                : Merges(step.size() - 1, {0, 1});
        std::vector<int> nodes;
        nodes.reserve(2 * step.size());
        for (const int operand : step)
            nodes.push_back(nodeOfResult[operand]);
        for (const auto& [left, right] : order) {
            merges.push_back({nodes[left], nodes[right]});
            nodes.push_back(network.inputCount() + static_cast<int>(merges.size()) - 1);
        }
        nodeOfResult.push_back(nodes.back());
    }
    return merges;
}

LinearPath pathOfMerges(const Merges& merges)
{
    const int inputs = static_cast<int>(merges.size()) + 1;
    ShrinkingList list(inputs, merges.size());
    std::vector<int> slotOfNode(inputs + merges.size());
    std::iota(slotOfNode.begin(), slotOfNode.end(), 0);
    LinearPath path;
    for (const int merge : executionOrder(merges)) {
        const int left = slotOfNode[merges[merge][0]];
        const int right = slotOfNode[merges[merge][1]];
        path.push_back({list.positionOf(left), list.positionOf(right)});
        list.remove(left);
        list.remove(right);
        slotOfNode[inputs + merge] = list.append();
    }
    return path;
}

} // namespace tensorbench::contraction
