// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <array>
#include <complex>
#include <span>
#include <string_view>
#include <vector>

namespace tensorbench::contraction {

/// Row-major. A gate's first qubit is the most significant bit of a row or column.
using GateMatrix = std::vector<std::complex<double>>;
using Angles = std::array<double, 4>;

struct StandardGate {
    std::string_view name;
    std::size_t angles;
    std::size_t qubits;
    GateMatrix (*matrix)(const Angles&);
};

/// The gates of qelib1.inc, as Qiskit ships it. OpenQASM 2 leaves a gate's global phase open, so these have
/// the phases of Qiskit's matrices.
std::span<const StandardGate> standardGates();

struct Gate {
    const StandardGate* kind = nullptr;
    Angles angles{};
    std::vector<int> qubits;
};

/// Qubits start in the state 0, and are numbered through the registers in the order of their declaration.
struct Circuit {
    int qubits = 0;
    std::vector<Gate> gates;
};

} // namespace tensorbench::contraction
