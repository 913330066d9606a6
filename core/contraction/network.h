// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <tensorbench/plugin.h>

#include <array>
#include <complex>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace tensorbench::contraction {

/// An index of the network, as a position in Network::sizes.
using Label = int;
using Labels = std::vector<Label>;

struct Network {
    std::vector<Labels> inputs;
    Labels output;
    std::vector<std::int64_t> sizes;
    std::vector<std::string> names; ///< Distinct. Empty in the networks that the search derives.

    int inputCount() const { return static_cast<int>(inputs.size()); }
    int labelCount() const { return static_cast<int>(sizes.size()); }
};

/// Pairwise contractions, operands first. Nodes 0 to n-1 are the inputs, and merge i makes node n+i.
using Merges = std::vector<std::array<int, 2>>;

/// Contractions of any number of operands. Nodes are numbered as in Merges.
using SsaPath = std::vector<std::vector<int>>;

/// A label that is looped over outside the contraction, or fixed at one value.
struct Slice {
    Label label = 0;
    std::optional<std::int64_t> projection;
};

/// Row-major.
using TensorValues = std::vector<std::complex<double>>;

struct Tree {
    Network network;
    Merges merges;
    std::vector<Slice> slices;
    /// Axis orders that a file prescribes for some nodes.
    std::map<int, Labels> axisOrders;
    /// The inputs' values if the network is a circuit's. They are small, and are saved with the tree.
    std::vector<TensorValues> values;
};

/// The input exceeds one of the limits in tree_limits.h.
class TreeTooLarge : public BadInput {
public:
    using BadInput::BadInput;
};

void checkIntermediateAxes(std::size_t count);
/// log2 of each label's size, but at least 1, so that a limit on their sum bounds their number too.
std::vector<double> boundingWidths(const Network& network);
/// Sums the widths of `labels`. Above the limit it throws TreeTooLarge, with a message that starts with
/// `subject`.
double checkedWidth(const Labels& labels, const std::vector<double>& widths, std::string_view subject);

/// The labels of every node, inputs first, in cotengra's default order and without those in `removed`.
/// An input loses its repeated labels and those that no other tensor has.
/// Throws TreeTooLarge for a tree whose nodes have too many axes to hold in memory.
std::vector<Labels> nodeLabels(const Network& network, const Merges& merges, const Labels& removed = {});
/// The same for steps of any number of operands.
std::vector<Labels> stepLabels(const Network& network, const SsaPath& path, const Labels& removed);

Labels slicedLabels(const std::vector<Slice>& slices);
/// The sliced labels that are not projected.
Labels loopedLabels(const Tree& tree);
/// Replaces the looped slices. Projections stay.
Tree withSlices(Tree tree, const Labels& looped);

/// The tree's network with size 1 for each projected label.
Network projected(const Tree& tree);

/// Puts the operand with more inputs on the left, as cotengra does with a path.
Merges oriented(Merges merges);

/// The merges in the order in which they run: depth first, left before right.
std::vector<int> executionOrder(const Merges& merges);

} // namespace tensorbench::contraction
