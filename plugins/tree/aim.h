// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/search/goal.h"
#include "plugins/tree/tree_tool.h"

// What the flags ask of a tree, and the device for which its time is predicted.
namespace tensorbench::contraction {

struct Aim {
    Goal goal;
    ElementType type;
    std::string device{}; ///< As a sentence names it. Empty if no time is predicted.
    double deviceBytes = unlimited;
};

/// Whether times are predicted from a measurement of the processor, and not from fixed figures.
bool measuresProcessor(const Job& job);
int coresOf(const Job& job);

/// `processor` stands for this machine's, which is otherwise measured where the job needs that.
Aim aimOf(const Job& job, const ElementType& type, const std::optional<Processor>& processor = std::nullopt);

/// The column of a table that holds the objective's cost.
Column costColumn(Objective objective);

/// Slices the tree to the aim's limits. Throws BadInput if no slices meet them.
Tree fittedTree(const Tree& tree, const Aim& aim);

/// Adds the predicted time to the summary, and returns it as a phrase. Empty if there is none.
std::string reportPrediction(const Job& job, const Tree& tree, const Aim& aim);

} // namespace tensorbench::contraction
