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
#include <array>
#include <cctype>
#include <cmath>

namespace tensorbench::memory {
namespace {

struct Card {
    Target target;
    std::vector<std::string> aliases{};
};
using Cards = std::map<std::string, Card>;

struct PeakField {
    std::string_view key;
    double Peaks::* member;
    double scale;
    std::string_view unit;
};
constexpr std::array peakFields{PeakField{"fp32", &Peaks::fp32Flops, 1e12, "TFLOP/s"},
                                PeakField{"tf32", &Peaks::tf32Flops, 1e12, "TFLOP/s"},
                                PeakField{"half", &Peaks::halfFlops, 1e12, "TFLOP/s"},
                                PeakField{"bandwidth", &Peaks::memoryBytesPerSecond, 1e9, "GB/s"},
                                PeakField{"link", &Peaks::linkBytesPerSecond, 1e9, "GB/s"}};

std::string withoutSeparators(std::string_view name)
{
    std::string letters = lowerCase(name);
    std::erase_if(letters, [](char c) { return c == ' ' || c == '-' || c == '_'; });
    return letters;
}

/// "NVIDIA GeForce RTX 4090" gives "4090".
std::string withoutBrand(std::string_view name)
{
    std::string letters = withoutSeparators(name);
    for (const char* word : {"nvidia", "geforce", "tesla", "rtx", "generation"})
        letters = replaceAll(letters, word, "");
    return letters;
}

Cards::iterator findKey(Cards& cards, const std::string& key)
{
    return std::ranges::find_if(cards, [&](const auto& card) { return isSameCardKey(card.first, key); });
}

/// Whether `wanted` is the name, alone or followed by the size on the box, as in "t416gb".
bool answersTo(const Target& card, std::string_view name, const std::string& wanted)
{
    const std::string own = withoutBrand(name);
    if (own.empty() || !wanted.starts_with(own))
        return false;
    const std::string rest = wanted.substr(own.size());
    if (rest.empty() || !rest.ends_with("gb") || rest.starts_with('0'))
        return rest.empty();
    // CUDA reports up to a tenth less than the size on the box.
    const double boxBytes = parseNumber(rest.substr(0, rest.size() - 2)).value_or(0) * (1 << 30);
    const auto bytes = static_cast<double>(card.cardBytes);
    return bytes > 0.9 * boxBytes && bytes <= boxBytes;
}

Cards::iterator findNamed(Cards& cards, const std::string& name)
{
    // A key comes first, so that a user's own card wins over a shipped alias.
    if (const auto keyed = findKey(cards, name); keyed != cards.end())
        return keyed;
    const std::string wanted = withoutBrand(name);
    return std::ranges::find_if(cards, [&](const auto& entry) {
        const Card& card = entry.second;
        std::vector<std::string> names = card.aliases;
        names.insert(names.end(), {entry.first, card.target.name});
        return std::ranges::any_of(names,
                                   [&](const auto& own) { return answersTo(card.target, own, wanted); });
    });
}

std::optional<Target> findCard(Cards& cards, const std::string& name)
{
    const auto card = findNamed(cards, name);
    return card == cards.end() ? std::nullopt : std::optional(card->second.target);
}

/// Whether the name is the first words of the key, as "a100" is of "a100-80gb".
bool isFamilyOf(const std::string& name, const std::string& key)
{
    for (std::size_t end = key.find('-'); end != std::string::npos; end = key.find('-', end + 1))
        if (const std::string family = withoutBrand(key.substr(0, end));
            !family.empty() && family == withoutBrand(name))
            return true;
    return false;
}

void setCardField(Card& card, const std::string& field, const Json& value, const std::string& where)
{
    Target& target = card.target;
    const std::string text = bareText(value);
    const double number = parseNumber(text).value_or(0);
    if (field == "name") {
        target.name = text;
    } else if (field == "aliases") {
        for (const Json& alias : value)
            card.aliases.push_back(bareText(alias));
    } else if (field == "memory" || field == "context") {
        const std::optional<std::int64_t> bytes = parseBytes(text);
        // No card is this small: the unit was left out.
        if (!bytes || *bytes < 0 || (*bytes > 0 && *bytes < 1 << 20))
            badInput("{} has {} '{}'. Write a size with its unit, such as 24 GiB.", where, field, text);
        (field == "memory" ? target.cardBytes : target.contextBytes) = *bytes;
    } else if (field == "capability") {
        if (std::isnan(number) || number <= 0 || number >= 50)
            badInput("{} has capability '{}'. Write a compute capability, such as 8.6.", where, text);
        target.capability = number;
    } else if (const auto peak = std::ranges::find(peakFields, field, &PeakField::key);
               peak != peakFields.end()) {
        if (std::isnan(number) || number <= 0 || number >= 1e6)
            badInput("{} has {} '{}'. Write a bare number of {}.", where, field, text, peak->unit);
        Peaks& peaks = target.peaks ? *target.peaks : target.peaks.emplace();
        peaks.*peak->member = number * peak->scale;
    } else {
        const std::vector<std::string> fields{"name", "aliases", "memory", "context",   "capability",
                                              "fp32", "tf32",    "half",   "bandwidth", "link"};
        badInput("{} has the unknown key '{}'.{} Use {}.", where, field, didYouMean(field, fields),
                 fmt::join(fields, ", "));
    }
}

void completePeaks(Peaks& peaks, const std::string& where)
{
    if (peaks.tf32Flops == 0)
        peaks.tf32Flops = peaks.fp32Flops;
    for (const PeakField& field : peakFields)
        if (peaks.*field.member == 0)
            badInput("{} lacks '{}', in {}. Give fp32, half, bandwidth and link together.", where, field.key,
                     field.unit);
}

void addCards(Cards& cards, const std::filesystem::path& file)
{
    constexpr std::int64_t usualContext = 512 << 20;
    const Json document = parseDocument(readDocumentText(file), file); // It may be empty.
    if (!document.is_object() && !document.is_null())
        badInput("{} is not a list of cards. Write lines such as 'my-card: {{memory: 24 GiB}}'.",
                 file.string());
    for (const auto& [key, fields] : document.items()) {
        const std::string where = fmt::format("{}: card '{}'", file.string(), key);
        if (!fields.is_object())
            badInput("{} has no keys. Write '{}: {{memory: 24 GiB}}'.", where, key);
        auto card = findKey(cards, key);
        if (card == cards.end())
            card =
                cards.emplace(key, Card{{.name = key, .contextBytes = usualContext, .capability = 8}}).first;
        for (const auto& [field, value] : fields.items())
            if (!value.is_null())
                setCardField(card->second, lowerCase(field), value, where);
        Target& target = card->second.target;
        target.limit = target.cardBytes;
        if (target.peaks)
            completePeaks(*target.peaks, where);
    }
}

Cards readCards()
{
    Cards cards;
    addCards(cards, resourcesFolder() / "cards.yaml");
    if (std::error_code unreadable; std::filesystem::exists(userCardsFile(), unreadable))
        addCards(cards, userCardsFile());
    return cards;
}

[[noreturn]] void refuseCardName(const Cards& cards, const std::string& name, std::string_view origin,
                                 std::string_view otherwise)
{
    std::vector<std::string> keys, family;
    for (const auto& card : cards) {
        keys.push_back(card.first);
        if (isFamilyOf(name, card.first))
            family.push_back(card.first);
    }
    if (family.size() > 1)
        badInput("{}: '{}' could be several cards. Choose one of {}.", origin, name, fmt::join(family, ", "));
    badInput("{}: there is no card '{}'.{} Choose one of {}. For any other, {}add it to {}.", origin, name,
             didYouMean(lowerCase(name), keys), fmt::join(keys, ", "), otherwise, userCardsFile().string());
}

/// "NVIDIA GeForce RTX 4090 Laptop GPU" gives "rtx-4090-laptop-gpu".
std::string keyForName(const std::string& name)
{
    std::string letters = lowerCase(name);
    std::ranges::replace_if(letters, [](unsigned char c) { return std::isalnum(c) == 0 && c != '.'; }, ' ');
    std::vector<std::string> words = split(letters, " ");
    std::erase_if(words, [](const std::string& word) {
        return word.empty() || word == "nvidia" || word == "geforce" || word == "tesla";
    });
    return words.empty() ? "my-card" : fmt::format("{}", fmt::join(words, "-"));
}

} // namespace

std::filesystem::path userCardsFile()
{
    return userConfigFolder() / "cards.yaml";
}

bool isSameCardKey(std::string_view first, std::string_view second)
{
    return withoutSeparators(first) == withoutSeparators(second);
}

CardPlace placeForCard(const std::string& name, std::int64_t cardBytes)
{
    Cards cards = readCards();
    const std::string key = keyForName(name);
    const std::string sizedKey = fmt::format("{}-{}gb", key, (cardBytes >> 30) + 1);
    // Cards of several sizes can share a name. ECC and the driver change the size by less than a tenth.
    for (const std::string& candidate : {name, key, sizedKey}) {
        const auto card = findNamed(cards, candidate);
        if (card == cards.end())
            continue;
        const Target& listed = card->second.target;
        if (listed.cardBytes == 0 || std::abs(listed.cardBytes - cardBytes) < cardBytes / 10)
            return {card->first, listed};
    }
    const bool isTaken = findCard(cards, key) || std::ranges::any_of(cards, [&](const auto& card) {
                             return isFamilyOf(key, card.first);
                         });
    return {isTaken ? sizedKey : key};
}

std::map<std::string, Target> knownCards()
{
    std::map<std::string, Target> targets;
    for (const auto& [key, card] : readCards())
        targets[key] = card.target;
    return targets;
}

std::optional<Target> cardNamed(const std::string& name)
{
    Cards cards = readCards();
    return findCard(cards, name);
}

Target cardTarget(const std::string& name, std::optional<std::int64_t> limit)
{
    Cards cards = readCards();
    std::optional<Target> card = findCard(cards, name);
    if (!card)
        refuseCardName(cards, name, "--target", "give --target gpu with --memory-limit, or ");
    card->limit = limit.value_or(card->cardBytes);
    if (card->limit == 0)
        badInput("--target {} has no memory size of its own. Give one with --memory-limit.", name);
    return *card;
}

std::vector<Target> listedCards(const std::vector<std::string>& names, std::string_view origin)
{
    Cards cards = readCards();
    std::erase_if(cards, [](const auto& card) { return card.second.target.cardBytes == 0; });
    std::vector<Target> targets;
    for (const std::string& name : names) {
        const std::optional<Target> card = findCard(cards, name);
        if (!card)
            refuseCardName(cards, name, origin, "");
        targets.push_back(*card);
    }
    return targets;
}

} // namespace tensorbench::memory
