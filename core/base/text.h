// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tensorbench {

std::string_view trimmed(std::string_view text);
std::string lowerCase(std::string_view text);
std::string replaceAll(std::string_view text, std::string_view from, std::string_view to);
/// Splits at any of the separators, and keeps empty parts.
std::vector<std::string> split(std::string_view text, std::string_view separators);

/// " Did you mean 'x'?" for the candidate nearest to a mistyped word, or nothing if none is near.
std::string didYouMean(std::string_view word, const std::vector<std::string>& candidates);

/// The candidate that a word is but one slip of the finger from, for where unknown words are allowed.
std::optional<std::string> misspeltFrom(std::string_view word, const std::vector<std::string>& candidates);

/// At most about so many bytes: the start and the end, with an ellipsis between.
std::string shortened(std::string_view text, std::size_t longest);
/// Without what would steer a terminal. Line ends and tabs stay.
std::string printable(std::string_view text);
/// The position of the first byte that is not UTF-8.
std::optional<std::size_t> findInvalidUtf8(std::string_view text);

/// The words as one line that a POSIX shell splits into the same words.
std::string shellCommand(const std::vector<std::string>& words);

} // namespace tensorbench
