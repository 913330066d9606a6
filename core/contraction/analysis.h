// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/count.h"

namespace tensorbench::contraction {

/// A step as a batch of m×k by k×n matrix products.
struct MatmulShape {
    Count batch;
    Count m;
    Count k;
    Count n;

    /// "mul" where nothing is summed, else "mm" or "bmm".
    const char* kind() const { return k == 1 ? "mul" : batch == 1 ? "mm" : "bmm"; }
    /// Both operands and the result.
    Count elements() const { return batch * (m * k + k * n + m * n); }
};

/// One pairwise contraction. Here and below, `flops` are multiply-adds in one slice.
struct Step {
    int number = 0; ///< The step's number in cotengra, which counts the preprocessing of inputs first.
    int node = 0;
    std::array<int, 2> operands{};
    MatmulShape shape;
    Count flops;
    Count outputSize;
    std::size_t shapeNumber = 0; ///< An index into Analysis::shapes.
};

/// The steps of one shape.
struct ShapeTotal {
    MatmulShape shape;
    int count = 0;
    Count flops;
    Count written;
};

/// The exact costs of a tree.
struct Analysis {
    explicit Analysis(const Tree& tree);

    Count totalFlops() const { return flops * slices; }
    /// The shapes other than elementwise products.
    std::vector<ShapeTotal> matmulShapes() const;

    std::vector<Labels> axes;       ///< The axes of each node.
    int preprocessed = 0;           ///< Inputs that first need a trace, a diagonal or a sum.
    std::vector<Step> steps;        ///< In the order in which they run.
    std::vector<ShapeTotal> shapes; ///< In first-seen order.
    Count slices = 1;
    Count flops;
    Count written;
    Count largestOutput;
};

} // namespace tensorbench::contraction
