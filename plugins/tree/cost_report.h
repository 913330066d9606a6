// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "plugins/tree/tree_tool.h"

namespace tensorbench::contraction {

/// The answer and the summary.
void reportCosts(const Job& job, const Study& study, const ElementType& type);
/// The tables and charts of steps and shapes.
void reportDetails(const Job& job, const Study& study, const ElementType& type);

/// Starts the table that compares the trees of one file.
void startTreeList(const Job& job);
void addToTreeList(const Job& job, std::size_t position, const Study& study, const ElementType& type);

/// "1.07e+18 multiply-adds in 64 slices"
std::string costPhrase(const Analysis& analysis);
/// A JSON number if that is exact, otherwise a string of digits.
Json countCell(const Count& count);

} // namespace tensorbench::contraction
