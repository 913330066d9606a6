// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/circuits/gates.h"
#include "core/contraction/network.h"

namespace tensorbench::contraction {

/// A simplified network, with its values and no path, whose value is the amplitude of `bits` after the
/// circuit. There is a bit for each qubit.
Tree amplitudeNetwork(const Circuit& circuit, const std::vector<bool>& bits);

} // namespace tensorbench::contraction
