// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/analysis.h"
#include "core/contraction/files/numpy_array.h"

#include <tensorbench/plugin.h>

// Shared by the tool's two modules: the plain one, and the one that also times the tree with LibTorch.
namespace tensorbench::contraction {

struct ElementType {
    std::string name; ///< PyTorch's name, or empty if no type has this size.
    std::int64_t bytes = 8;

    int realFlopsPerMultiplyAdd() const { return name.starts_with("complex") ? 8 : 2; }
    /// Real FLOPs for each byte that is read or written.
    double intensity(const Count& multiplyAdds, const Count& elements) const
    {
        return ratio(multiplyAdds, elements) * realFlopsPerMultiplyAdd() / static_cast<double>(bytes);
    }
};

/// From --dtype, or else from --dtype-bytes. A circuit's default is complex128.
ElementType elementTypeOf(const Job& job, bool isCircuit = false);

/// A tree with its costs.
struct Study {
    explicit Study(Tree studied) : tree(std::move(studied)), analysis(tree) {}

    Tree tree;
    Analysis analysis;
};

struct OpenedTree {
    Tree tree;
    std::vector<NumpyArray> arrays; ///< The inputs' values, if the file has them and they were asked for.
};

/// The tree that the job names, with a greedy path if it has none. Lists the others in its file.
OpenedTree openTree(const Job& job, bool wantsArrays = false);

bool wantsContraction(const Job& job);

/// Saves the tree as the job asks, and reports its costs.
Study reportTree(const Job& job, Tree tree, const ElementType& type);
/// Slices, optimizes and saves the tree as the job asks, then reports its costs.
Study studyTree(const Job& job, Tree tree, const ElementType& type);

} // namespace tensorbench::contraction
