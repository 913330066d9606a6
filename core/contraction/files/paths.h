// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/network.h"

namespace tensorbench::contraction {

/// opt_einsum's format: each step takes tensors out of a list by position, and appends their contraction.
using LinearPath = std::vector<std::vector<std::int64_t>>;

/// These throw BadInput for a path that does not contract `inputs` tensors to one.
SsaPath ssaOfLinear(const LinearPath& path, int inputs, const std::string& origin);
SsaPath checkedSsa(const std::vector<std::vector<std::int64_t>>& path, int inputs, const std::string& origin);

/// Splits each step of more than two operands into pairs: at the cheapest order if it is small, else
/// greedily.
Merges mergesOfSteps(const Network& network, const SsaPath& path, const Labels& sliced);

/// Pairs, in the order in which they run.
LinearPath pathOfMerges(const Merges& merges);

} // namespace tensorbench::contraction
