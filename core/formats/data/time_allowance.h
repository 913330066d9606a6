// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <chrono>
#include <cstddef>

namespace tensorbench {

/// Processor time that a tokenizer's patterns earn by getting through the text. PCRE2's own limit holds for
/// one position at a time, and a text has millions.
class TimeAllowance {
public:
    TimeAllowance();

    void earn(std::size_t bytes);
    /// Cheap enough to ask after every word.
    bool isSpent();

private:
    std::chrono::nanoseconds m_allowed; ///< On this thread's processor clock.
    std::chrono::nanoseconds m_lastAsked{};
};

} // namespace tensorbench
