// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/memory/search/remedies.h"

#include "core/memory/allocator/cards.h"
#include "core/memory/recipes/recipe.h"
#include "core/memory/recipes/speed.h"
#include "core/memory/trace/breakdown.h"

#include <algorithm>
#include <set>
#include <utility>

namespace tensorbench::memory {
namespace {

using Change = std::function<void(Settings&)>;

class RemedySearch {
public:
    RemedySearch(const DryRun& dryRun, const RemedyQuestion& question)
        : m_dryRun(dryRun), m_question(question), m_original(question.settings), m_target(question.target)
    {
    }

    std::vector<Remedy> run()
    {
        constexpr std::size_t enough = 4;
        std::set<Settings> tried;
        for (const auto& [settings, effect] : methods()) {
            if ((m_question.isThorough || m_offers.size() < enough) && tried.insert(settings).second)
                offerMethod(settings, effect);
        }
        if (!evaluate(m_original).fits)
            offerShorterSequence(m_offers.empty() && m_leanest ? m_leanest->settings : m_original);
        std::ranges::stable_sort(m_offers, {}, [](const Remedy& remedy) {
            return std::pair(remedy.effect, -remedy.samplesPerSecond.value_or(0));
        });
        std::ranges::stable_partition(
            m_offers, [&](const Remedy& remedy) { return remedy.settings.seq == m_original.seq; });
        if (m_offers.empty() && m_leanest && m_leanest->settings != m_original)
            m_offers.push_back(*m_leanest);
        if (!evaluate(m_original).fits)
            offerMoreMemory();
        return m_offers;
    }

private:
    /// Ways to train, from the least change to the most.
    std::vector<std::pair<Settings, Effect>> methods() const
    {
        const bool lacksBf16 = m_target.lacksBf16() || m_original.precision.ends_with("fp16");
        const bool choosesOptimizer =
            m_original.trains() && !m_question.step.ownOptimizer && m_original.loraRank == 0;
        const Change mixed = [&](Settings& s) {
            if (m_target.isGpu() && (s.precision == "fp32" || (s.precision == "amp" && lacksBf16)))
                s.precision = lacksBf16 ? "amp-fp16" : "amp";
        };
        const Change half = [&](Settings& s) { s.precision = lacksBf16 ? "fp16" : "bf16"; };
        // Adam's update underflows in fp16, so weights that train in full need bf16.
        const Change halfIfStable = [&](Settings& s) {
            const bool underflows = lacksBf16 && s.trains() && s.loraRank == 0;
            (underflows ? mixed : half)(s);
        };
        const auto optimizer = [&](const char* name) -> Change {
            return [name, choosesOptimizer](Settings& s) {
                if (choosesOptimizer && s.optimizer.starts_with("adamw"))
                    s.optimizer = name;
            };
        };
        const Change lora = [](Settings& s) { s.loraRank = s.loraRank == 0 && s.trains() ? 16 : s.loraRank; };
        const Change quantised = [&](Settings& s) {
            s.quantize = "nf4-double";
            s.precision = !s.trains() ? (lacksBf16 ? "fp16" : "bf16") : lacksBf16 ? "amp-fp16" : "amp";
        };
        const std::vector<std::pair<std::vector<Change>, Effect>> table{
            {{}, Effect::None},
            {{mixed}, Effect::Rounding},
            {{mixed, optimizer("adamw-8bit")}, Effect::Rounding},
            {{halfIfStable}, Effect::Rounding},
            {{halfIfStable, optimizer("adamw-8bit")}, Effect::Rounding},
            {{lora, half},
             m_original.loraRank > 0 || !m_original.trains() ? Effect::Rounding : Effect::Method},
            {{lora, quantised}, Effect::Method},
            {{halfIfStable, optimizer(m_target.isGpu() ? "adafactor" : "sgd")}, Effect::Method}};
        std::vector<std::pair<Settings, Effect>> result;
        for (const auto& [changes, effect] : table) {
            result.emplace_back(m_original, effect);
            for (const Change& change : m_question.step.ownStep ? std::vector<Change>() : changes)
                change(result.back().first);
        }
        return result;
    }

