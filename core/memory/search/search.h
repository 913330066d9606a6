// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace tensorbench::memory {

enum class Outcome : std::uint8_t { Found, NothingFits, CeilingReached };

std::string outcomeName(Outcome outcome);

struct SearchResult {
    Outcome outcome = Outcome::NothingFits;
    std::int64_t maxBatch = 0;
    std::int64_t firstFailure = 0; ///< The smallest size known not to fit. Zero at the ceiling.

    /// The maximum or, where nothing fits, the smallest size.
    std::int64_t decidingBatch() const { return maxBatch > 0 ? maxBatch : firstFailure; }
    /// 85% of the maximum, or the maximum itself up to 2.
    std::int64_t recommended() const { return maxBatch <= 2 ? maxBatch : maxBatch * 85 / 100; }
};

using Fits = std::function<bool(std::int64_t batch)>;
/// The expected maximum. It is asked again after each trial, so that it can learn.
using Guess = std::function<std::int64_t()>;

/// Finds a size that fits while the next does not, and tries the recommendation too. No size is tried twice.
/// It follows the guess while the trials bear it out; otherwise it doubles, then bisects.
SearchResult searchBatch(const Fits& fits, std::int64_t ceiling, const Guess& guess = {});

/// Tries the sizes in rising order, up to the first that does not fit.
SearchResult tryBatches(const Fits& fits, const std::vector<std::int64_t>& batches);

} // namespace tensorbench::memory
