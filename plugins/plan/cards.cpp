// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/plan/cards.h"

#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/memory/allocator/cards.h"
#include "plugins/common/model_inputs.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

namespace tensorbench::plan {
namespace {

constexpr const char* separators = ",; \t\r\n";

Card* findSame(Cards& cards, const memory::Target& target)
{
    const auto found = std::ranges::find_if(cards.list, [&](const Card& card) {
        return card.target.name == target.name && card.target.cardBytes == target.cardBytes;
    });
    return found == cards.list.end() ? nullptr : &*found;
}

/// Takes the currency's sign out of the text.
std::string takeCurrency(std::string& text)
{
    std::string currency;
    for (const char* sign : {"$", "€", "£", "¥", "₹"}) {
        if (text.find(sign) == std::string::npos)
            continue;
        if (!currency.empty())
            badInput("--prices mixes {} and {}. Give all prices in one currency.", currency, sign);
        currency = sign;
        text = replaceAll(text, sign, "");
    }
    return currency;
}

/// A card's name may hold spaces, so "a=1, b c=2" is cut at each "=", and after the price that follows it.
std::vector<std::pair<std::string, double>> parsePrices(const std::string& text)
{
    const auto refuse = [&] {
        badInput(
            "--prices: '{}' is not a list of cards with prices above zero. Write it as h100=2.50 t4=0.35, "
            "with a decimal point.",
            shortened(text, 200));
    };
    const std::vector<std::string> pieces = split(text, "=:");
    std::vector<std::pair<std::string, double>> prices;
    std::string name(trimmed(pieces.front()));
    for (std::size_t index = 1; index < pieces.size(); ++index) {
        const std::string_view piece = trimmed(pieces[index]);
        const std::size_t end = std::min(piece.find_first_of(separators), piece.size());
        const double price = parseNumber(piece.substr(0, end)).value_or(0);
        if (name.empty() || !std::isfinite(price) || price <= 0)
            refuse();
        prices.emplace_back(name, price);
        name = piece.substr(std::min(piece.find_first_not_of(separators, end), piece.size()));
        const bool mayHaveDecimalComma = piece.substr(end).starts_with(',') &&
                                         name.size() + end + 1 == piece.size() &&
                                         name.find_first_of("0123456789") == 0;
        if (mayHaveDecimalComma && !memory::cardNamed(name))
            refuse();
    }
    if (!name.empty())
        refuse();
    return prices;
}

void addPrices(const Job& job, Cards& cards)
{
    std::string text = fmt::format("{}", fmt::join(listOf<std::string>(job, "prices"), " "));
    cards.currency = takeCurrency(text);
    for (const auto& [name, price] : parsePrices(text)) {
        const memory::Target target = memory::listedCards({name}, "--prices").front();
        Card* card = findSame(cards, target);
        if (!card) {
            job.warn(fmt::format("The price of the {} has no effect, since --targets does not list it.",
                                 target.name));
            continue;
        }
        if (card->price.value_or(price) != price)
            badInput("--prices gives the {} two prices, {} and {}. Keep one.", target.name, *card->price,
                     price);
        card->price = price;
    }
}

} // namespace

bool Cards::hasPrices() const
{
    return std::ranges::any_of(list, [](const Card& card) { return card.price.has_value(); });
}

Cards cardsOf(const Job& job)
{
    std::vector<std::string> names;
    for (const std::string& item : listOf<std::string>(job, "targets")) {
        for (const std::string& name : split(item, ",;")) {
            if (!trimmed(name).empty())
                names.emplace_back(trimmed(name));
        }
    }
    if (names.empty())
        badInput("--targets names no card. Give some, such as rtx-4090 h100.");
    const std::vector<memory::Target> targets = memory::listedCards(names, "--targets");
    Cards cards;
    for (std::size_t index = 0; index < names.size(); ++index) {
        if (findSame(cards, targets[index]))
            continue;
        cards.list.push_back({names[index], targets[index]});
        if (!targets[index].peaks)
            job.warn(fmt::format("The {} has no speed or cost, since cards.yaml gives no peaks for it.",
                                 targets[index].name));
    }
    if (job.has("prices"))
        addPrices(job, cards);
    return cards;
}

} // namespace tensorbench::plan
