// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace tensorbench {
namespace {

std::size_t editDistance(std::string_view from, std::string_view to)
{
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

std::string shellCommand(const std::vector<std::string>& words)
{
    std::string line;
    for (const std::string& word : words)
        line += (line.empty() ? "" : " ") + shellWord(word);
    return line;
}

} // namespace tensorbench
