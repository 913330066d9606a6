// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/contraction/circuits/amplitude.h"

#include "core/contraction/search/costs.h"
#include "core/contraction/search/greedy.h"

#include <utf8proc.h>

#include <algorithm>
#include <numeric>

namespace tensorbench::contraction {
namespace {

/// Each round of simplifying can enable another, but the gains soon fade.
constexpr int mostSimplifyingRounds = 8;

/// Every axis has size 2.
struct QubitTensor {
    Labels labels;
    TensorValues values;
};

/// The label that is always 0.
constexpr Label zeroLabel = 0;

/// A label's value, or its opposite.
struct Literal {
    Label label = zeroLabel;
    bool isFlipped = false;
};

/// For each assignment of `labels`, the entry of a tensor whose axes have the values of `axes`.
std::vector<std::size_t> entriesFor(const Labels& labels, const std::vector<Literal>& axes)
{
    std::vector<std::size_t> entries{0};
    for (const Literal& axis : axes)
        entries[0] = 2 * entries[0] + (axis.isFlipped ? 1 : 0);
    for (const Label label : Labels(labels.rbegin(), labels.rend())) {
        std::size_t toggled = 0;
        for (const Literal& axis : axes)
            toggled = 2 * toggled + (axis.label == label ? 1 : 0);
        for (std::size_t at = 0, known = entries.size(); at < known; ++at)
            entries.push_back(entries[at] ^ toggled);
    }
    return entries;
}

std::vector<Literal> literalsOf(const Labels& labels)
{
    std::vector<Literal> literals;
    for (const Label label : labels)
        literals.push_back({label});
    return literals;
}

QubitTensor contracted(const QubitTensor& left, const QubitTensor& right, const Labels& kept)
{
    Labels all = kept;
    for (const Labels* labels : {&left.labels, &right.labels})
        std::ranges::copy_if(*labels, std::back_inserter(all),
                             [&](Label label) { return std::ranges::count(all, label) == 0; });
    const std::vector<std::size_t> leftEntries = entriesFor(all, literalsOf(left.labels));
    const std::vector<std::size_t> rightEntries = entriesFor(all, literalsOf(right.labels));
    QubitTensor result{kept, TensorValues(std::size_t{1} << kept.size())};
    for (std::size_t at = 0; at < leftEntries.size(); ++at)
        result.values[at >> (all.size() - kept.size())] +=
            left.values[leftEntries[at]] * right.values[rightEntries[at]];
    return result;
}

/// Finds the labels that must be equal, opposite or fixed for a term of the sum to be other than zero. That
/// makes one shared index of both sides of a diagonal gate or a control, and removes swaps, flips and the
/// qubits whose value is known.
class LabelTies {
public:
    explicit LabelTies(int labels) : m_parents(labels)
    {
        for (Label label = 0; label < labels; ++label)
            m_parents[label].label = label;
    }

    /// Applies the ties found so far, and then adds those that the tensor's zeros imply.
    void learnFrom(QubitTensor& tensor)
    {
        apply(tensor);
        const std::size_t rank = tensor.labels.size();
        std::vector<std::size_t> filled;
        for (std::size_t entry = 0; entry < tensor.values.size(); ++entry) {
            if (tensor.values[entry] != 0.0)
                filled.push_back(entry);
        }
        // The axis past the first is always 0, so a tie to it fixes a label.
        const auto labelAt = [&](std::size_t bit) {
            return bit == rank ? zeroLabel : tensor.labels[rank - 1 - bit];
        };
        for (std::size_t high = 1; high <= rank && !filled.empty(); ++high) {
            for (std::size_t low = 0; low < high; ++low) {
                const auto differs = [&](std::size_t entry) {
                    return ((entry >> high ^ entry >> low) & 1) != 0;
                };
                if (std::ranges::all_of(filled, differs) || std::ranges::none_of(filled, differs))
                    tie(labelAt(high), labelAt(low), differs(filled.front()));
            }
        }
    }

    void apply(QubitTensor& tensor)
    {
        std::vector<Literal> axes;
        QubitTensor result;
        for (const Label label : tensor.labels) {
            const Label root = axes.emplace_back(find(label)).label;
            if (root != zeroLabel && std::ranges::count(result.labels, root) == 0)
                result.labels.push_back(root);
        }
        for (const std::size_t entry : entriesFor(result.labels, axes))
            result.values.push_back(tensor.values[entry]);
        tensor = std::move(result);
    }

private:
    Literal find(Label label)
    {
        bool isFlipped = false;
        while (m_parents[label].label != label) {
            Literal& link = m_parents[label];
            const Literal next = m_parents[link.label];
            link = {next.label, link.isFlipped != next.isFlipped};
            isFlipped = isFlipped != link.isFlipped;
            label = link.label;
        }
        return {label, isFlipped};
    }

