// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/network.h"

namespace tensorbench::contraction {

/// opt_einsum's format: each step takes tensors out of a list by position, and appends their contraction.
using LinearPath = std::vector<std::vector<std::int64_t>>;

/// A step of more than two tensors takes them from left to right. Throws BadInput for a path that does not
/// contract `inputs` tensors to one.
Merges mergesOfPath(const LinearPath& path, int inputs, const std::string& origin);

/// Pairs, in the order in which they run.
LinearPath pathOfMerges(const Merges& merges);

} // namespace tensorbench::contraction
