// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/text.h"

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <numeric>

namespace tensorbench {
namespace {

std::size_t editDistance(std::string_view from, std::string_view to)
{
    // The work is quadratic, and a file's names may have any length.
    constexpr std::size_t longestCompared = 200;
    if (std::max(from.size(), to.size()) > longestCompared)
        return std::max(from.size(), to.size());
    std::vector<std::size_t> costs(to.size() + 1);
    std::iota(costs.begin(), costs.end(), 0);
    for (const char letter : from) {
        std::size_t diagonal = costs[0]++;
        for (std::size_t i = 0; i < to.size(); ++i) {
            const std::size_t replacing = diagonal + (letter == to[i] ? 0 : 1);
            diagonal = costs[i + 1];
            costs[i + 1] = std::min({replacing, costs[i] + 1, diagonal + 1});
        }
    }
    return costs.back();
}

/// With its length. A byte that is not UTF-8 gives -1.
std::pair<int, std::size_t> firstCodePoint(std::string_view text)
{
    const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
    utf8proc_int32_t code = bytes[0];
    const auto length = code < 0x80 ? 1 : utf8proc_iterate(bytes, std::ssize(text), &code);
    return {length > 0 ? code : -1, std::max<utf8proc_ssize_t>(length, 1)};
}

std::string shellWord(const std::string& word)
{
    constexpr std::string_view plain =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%";
    if (!word.empty() && word.find_first_not_of(plain) == std::string::npos)
        return word;
    return "'" + replaceAll(word, "'", R"('\'')") + "'";
}

} // namespace

std::string_view trimmed(std::string_view text)
{
    constexpr std::string_view blanks = " \t\r\n";
    const auto first = text.find_first_not_of(blanks);
    if (first == std::string_view::npos)
        return {};
    return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::string lowerCase(std::string_view text)
{
    std::string result(text);
    for (char& letter : result) {
        if (letter >= 'A' && letter <= 'Z')
            letter = static_cast<char>(letter - 'A' + 'a');
    }
    return result;
}

std::string replaceAll(std::string_view text, std::string_view from, std::string_view to)
{
    std::string result;
    for (auto at = text.find(from); !from.empty() && at != std::string_view::npos; at = text.find(from)) {
        result.append(text.substr(0, at)).append(to);
        text.remove_prefix(at + from.size());
    }
    return result.append(text);
}

std::vector<std::string> split(std::string_view text, std::string_view separators)
{
    std::vector<std::string> parts;
    while (true) {
        const auto at = text.find_first_of(separators);
        parts.emplace_back(text.substr(0, at));
        if (at == std::string_view::npos)
            return parts;
        text.remove_prefix(at + 1);
    }
}

std::string didYouMean(std::string_view word, const std::vector<std::string>& candidates)
{
    const std::string typed = lowerCase(word);
    const std::string* nearest = nullptr;
    std::size_t least = std::max<std::size_t>(2, typed.size() / 3) + 1;
    for (const std::string& candidate : candidates) {
        const std::string known = lowerCase(candidate);
        const bool isShortened = typed.size() >= 4 && known.starts_with(typed);
        const std::size_t distance = std::min(editDistance(typed, known), isShortened ? 2 : least);
        if (distance < least) {
            least = distance;
            nearest = &candidate;
        }
    }
    return nearest ? fmt::format(" Did you mean '{}'?", *nearest) : std::string();
}

std::optional<std::string> misspeltFrom(std::string_view word, const std::vector<std::string>& candidates)
{
    const std::string typed = lowerCase(word);
    for (const std::string& known : candidates) {
        const std::size_t distance = editDistance(typed, known);
        const bool swapsLetters = distance == 2 && std::ranges::is_permutation(typed, known);
        if (distance == 1 || swapsLetters || (distance > 0 && replaceAll(typed, "-", "_") == known))
            return known;
    }
    return std::nullopt;
}

std::string shortened(std::string_view text, std::size_t longest)
{
    if (text.size() <= longest)
        return std::string(text);
    const auto startOfCharacter = [&](std::size_t at) {
        for (int step = 0; step < 3 && at > 0 && (text[at] & 0xC0) == 0x80; ++step)
            --at;
        return at;
    };
    return fmt::format("{}…{}", text.substr(0, startOfCharacter(longest / 2)),
                       text.substr(startOfCharacter(text.size() - longest / 2)));
}

std::string printable(std::string_view text)
{
    std::string shown;
    while (!text.empty()) {
        auto [code, length] = firstCodePoint(text);
        const bool isControl = (code < ' ' && code != '\n' && code != '\t') || (code >= 0x7F && code < 0xA0);
        // A script's colours go whole, where their remains would litter its log.
        if (text.starts_with("\x1B["))
            length = std::min(text.find_first_not_of("0123456789;?", 2), text.size() - 1) + 1;
        else
            shown += code < 0 ? "\uFFFD" : isControl ? " " : text.substr(0, length);
        text.remove_prefix(length);
    }
    return shown;
}

std::optional<std::size_t> findInvalidUtf8(std::string_view text)
{
    for (std::size_t at = 0; at < text.size();) {
        const auto [code, length] = firstCodePoint(text.substr(at));
        if (code < 0)
            return at;
        at += length;
    }
    return std::nullopt;
}

std::string shellCommand(const std::vector<std::string>& words)
{
    std::string line;
    for (const std::string& word : words)
        line += (line.empty() ? "" : " ") + shellWord(word);
    return line;
}

} // namespace tensorbench
