// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

// What a network or a tree may ask for. docs/limits.md lists these for users.

#include <cstddef>

namespace tensorbench::limits {

/// The size of a JSON file. It needs a limit because it is parsed before its axes can be counted.
inline constexpr std::size_t networkBytes = 64'000'000;
inline constexpr std::size_t equationBytes = 1'000'000;
/// The axes of all inputs together, plus one for each input.
inline constexpr std::size_t inputAxes = 5'000'000;
/// The axes of all intermediate tensors together, which can grow as the square of the inputs' axes.
inline constexpr std::size_t intermediateAxes = 100'000'000;

/// log2 of a tensor's elements, and of the number of slices. Exact arithmetic takes time quadratic in it.
inline constexpr double treeWidth = 16'384;
/// The steps times the largest width. It bounds the digits of all the steps' exact counts together.
inline constexpr double stepsTimesWidth = 2e8;

inline constexpr std::size_t circuitBytes = 16'000'000;
inline constexpr int circuitQubits = 100'000;
/// After the gates that a file defines are expanded.
inline constexpr std::size_t circuitGates = 200'000;
/// The arguments, the operations in angles and the matrix entries of that expansion. A definition may be
/// empty, so the number of gates does not bound it.
inline constexpr std::size_t circuitWork = 10'000'000;
/// Of an angle's brackets, and of definitions that use each other.
inline constexpr int circuitDepth = 200;

/// The elements of a result that tasks add up. Each sum travels as a line of text.
inline constexpr std::size_t resultOfTasks = 1 << 20;
inline constexpr std::size_t slicesOfTasks = std::size_t{1} << 53;

/// The values that are visited in a pickle once its shared references are followed.
inline constexpr std::size_t treeVisitAllowance = 10'000'000;
inline constexpr std::size_t treeVisitRatio = 4;

} // namespace tensorbench::limits