    void tie(Label first, Label second, bool areOpposite)
    {
        const Literal a = find(first);
        const Literal b = find(second);
        if (a.label != b.label)
            m_parents[std::max(a.label, b.label)] = {std::min(a.label, b.label),
                                                     (a.isFlipped != b.isFlipped) != areOpposite};
    }

    std::vector<Literal> m_parents;
};

/// Does the contractions that make no tensor grow, and multiplies the scalars into the first tensor.
std::vector<QubitTensor> absorbed(std::vector<QubitTensor> tensors, int labelCount)
{
    Network network{.sizes = std::vector<std::int64_t>(labelCount, 2)};
    for (const QubitTensor& tensor : tensors)
        network.inputs.push_back(tensor.labels);
    const Simplification simpler = simplify(network, unlimited);
    const std::vector<Labels> labels = nodeLabels(network, simpler.merges);
    for (const auto& [left, right] : simpler.merges)
        tensors.push_back(contracted(tensors[left], tensors[right], labels[tensors.size()]));

    const QubitTensor one{{}, {1}};
    QubitTensor factor = one;
    std::vector<QubitTensor> rest;
    for (const int node : simpler.nodes) {
        if (labels[node].empty())
            factor = contracted(factor, tensors[node], {});
        else
            rest.push_back(contracted(one, tensors[node], labels[node]));
    }
    if (rest.empty())
        return {factor};
    rest.front() = contracted(factor, rest.front(), rest.front().labels);
    return rest;
}

/// One character, because cotengra contracts only such networks. These are the symbols of its get_symbol().
std::string symbolOf(int number)
{
    constexpr int firstSurrogate = 0xD800;
    constexpr int surrogates = 2048;
    const int code = number < 26 ? 'a' + number : number < 52 ? 'A' + number - 26 : number + 140;
    std::array<utf8proc_uint8_t, 4> bytes{};
    const auto length = utf8proc_encode_char(code < firstSurrogate ? code : code + surrogates, bytes.data());
    return {bytes.begin(), bytes.begin() + length};
}

Tree treeOf(std::vector<QubitTensor> tensors, int labelCount)
{
    Tree tree;
    Network& network = tree.network;
    Labels renumbered(labelCount, -1);
    for (QubitTensor& tensor : tensors) {
        for (Label& label : tensor.labels) {
            if (renumbered[label] < 0) {
                renumbered[label] = network.labelCount();
                network.names.push_back(symbolOf(network.labelCount()));
                network.sizes.push_back(2);
            }
            label = renumbered[label];
        }
        network.inputs.push_back(std::move(tensor.labels));
        tree.values.push_back(std::move(tensor.values));
    }
    return tree;
}

} // namespace

Tree amplitudeNetwork(const Circuit& circuit, const std::vector<bool>& bits)
{
    Labels wires(circuit.qubits, zeroLabel);
    int labelCount = 1;
    std::vector<QubitTensor> tensors;
    for (const Gate& gate : circuit.gates) {
        Labels labels(2 * gate.qubits.size());
        for (std::size_t at = 0; at < gate.qubits.size(); ++at) {
            labels[gate.qubits.size() + at] = wires[gate.qubits[at]];
            labels[at] = wires[gate.qubits[at]] = labelCount++;
        }
        tensors.push_back({std::move(labels), gate.kind->matrix(gate.angles)});
    }
    for (int qubit = 0; qubit < circuit.qubits; ++qubit)
        tensors.push_back({{wires[qubit]}, bits[qubit] ? TensorValues{0, 1} : TensorValues{1, 0}});

    LabelTies ties(labelCount);
    for (int round = 0; round < mostSimplifyingRounds; ++round) {
        // Known values travel forwards from the start, and backwards from the bits.
        std::for_each(tensors.begin(), tensors.end(), [&](QubitTensor& tensor) { ties.learnFrom(tensor); });
        std::for_each(tensors.rbegin(), tensors.rend(), [&](QubitTensor& tensor) { ties.learnFrom(tensor); });
        for (QubitTensor& tensor : tensors)
            ties.apply(tensor);
        const std::size_t before = tensors.size();
        tensors = absorbed(std::move(tensors), labelCount);
        if (tensors.size() == before)
            break;
    }
    return treeOf(std::move(tensors), labelCount);
}

} // namespace tensorbench::contraction
