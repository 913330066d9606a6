// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/base/document_limits.h"

#include <cstddef>
#include <cstdint>

// What a file may ask of the readers. docs/limits.md lists these for users.
namespace tensorbench::limits {

inline constexpr std::uint64_t mebibyte = std::uint64_t{1} << 20;

inline constexpr std::size_t shards = 10'000;

inline constexpr std::size_t objectDepth = 200;
/// The memory that a pickle's tensor list and metadata take once shared references are written out.
inline constexpr std::uint64_t expandedObjectBytes = 512 * mebibyte;

inline constexpr std::size_t zipEntries = 1'000'000;
inline constexpr std::uint64_t inflatedAllowance = 256 * mebibyte;
inline constexpr std::uint64_t inflatedRatio = 20;

inline constexpr std::uint64_t ggufEntries = 500'000; ///< Tensors, and metadata keys.
inline constexpr std::size_t ggufValues = 4'000'000;  ///< In the lists that are shown.
inline constexpr int ggufListDepth = 8;

/// The values that are searched for the tensors inside one tensor subclass.
inline constexpr int subclassValues = 256;

/// An adapter's rank_pattern or alpha_pattern, and the two factors of one update.
inline constexpr std::size_t adapterPatterns = 2000;
inline constexpr std::size_t adapterPattern = 500; ///< Characters.
inline constexpr std::int64_t adapterFactorElements = std::int64_t{1} << 26;

inline constexpr std::size_t tensorRank = 64;
inline constexpr std::int64_t tensorElements = std::int64_t{1} << 40;
/// Views can repeat their storage, by zero strides or by sharing it.
inline constexpr std::uint64_t viewAllowance = 4096 * mebibyte;
inline constexpr std::uint64_t viewRatio = 1000;

inline constexpr std::uint64_t textBytes = 1024 * mebibyte;

} // namespace tensorbench::limits
