// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/cli/card_offer.h"

#include "core/base/atomic_output.h"
#include "core/base/documents.h"
#include "core/base/text.h"
#include "core/memory/allocator/cards.h"
#include "core/memory/allocator/saved_card.h"

#include <fmt/format.h>
#include <unistd.h>

#include <iostream>

namespace tensorbench::cli {
namespace {

/// Rounded to the safe side. A listed card keeps its name, its capability and its peaks.
memory::CardEntry measuredEntry(const Report& report, const memory::CardPlace& place)
{
    constexpr std::int64_t mebibyte = 1 << 20;
    memory::CardEntry entry{place.key};
    if (!place.listed)
        entry.fields["name"] = report.environment.at("card");
    entry.fields["memory"] =
        fmt::format("{} MiB", report.summary.at("card_bytes").get<std::int64_t>() / mebibyte);
    if (const Json& context = report.summary.at("context_bytes"); !context.is_null())
        entry.fields["context"] =
            fmt::format("{} MiB", (context.get<std::int64_t>() + mebibyte - 1) / mebibyte);
    if (const Json& capability = report.environment.at("capability");
        !place.listed || capability != place.listed->capability)
        entry.fields["capability"] = capability;
    return entry;
}

std::string describeChange(const memory::CardEntry& entry, const memory::CardPlace& place)
{
    std::string text =
        fmt::format("\nAs measured, for {}:\n  {}\n", memory::userCardsFile().string(), entry.line());
    if (place.listed && place.listed->cardBytes > 0)
        text += fmt::format("Until now, {} has had {} MiB and a context of {} MiB.\n", place.key,
                            place.listed->cardBytes >> 20, place.listed->contextBytes >> 20);
    if (!entry.fields.contains("context"))
        text +=
            "The context is left out, since it could not be told from other programs' memory. Run this again "
            "while the card is idle.\n";
    return text;
}

} // namespace

CardOffer::CardOffer(bool isRequested) : m_isRequested(isRequested)
{
    if (isRequested) {
        memory::knownCards();
        requireWritable(memory::userCardsFile());
    }
}

void CardOffer::operator()(const Report& report) const
{
    const Json& bytes = memberOf(report.summary, "card_bytes");
    if (bytes.is_null() || !report.environment.contains("card")) {
        if (m_isRequested && report.status != Status::BadInput)
            std::cerr << "warning: No card was measured, so --save-card saves nothing.\n";
        return;
    }
    if (!m_isRequested && (::isatty(STDIN_FILENO) == 0 || ::isatty(STDERR_FILENO) == 0)) {
        std::cerr << "--save-card saves the card's measured figures for `batch --target`.\n";
        return;
    }
    const memory::CardPlace place = memory::placeForCard(report.environment.at("card"), bytes);
    const memory::CardEntry entry = measuredEntry(report, place);
    std::cerr << printable(describeChange(entry, place));
    if (!m_isRequested) {
        std::cerr << "Save it? [y/N] ";
        if (std::string reply; !std::getline(std::cin, reply) || !lowerCase(trimmed(reply)).starts_with('y'))
            return;
    }
    memory::saveCard(entry);
    std::cerr << printable(fmt::format("Saved. `batch --target {}` now uses it.\n", entry.key));
}

} // namespace tensorbench::cli