    /// Changes that save memory and leave the result as it is.
    std::vector<Change> savings() const
    {
        const StepFacts& step = m_question.step;
        std::vector<Change> changes{
            [](Settings& s) { s.attention = s.attention == "eager" ? "sdpa" : s.attention; },
            [](Settings& s) { s.loop = "trainer"; },
            [](Settings& s) { s.checkpointing = s.checkpointing || s.trains(); },
            [](Settings& s) { s.shard = s.gpus > 1 ? "fsdp" : s.shard; }};
        if (!step.ownOptimizer && m_original.trains())
            changes.emplace_back([](Settings& s) {
                s.optimizer = s.optimizer == "adamw" && s.loraRank == 0 ? "adamw-fused" : s.optimizer;
            });
        if (m_target.isGpu())
            changes.emplace_back([](Settings& s) { s.expandableSegments = true; });
        if (m_target.isGpu() && step.task == "causal-lm" && m_original.phase != "generate")
            changes.emplace_back([](Settings& s) { s.fusedLoss = true; });
        return changes;
    }

    /// Offers the method with no more savings than it needs.
    void offerMethod(const Settings& method, Effect effect)
    {
        std::vector<Settings> ladder{method};
        for (const Change& saving : savings()) {
            Settings next = ladder.back();
            saving(next);
            if (next != ladder.back() && m_question.allows(next, m_target) &&
                (cannotFit(next) || isTraceable(next) || !isTraceable(ladder.back())))
                ladder.push_back(next);
            if (evaluate(ladder.back()).fits || evaluate(method).fits)
                break;
        }
        Settings chosen = evaluate(method).fits ? method : ladder.back();
        if (!evaluate(chosen).fits) {
            if (const Remedy& last = evaluate(chosen);
                last.bytes > 0 && (!m_leanest || last.bytes < m_leanest->bytes)) {
                m_leanest = last;
                m_leanest->effect = effect;
            }
            return;
        }
        offer(chosen, effect);
        chosen.checkpointing = false;
        if (m_question.isThorough && evaluate(chosen).fits)
            offer(chosen, effect);
    }

    bool cannotFit(const Settings& settings) const
    {
        return leastBytes(settings, m_question.parameterCount) > static_cast<double>(m_target.tensorLimit());
    }

    bool isTraceable(const Settings& settings) { return evaluate(settings).bytes > 0; }

    /// Has no bytes where the settings were not traced.
    const Remedy& evaluate(const Settings& settings)
    {
        const auto [entry, isNew] = m_evaluated.try_emplace(settings, Remedy{settings});
        if (!isNew || cannotFit(settings))
            return entry->second;
        if (const std::optional<Trace> trace = tryTrace(settings, m_target)) {
            const Usage usage = usageOn(m_target, *trace);
            entry->second = {settings, "", usage.needed() + m_target.contextBytes, usage.fits(m_target)};
        }
        return entry->second;
    }

    std::optional<Trace> tryTrace(const Settings& settings, const Target& target) const
    {
        if (!m_question.allows(settings, target))
            return std::nullopt;
        try {
            return m_dryRun(settings, m_question.smallestBatch, target);
        } catch (const UnfitRecipe&) {
            return std::nullopt;
        } catch (const Untraceable&) {
            return std::nullopt;
        }
    }

    void offer(const Settings& settings, Effect effect)
    {
        if (std::ranges::find(m_offers, settings, &Remedy::settings) == m_offers.end())
            add(evaluate(settings), effect, m_target);
    }

    void add(Remedy remedy, Effect effect, const Target& target)
    {
        const Forecast forecast(m_dryRun, remedy.settings, target);
        SearchResult result = forecast.search(m_question.ceiling);
        remedy.effect = effect;
        if (m_question.ownLimit && (!remedy.card.empty() || target.limit != m_target.limit))
            remedy.limit = target.limit;
        remedy.maxBatch = result.maxBatch = std::max(result.maxBatch, m_question.smallestBatch);
        if (const std::int64_t batch = result.recommended(); target.peaks)
            remedy.samplesPerSecond =
                static_cast<double>(batch) / estimateSeconds(forecast.trace(batch).work, *target.peaks);
        m_offers.push_back(std::move(remedy));
    }

