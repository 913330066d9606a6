// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/circuits/gates.h"
#include "core/contraction/network.h"

namespace tensorbench::contraction {

/// The network of the amplitude that --bitstring names.
Tree openCircuit(const Job& job, const Circuit& circuit);

} // namespace tensorbench::contraction
