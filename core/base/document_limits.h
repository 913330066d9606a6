// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

// What JSON and YAML text may ask of the readers. docs/limits.md lists these for users.

#include <cstddef>

namespace tensorbench::limits {

/// Of a config or a job file.
inline constexpr std::size_t typedBytes = 16'000'000;
inline constexpr std::size_t jsonBytes = 100'000'000;
inline constexpr std::size_t jsonValues = 8'000'000;
inline constexpr std::size_t documentDepth = 200;

/// YAML takes some thirty times the time and memory of JSON.
inline constexpr std::size_t yamlBytes = 2'000'000;
/// Commas, colons, dashes and opening brackets. yaml-cpp may buffer all of them before its first event.
inline constexpr std::size_t yamlMarks = 500'000;

inline constexpr std::size_t overrides = 10'000;

/// Values and characters that aliases may add: so many for each byte of the text, up to a total.
inline constexpr std::size_t aliasRatio = 100;
inline constexpr std::size_t aliasTotal = 1'000'000;

} // namespace tensorbench::limits