    void offerShorterSequence(Settings settings)
    {
        constexpr std::int64_t shortest = 16;
        const std::int64_t length = std::exchange(settings.seq, shortest);
        if (length <= shortest || !evaluate(settings).fits)
            return;
        for (Settings longer = settings; (longer.seq *= 2) < length && evaluate(longer).fits;)
            settings = longer;
        offer(settings, Effect::Method);
    }

    bool addIfFits(const Settings& settings, const std::string& card, const Target& target)
    {
        const std::optional<Trace> trace = tryTrace(settings, target);
        if (!trace)
            return false;
        const Usage usage = usageOn(target, *trace);
        if (usage.fits(target))
            add({settings, card, usage.needed() + target.contextBytes, true}, Effect::None, target);
        return usage.fits(target);
    }

    /// The target without the user's limit or, if that is not enough, other hardware.
    void offerMoreMemory()
    {
        Target whole = m_target;
        whole.limit = std::max(m_target.limit, m_question.ownLimit.value_or(0));
        const bool isLimited = whole.limit > m_target.limit;
        const bool hasRecipe = std::ranges::any_of(m_offers, &Remedy::fits);
        if (isLimited && addIfFits(m_original, "", whole))
            return;
        if (isLimited && !hasRecipe)
            return offerAllOn(whole);
        if (m_target.isGpu())
            offerMoreGpus(whole);
        if (m_target.isGpu() || !hasRecipe)
            offerLargerCard(std::max(whole.limit, m_target.cardBytes));
    }

    void offerAllOn(const Target& whole)
    {
        RemedyQuestion unlimited = m_question;
        unlimited.target = whole;
        for (Remedy& remedy : findRemedies(m_dryRun, unlimited)) {
            remedy.limit = remedy.card.empty() ? whole.limit : remedy.limit;
            if (remedy.fits)
                m_offers.push_back(std::move(remedy));
        }
    }

    void offerMoreGpus(const Target& each)
    {
        const Target target = m_original.gpus > 1 ? each : amongSeveral(each);
        Settings settings = m_original;
        settings.shard = "fsdp";
        while (!m_question.step.ownStep && m_question.step.ownRanks == 0 &&
               (settings.gpus *= 2) <= mostInOneMachine) {
            if (leastBytes(settings, m_question.parameterCount) < static_cast<double>(target.limit) &&
                addIfFits(settings, "", target))
                return;
        }
    }

    /// The smallest known card that has at least the target's kernels.
    void offerLargerCard(std::int64_t tooLittle)
    {
        const std::optional<Trace> trace = tryTrace(m_original, m_target);
        const std::int64_t peak = trace ? peakOf(*trace).total() : INT64_MAX;
        std::multimap<std::int64_t, std::pair<std::string, Target>> bySize;
        for (const auto& [key, card] : knownCards()) {
            if (card.limit > std::max(tooLittle, peak) &&
                card.capability >= std::min(m_target.capability, 8.0))
                bySize.emplace(card.limit, std::pair(key, m_original.gpus > 1 ? amongSeveral(card) : card));
        }
        for (const auto& [size, card] : bySize) {
            if (addIfFits(m_original, card.first, card.second))
                return;
        }
    }

    const DryRun& m_dryRun;
    const RemedyQuestion& m_question;
    const Settings& m_original;
    const Target& m_target;
    std::map<Settings, Remedy> m_evaluated;
    std::optional<Remedy> m_leanest;
    std::vector<Remedy> m_offers;
};

} // namespace

std::vector<Remedy> findRemedies(const DryRun& dryRun, const RemedyQuestion& question)
{
    return RemedySearch(dryRun, question).run();
}

} // namespace tensorbench::memory
