// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/contraction/circuits/gates.h"

#include <cmath>
#include <numbers>

namespace tensorbench::contraction {
namespace {

using namespace std::complex_literals;
using std::numbers::pi;

/// e^(i angle). A part that is only the angle's rounding error is zero, so that rx(pi) is seen to be a flip.
std::complex<double> phase(double angle)
{
    const double noise = std::min(2e-16 * std::abs(angle), 1e-14);
    const auto exact = [&](double part) { return std::abs(part) < noise ? 0 : part; };
    return {exact(std::cos(angle)), exact(std::sin(angle))};
}

GateMatrix scaled(std::complex<double> factor, GateMatrix matrix)
{
    for (std::complex<double>& entry : matrix)
        entry *= factor;
    return matrix;
}

GateMatrix rotation(double theta, double phi, double lambda)
{
    const std::complex<double> half = phase(theta / 2);
    return {half.real(), -phase(lambda) * half.imag(), phase(phi) * half.imag(),
            phase(phi) * phase(lambda) * half.real()};
}

std::size_t sideOf(const GateMatrix& matrix)
{
    return static_cast<std::size_t>(std::lround(std::sqrt(matrix.size())));
}

/// Applies `ifZero` or `ifOne` by the value of a new first qubit.
GateMatrix chosen(const GateMatrix& ifZero, const GateMatrix& ifOne)
{
    const std::size_t side = sideOf(ifOne);
    GateMatrix both(4 * ifOne.size());
    for (std::size_t at = 0; at < ifOne.size(); ++at) {
        const std::size_t place = at / side * 2 * side + at % side;
        both[place] = ifZero[at];
        both[place + 2 * ifOne.size() + side] = ifOne[at];
    }
    return both;
}

GateMatrix controlled(GateMatrix matrix, int controls = 1)
{
    for (; controls > 0; --controls) {
        GateMatrix identity(matrix.size());
        for (std::size_t at = 0; at < matrix.size(); at += sideOf(matrix) + 1)
            identity[at] = 1;
        matrix = chosen(identity, matrix);
    }
    return matrix;
}

GateMatrix shift(double angle)
{
    return {1, 0, 0, phase(angle)};
}

GateMatrix aboutX(double angle)
{
    return rotation(angle, -pi / 2, pi / 2);
}

GateMatrix aboutZ(double angle)
{
    return {phase(-angle / 2), 0, 0, phase(angle / 2)};
}

GateMatrix aboutXX(double angle)
{
    const double stay = phase(angle / 2).real();
    const std::complex<double> flip = -1i * phase(angle / 2).imag();
    return {stay, 0, 0, flip, 0, stay, flip, 0, 0, flip, stay, 0, flip, 0, 0, stay};
}

} // namespace

std::span<const StandardGate> standardGates()
{
    static const GateMatrix pauliX{0, 1, 1, 0};
    static const GateMatrix pauliY{0, -1i, 1i, 0};
    static const GateMatrix pauliZ{1, 0, 0, -1};
    static const GateMatrix hadamard = scaled(std::numbers::sqrt2 / 2, {1, 1, 1, -1});
    static const GateMatrix rootOfX{0.5 + 0.5i, 0.5 - 0.5i, 0.5 - 0.5i, 0.5 + 0.5i};
    static const GateMatrix exchange{1, 0, 0, 0, 0, 0, 1, 0, 0, 1, 0, 0, 0, 0, 0, 1};
    static const std::vector<StandardGate> gates{
        {"U", 3, 1, [](auto& a) { return rotation(a[0], a[1], a[2]); }},
        {"CX", 0, 2, [](auto&) { return controlled(pauliX); }},
        {"u3", 3, 1, [](auto& a) { return rotation(a[0], a[1], a[2]); }},
        {"u", 3, 1, [](auto& a) { return rotation(a[0], a[1], a[2]); }},
        {"u2", 2, 1, [](auto& a) { return rotation(pi / 2, a[0], a[1]); }},
        {"u1", 1, 1, [](auto& a) { return shift(a[0]); }},
        {"p", 1, 1, [](auto& a) { return shift(a[0]); }},
        {"u0", 1, 1, [](auto&) { return shift(0); }},
        {"id", 0, 1, [](auto&) { return shift(0); }},
        {"delay", 1, 1, [](auto&) { return shift(0); }},
        {"x", 0, 1, [](auto&) { return pauliX; }},
        {"y", 0, 1, [](auto&) { return pauliY; }},
        {"z", 0, 1, [](auto&) { return pauliZ; }},
        {"h", 0, 1, [](auto&) { return hadamard; }},
        {"s", 0, 1, [](auto&) { return shift(pi / 2); }},
        {"sdg", 0, 1, [](auto&) { return shift(-pi / 2); }},
        {"t", 0, 1, [](auto&) { return shift(pi / 4); }},
        {"tdg", 0, 1, [](auto&) { return shift(-pi / 4); }},
        {"sx", 0, 1, [](auto&) { return rootOfX; }},
        {"sxdg", 0, 1, [](auto&) { return scaled(phase(-pi / 4), aboutX(-pi / 2)); }},
        {"rx", 1, 1, [](auto& a) { return aboutX(a[0]); }},
        {"ry", 1, 1, [](auto& a) { return rotation(a[0], 0, 0); }},
        {"rz", 1, 1, [](auto& a) { return aboutZ(a[0]); }},
        {"cx", 0, 2, [](auto&) { return controlled(pauliX); }},
        {"cy", 0, 2, [](auto&) { return controlled(pauliY); }},
        {"cz", 0, 2, [](auto&) { return controlled(pauliZ); }},
        {"ch", 0, 2, [](auto&) { return controlled(hadamard); }},
        {"csx", 0, 2, [](auto&) { return controlled(rootOfX); }},
        {"crx", 1, 2, [](auto& a) { return controlled(aboutX(a[0])); }},
        {"cry", 1, 2, [](auto& a) { return controlled(rotation(a[0], 0, 0)); }},
        {"crz", 1, 2, [](auto& a) { return controlled(aboutZ(a[0])); }},
        {"cu1", 1, 2, [](auto& a) { return controlled(shift(a[0])); }},
        {"cp", 1, 2, [](auto& a) { return controlled(shift(a[0])); }},
        {"cu3", 3, 2, [](auto& a) { return controlled(rotation(a[0], a[1], a[2])); }},
        {"cu", 4, 2, [](auto& a) { return controlled(scaled(phase(a[3]), rotation(a[0], a[1], a[2]))); }},
        {"swap", 0, 2, [](auto&) { return exchange; }},
        {"rxx", 1, 2, [](auto& a) { return aboutXX(a[0]); }},
        {"rzz", 1, 2, [](auto& a) { return chosen(aboutZ(a[0]), aboutZ(-a[0])); }},
        {"ccx", 0, 3, [](auto&) { return controlled(pauliX, 2); }},
        {"cswap", 0, 3, [](auto&) { return controlled(exchange); }},
        {"rccx", 0, 3, [](auto&) { return controlled(chosen(pauliZ, pauliY)); }},
        {"rc3x", 0, 4, [](auto&) { return controlled(scaled(1i, chosen(pauliZ, pauliY)), 2); }},
        {"c3x", 0, 4, [](auto&) { return controlled(pauliX, 3); }},
        {"c3sqrtx", 0, 4, [](auto&) { return controlled(rootOfX, 3); }},
        {"c4x", 0, 5, [](auto&) { return controlled(pauliX, 4); }}};
    return gates;
}

} // namespace tensorbench::contraction
