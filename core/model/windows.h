// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstdint>
#include <vector>

namespace tensorbench {

/// Validation windows. Each is `rows` × `length` consecutive tokens, and one more for the last target.
struct Windows {
    std::int64_t rows = 0;
    std::int64_t length = 0;
    std::vector<std::int64_t> starts{};
    std::int64_t movedBack = 0; ///< How many would have run past the end of the data.

    std::int64_t tokensNeeded() const { return (rows * length) + 1; }
    /// How many different tokens of the data are scored. Windows may overlap.
    std::int64_t distinctTokens() const;
};

/// Starts are Python's `Random(42).randrange(0, tokens - length - 1)`, moved back where the window would
/// overrun. There must be tokens for one window.
Windows chooseWindows(std::int64_t tokens, std::int64_t rows, std::int64_t length, std::int64_t count);
/// Windows side by side, no more and no larger than asked, that read the data at most once.
Windows tileWindows(std::int64_t tokens, std::int64_t rows, std::int64_t length, std::int64_t count);

} // namespace tensorbench
