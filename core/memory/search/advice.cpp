// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/memory/search/advice.h"

#include "core/memory/allocator/cards.h"
#include "core/memory/trace/breakdown.h"

#include <algorithm>
#include <set>

namespace tensorbench::memory {
namespace {

constexpr std::int64_t shortestUsefulSequence = 16;

class RemedySearch {
public:
    RemedySearch(const DryRun& dryRun, const Settings& settings, std::int64_t batch, const Target& target)
        : m_dryRun(dryRun), m_original(settings), m_batch(batch), m_target(target)
    {
    }

    std::vector<Remedy> run()
    {
        // Those that change training least come first.
        const std::vector<std::function<void(Settings&)>> changes{
            [](Settings& s) { s.checkpointing = true; },
            [](Settings& s) { s.precision = s.precision == "fp32" ? "amp" : s.precision; },
            [](Settings& s) { s.optimizer = s.optimizer == "adamw" ? "adamw-fused" : s.optimizer; },
            [](Settings& s) { s.precision = "bf16"; },
            [](Settings& s) { s.optimizer = s.optimizer == "sgd" ? "sgd" : "momentum"; },
            [](Settings& s) { s.optimizer = "sgd"; }};
        for (const auto& change : changes) {
            Settings alone = m_original;
            change(alone);
            offerIfBetter(alone, m_original);
        }
        offerShorterSequence(m_original);

        Settings together = m_original;
        for (const auto& change : changes) {
            Settings next = together;
            change(next);
            if (!solved() && offerIfBetter(next, together))
                together = next;
        }
        if (!solved())
            offerShorterSequence(together);
        return m_offers;
    }

private:
    bool solved() const { return std::ranges::any_of(m_offers, &Remedy::fits); }

    const Remedy& evaluate(const Settings& settings)
    {
        if (!m_evaluated.contains(settings)) {
            const Usage usage = usageOn(m_target, m_dryRun(settings, m_batch, m_target));
            m_evaluated[settings] = {settings, "", usage.reserved + m_target.contextBytes,
                                     usage.fits(m_target)};
        }
        return m_evaluated.at(settings);
    }

    bool offerIfBetter(const Settings& settings, const Settings& before)
    {
        const Remedy& remedy = evaluate(settings);
        const std::int64_t bytesBefore = evaluate(before).bytes;
        if (remedy.bytes >= bytesBefore - (remedy.fits ? 0 : bytesBefore / 100))
            return false;
        if (std::ranges::find(m_offers, settings, &Remedy::settings) == m_offers.end())
            m_offers.push_back(remedy);
        return true;
    }

    void offerShorterSequence(const Settings& before)
    {
        Settings shorter = before;
        shorter.seq = shortestUsefulSequence;
        if (before.seq <= shorter.seq || !evaluate(shorter).fits)
            return;
        for (Settings longer = shorter; (longer.seq *= 2) < before.seq && evaluate(longer).fits;)
            shorter = longer;
        offerIfBetter(shorter, before);
    }

    const DryRun& m_dryRun;
    const Settings& m_original;
    std::int64_t m_batch;
    const Target& m_target;
    std::map<Settings, Remedy> m_evaluated;
    std::vector<Remedy> m_offers;
};

} // namespace

std::vector<Remedy> findRemedies(const DryRun& dryRun, const Settings& settings, std::int64_t batch,
                                 const Target& target)
{
    return RemedySearch(dryRun, settings, batch, target).run();
}

std::optional<Remedy> findLargerCard(const Forecast& forecast, const Settings& settings, std::int64_t batch)
{
    const Trace trace = forecast.trace(batch);
    std::optional<Remedy> best;
    std::int64_t smallest = 0;
    for (const auto& [key, card] : knownCards()) {
        const Usage usage = usageOn(card, trace);
        if (usage.fits(card) && (!best || card.limit < smallest)) {
            best = {settings, key, usage.reserved + card.contextBytes, true};
            smallest = card.limit;
        }
    }
    return best;
}

void sweepSequenceLengths(const DryRun& dryRun, const Settings& settings, const Target& target,
                          const Forecast& forecast, const SequenceSweep& sweep)
{
    std::set<std::int64_t> lengths{settings.seq};
    for (std::int64_t length = shortestUsefulSequence; length <= sweep.longest; length *= 2) {
        if (length >= sweep.shortest)
            lengths.insert(length);
    }
    // A recurrent model's trace grows with the length, and so does the time to make it.
    constexpr std::size_t mostEvents = 100'000;
    const Trace chosen = forecast.trace(2);
    for (const std::int64_t seq : lengths) {
        Settings changed = settings;
        changed.seq = seq;
        const Forecast other = seq == settings.seq ? forecast : Forecast(dryRun, changed, target);
        const Trace trace = other.trace(2);
        if (seq != settings.seq && trace.events == chosen.events)
            return;
        const std::int64_t maxBatch = other.search(sweep.ceiling).maxBatch;
        sweep.found(seq, maxBatch);
        const bool isSlow = trace.events.size() > std::max(mostEvents, chosen.events.size() * 3 / 2);
        if (seq >= settings.seq && (maxBatch == 0 || isSlow))
            return;
    }
}

std::int64_t recommendedBatch(const SearchResult& result, const std::optional<Usage>& usage,
                              const Target& target)
{
    const bool isExactLimit = result.firstFailure == result.maxBatch + 1;
    const bool hasHeadroom = usage && usage->reserved <= target.tensorLimit() / 100 * 85;
    return !isExactLimit && hasHeadroom ? result.maxBatch : result.recommended();
}

std::optional<Accumulation> planAccumulation(std::int64_t globalBatch, const SearchResult& result,
                                             std::int64_t recommended, const Forecast* forecast,
                                             const Target& target)
{
    std::int64_t largest = recommended;
    if (globalBatch <= largest)
        return Accumulation{globalBatch, 1};
    if (forecast && largest > 0) {
        const auto usage = [&](std::int64_t batch) {
            return usageOn(target, withResidentGradients(forecast->trace(batch)));
        };
        const SearchResult resident =
            searchBatch([&](std::int64_t batch) { return usage(batch).fits(target); }, result.maxBatch);
        largest = std::min(recommended, recommendedBatch(resident, usage(resident.decidingBatch()), target));
    }
    for (std::int64_t microBatch = largest; microBatch > 0; --microBatch)
        if (globalBatch % microBatch == 0)
            return Accumulation{microBatch, globalBatch / microBatch};
    return std::nullopt;
}

} // namespace tensorbench::memory
