// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/memory/allocator/cards.h"

#include "core/base/documents.h"
#include "core/base/errors.h"
#include "core/base/installation.h"
#include "core/base/json_text.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace tensorbench::memory {
namespace {

using Cards = std::map<std::string, Target>;

std::filesystem::path userCardsFile()
{
    return userConfigFolder() / "cards.yaml";
}

Cards::iterator findCard(Cards& cards, const std::string& key)
{
    const auto essence = [](const std::string& text) {
        std::string letters = lowerCase(text);
        std::erase_if(letters, [](char c) { return c == ' ' || c == '-' || c == '_'; });
        return letters;
    };
    return std::ranges::find_if(cards, [&](const auto& card) { return essence(card.first) == essence(key); });
}

void setCardField(Target& card, const std::string& field, const std::string& text, const std::string& where)
{
    if (field == "name") {
        card.name = text;
    } else if (field == "memory" || field == "context") {
        const std::optional<std::int64_t> bytes = parseBytes(text);
        // No card is this small: the unit was left out.
        if (!bytes || *bytes < 0 || (*bytes > 0 && *bytes < 1 << 20))
            badInput("{} has {} '{}'. Write a size with its unit, such as 24 GiB.", where, field, text);
        (field == "memory" ? card.cardBytes : card.contextBytes) = *bytes;
    } else if (field == "capability") {
        const std::optional<double> number = parseNumber(text);
        if (!number || std::isnan(*number) || *number <= 0 || *number >= 50)
            badInput("{} has capability '{}'. Write a compute capability, such as 8.6.", where, text);
        card.capability = *number;
    } else {
        badInput("{} has the unknown key '{}'.{} Use name, memory, context or capability.", where, field,
                 didYouMean(field, {"name", "memory", "context", "capability"}));
    }
}

void addCards(Cards& cards, const std::filesystem::path& file)
{
    constexpr std::int64_t usualContext = 512 << 20;
    const Json document = readDocument(file);
    if (!document.is_object() && !document.is_null())
        badInput("{} is not a list of cards. Write lines such as 'my-card: {{memory: 24 GiB}}'.",
                 file.string());
    for (const auto& [key, fields] : document.items()) {
        const std::string where = fmt::format("{}: card '{}'", file.string(), key);
        if (!fields.is_object())
            badInput("{} has no keys. Write '{}: {{memory: 24 GiB}}'.", where, key);
        auto card = findCard(cards, key);
        if (card == cards.end())
            card =
                cards.emplace(key, Target{.name = key, .contextBytes = usualContext, .capability = 8}).first;
        for (const auto& [field, value] : fields.items())
            if (!value.is_null())
                setCardField(card->second, lowerCase(field), bareText(value), where);
        card->second.limit = card->second.cardBytes;
    }
}

} // namespace

std::map<std::string, Target> knownCards()
{
    Cards cards;
    addCards(cards, resourcesFolder() / "cards.yaml");
    if (std::error_code unreadable; std::filesystem::exists(userCardsFile(), unreadable))
        addCards(cards, userCardsFile());
    return cards;
}

Target cardTarget(const std::string& key, std::optional<std::int64_t> limit)
{
    Cards cards = knownCards();
    const auto found = findCard(cards, key);
    if (found == cards.end()) {
        std::vector<std::string> keys;
        for (const auto& card : cards)
            keys.push_back(card.first);
        badInput("--target: there is no card '{}'.{} Choose one of {}, or add yours to {}.", key,
                 didYouMean(lowerCase(key), keys), fmt::join(keys, ", "), userCardsFile().string());
    }
    Target card = found->second;
    card.limit = limit.value_or(card.cardBytes);
    if (card.limit == 0)
        badInput("--target {} has no memory size of its own. Give one with --memory-limit.", key);
    return card;
}

} // namespace tensorbench::memory
