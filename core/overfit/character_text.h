// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tensorbench::overfit {

/// A text whose tokens are its characters, numbered in code point order.
class CharacterText {
public:
    /// Takes UTF-8. Throws BadInput for a text with fewer than two different characters.
    explicit CharacterText(std::string_view text);

    /// Numbers the characters from `id` instead of from zero.
    void startAt(std::int64_t id);
    std::int64_t firstId() const { return m_firstId; }

    const std::vector<std::int64_t>& ids() const { return m_ids; }
    std::int64_t alphabetSize() const { return std::ssize(m_alphabet); }
    /// One fewer than the characters: the last has no successor to predict.
    std::int64_t positions() const { return std::ssize(m_ids) - 1; }

    /// An id outside the alphabet reads as "[300]".
    std::string spell(std::int64_t id) const;
    std::string spell(std::span<const std::int64_t> ids) const;

private:
    std::vector<std::string> m_alphabet;
    std::vector<std::int64_t> m_ids;
    std::int64_t m_firstId = 0;
};

} // namespace tensorbench::overfit
