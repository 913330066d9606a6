// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/memory/search/advice.h"

#include "core/memory/trace/breakdown.h"
#include "core/memory/allocator/cards.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

namespace tensorbench::memory {
namespace {

constexpr std::int64_t shortestUsefulSequence = 16;

std::string flagsFor(const Settings& changed, const Settings& original)
{
    std::vector<std::string> flags;
    if (changed.checkpointing != original.checkpointing)
        flags.emplace_back("--grad-checkpoint on");
    if (changed.precision != original.precision)
        flags.push_back("--precision " + changed.precision);
    if (changed.optimizer != original.optimizer)
        flags.push_back("--optimizer " + changed.optimizer);
    if (changed.seq != original.seq)
        flags.push_back(fmt::format("--seq {}", changed.seq));
    return fmt::format("{}", fmt::join(flags, " "));
}

class RemedySearch {
public:
    RemedySearch(Workload& workload, const Settings& settings, const Target& target)
        : m_workload(workload), m_original(settings), m_target(target)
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
        const std::string flags = flagsFor(settings, m_original);
        if (!m_evaluated.contains(flags)) {
            const Usage usage = usageOn(m_target, m_workload.dryRun(settings, 1, m_target));
            m_evaluated[flags] = {flags, usage.reserved + m_target.contextBytes, usage.fits(m_target)};
        }
        return m_evaluated.at(flags);
    }

    bool offerIfBetter(const Settings& settings, const Settings& before)
    {
        const Remedy& remedy = evaluate(settings);
        const std::int64_t bytesBefore = evaluate(before).bytes;
        if (remedy.bytes >= bytesBefore - (remedy.fits ? 0 : bytesBefore / 100))
            return false;
        if (std::ranges::find(m_offers, remedy.flags, &Remedy::flags) == m_offers.end())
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

    Workload& m_workload;
    const Settings& m_original;
    const Target& m_target;
    std::map<std::string, Remedy> m_evaluated;
    std::vector<Remedy> m_offers;
};

std::set<std::int64_t> lengthsAround(const Workload& workload, std::int64_t seq)
{
    // A script's traces take seconds each.
    const std::int64_t shortest = workload.isScript() ? seq / 2 : seq / 4;
    const std::int64_t longest = workload.isScript() ? seq * 2 : seq * 16;
    std::set<std::int64_t> lengths{seq};
    for (std::int64_t length = shortestUsefulSequence; length <= longest; length *= 2)
        if (length >= shortest && (workload.positions() == 0 || length <= workload.positions()))
            lengths.insert(length);
    return lengths;
}

} // namespace

std::vector<Remedy> findRemedies(Workload& workload, const Settings& settings, const Target& target)
{
    return RemedySearch(workload, settings, target).run();
}

std::optional<Remedy> findLargerCard(const Forecast& forecast)
{
    const Trace trace = forecast.trace(1);
    std::optional<Remedy> best;
    std::int64_t smallest = 0;
    for (const auto& [key, card] : knownCards()) {
        const Usage usage = usageOn(card, trace);
        if (usage.fits(card) && (!best || card.limit < smallest)) {
            best = {"--target " + key, usage.reserved + card.contextBytes, true};
            smallest = card.limit;
        }
    }
    return best;
}

void sweepSequenceLengths(Workload& workload, const Settings& settings, const Target& target,
                          const Forecast& forecast, std::int64_t ceiling,
                          const std::function<void(std::int64_t, std::int64_t)>& found)
{
    // A recurrent model's trace grows with the length, and so does the time to make it.
    constexpr std::size_t mostEvents = 100'000;
    const Trace chosen = forecast.trace(2);
    for (const std::int64_t seq : lengthsAround(workload, settings.seq)) {
        Settings changed = settings;
        changed.seq = seq;
        const Forecast other = seq == settings.seq ? forecast : Forecast(workload, changed, target);
        const Trace trace = other.trace(2);
        if (seq != settings.seq && trace.events == chosen.events)
            return;
        const std::int64_t maxBatch = other.search(ceiling).maxBatch;
        found(seq, maxBatch);
        const bool isSlow = trace.events.size() > std::max(mostEvents, chosen.events.size() * 3 / 2);
        if (seq >= settings.seq && (maxBatch == 0 || isSlow))
            return;
    }
}

std::optional<Accumulation> planAccumulation(std::int64_t globalBatch, const SearchResult& result,
                                             const Forecast* forecast, const Target& target)
{
    std::int64_t largest = result.recommended();
    if (globalBatch <= largest)
        return Accumulation{globalBatch, 1};
    if (forecast && largest > 0) {
        const auto fits = [&](std::int64_t batch) {
            return usageOn(target, withResidentGradients(forecast->trace(batch))).fits(target);
        };
        largest = searchBatch(fits, result.maxBatch).recommended();
    }
    for (std::int64_t microBatch = largest; microBatch > 0; --microBatch)
        if (globalBatch % microBatch == 0)
            return Accumulation{microBatch, globalBatch / microBatch};
    return std::nullopt;
}

} // namespace tensorbench::memory
