// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <string>
#include <string_view>

namespace tensorbench::unicode {

enum class NormalForm { NFC, NFD, NFKC, NFKD };

// All of these take valid UTF-8.

/// Throws BadInput for a text past the limit on combining marks.
std::string normalised(std::string_view text, NormalForm form);

struct Character {
    char32_t code = 0;
    std::size_t length = 0; ///< In bytes, and zero for an empty text.

    bool isSpace() const;
    bool isWordCharacter() const;
};

Character firstCharacter(std::string_view text);
Character lastCharacter(std::string_view text);

} // namespace tensorbench::unicode
