// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace tensorbench {

/// Consecutive tokens, of which some are scored. The others are context.
struct Passage {
    std::vector<std::int64_t> ids;
    std::vector<bool> isScored; ///< Never true for the first.

    /// All tokens from `first` on are scored.
    static Passage scoredFrom(std::vector<std::int64_t> ids, std::int64_t first);
};

/// Cuts a long text into overlapping passages, so that each token after the first is scored once.
struct Stride {
    /// The tokens [start, end), of which those from `firstScored` on are new.
    struct Span {
        std::int64_t start, firstScored, end;
    };

    std::int64_t context = 1; ///< The most tokens that the model reads at once.
    std::int64_t step = 1;    ///< How many tokens each passage after the first scores. At most `context`.
    /// The text's first token, where that is a BOS. It replaces the first token of each later passage too.
    std::optional<std::int64_t> bos{};

    /// The first span has `firstScored` 1, and each later one the `end` of the one before.
    Span spanAt(std::int64_t firstScored, std::int64_t tokens) const;
    /// Together, these score the tokens that `whole` scores, in order.
    std::vector<Passage> cut(const Passage& whole) const;
};

} // namespace tensorbench
