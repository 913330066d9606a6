// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tensorbench::unicode {

enum class NormalForm { NFC, NFD, NFKC, NFKD };

/// The position of the first byte that is not part of valid UTF-8.
std::optional<std::size_t> findInvalid(std::string_view text);

// The rest take valid UTF-8.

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
