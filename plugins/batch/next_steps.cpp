// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/batch/next_steps.h"

#include "core/base/json_text.h"
#include "core/base/text.h"
#include "core/job/catalog.h"
#include "core/job/parameters.h"
#include "core/memory/allocator/cards.h"
#include "plugins/batch/assumptions.h"
#include "plugins/batch/recipe_flags.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace tensorbench::memory {
namespace {

/// All that must change for the remedy to be what was checked.
Json changesFor(const Question& question, const Remedy& remedy)
{
    const Json& given = question.parameters;
    Json changes = changesBetween(question.settings, remedy.settings);
    if (!remedy.card.empty()) {
        changes["target"] = remedy.card;
        // The default precision, and that of a config, can depend on the card.
        const Target card = cardTarget(remedy.card, std::nullopt);
        if (!isSet(given, "precision") &&
            (question.config ? card.lacksBf16() != question.target.lacksBf16()
                             : usualPrecision(remedy.settings, card) != remedy.settings.precision))
            changes["precision"] = remedy.settings.precision;
    }
    const bool cannotBeMeasured = !remedy.card.empty() || remedy.settings.gpus > 1;
    if (cannotBeMeasured && question.mode != Mode::Predict && isSet(given, "mode"))
        changes["mode"] = "predict";
    if (remedy.limit > 0)
        changes["memory_limit"] = nullptr;
    return changes;
}

std::string asFlags(const Json& changes)
{
    std::vector<std::string> flags;
    for (const auto& [name, value] : changes.items()) {
        if (!value.is_null())
            flags.push_back("--" + replaceAll(name, "_", "-") + (value == true ? "" : " " + bareText(value)));
    }
    return fmt::format("{}", fmt::join(flags, " "));
}

/// "LoRA 16, bf16, fused loss"
std::string asWords(const Json& changes)
{
    const std::map<std::string, std::string> patterns{{"lora", "LoRA {}"},
                                                      {"grad_checkpoint", "checkpointing {}"},
                                                      {"attention", "{} attention"},
                                                      {"loop", "the {} loop"},
                                                      {"fused_loss", "fused loss"},
                                                      {"gpus", "{} GPUs"},
                                                      {"allocator", "{} segments"},
                                                      {"seq", "{} tokens"},
                                                      {"memory_limit", "all the memory"}};
    std::vector<std::string> words;
    for (const auto& [name, value] : changes.items()) {
        if (name == "target")
            words.push_back("the " + cardTarget(bareText(value), std::nullopt).name);
        else if (name != "mode")
            words.push_back(
                replaceAll(patterns.contains(name) ? patterns.at(name) : "{}", "{}", bareText(value)));
    }
    return fmt::format("{}", fmt::join(words, ", "));
}

bool changesHardware(const Question& question, const Remedy& remedy)
{
    return !remedy.card.empty() || remedy.settings.gpus != question.settings.gpus ||
           (remedy.limit > 0 && remedy.settings == question.settings);
}

/// The remedies that fit and change something, with at most so many recipes among them.
std::vector<Remedy> remediesToGive(const Question& question, const Conclusion& conclusion,
                                   std::size_t mostRecipes)
{
    // Where a real trial failed against its prediction, only a clearly leaner recipe can be trusted.
    std::int64_t mostBytes = INT64_MAX;
    for (const Remedy& remedy : conclusion.remedies) {
        if (conclusion.result.outcome == Outcome::NothingFits && changesFor(question, remedy).empty())
            mostBytes = remedy.bytes / 10 * 9;
    }
    std::vector<Remedy> chosen;
    std::size_t recipes = 0;
    for (const Remedy& remedy : conclusion.remedies) {
        if (remedy.fits && remedy.bytes <= mostBytes && !changesFor(question, remedy).empty() &&
            (changesHardware(question, remedy) || ++recipes <= mostRecipes))
            chosen.push_back(remedy);
    }
    return chosen;
}

/// A config wins over a parameter that has its default, unless that is listed.
Json winningOverConfig(const Question& question, Json changes)
{
    if (!question.config)
        return changes;
    const Manifest tool = requireTool("batch");
    const Json& before = question.parameters.at("not_from_config");
    Json listed = before;
    for (const auto& [name, value] : changes.items()) {
        const std::string word = replaceAll(name, "_", "-");
        if (value == requireParameter(tool, name).defaultValue &&
            std::ranges::count(requireParameter(tool, "not_from_config").choices, word) > 0)
            listed.push_back(word);
    }
    if (listed != before)
        changes["not_from_config"] = listed;
    return changes;
}

} // namespace

std::optional<std::int64_t> ownLimitOf(const Question& question)
{
    const Target& target = question.target;
    if (!isSet(question.parameters, "memory_limit"))
        return std::nullopt;
    if (!target.isGpu())
        return cpuTarget(std::nullopt).limit;
    return target.isHere() ? target.freeBytes : target.cardBytes;
}

bool canBeAskedFor(const Question& question, const Settings& settings, const Target& target)
{
    const Json& given = question.parameters;
    const auto setsLength = [](const Json& setting) { return bareText(setting).starts_with("seq="); };
    const Json& overrides = given.at("override");
    if (settings.seq != question.settings.seq && std::any_of(overrides.begin(), overrides.end(), setsLength))
        return false;
    if (isSet(given, "global_batch") && given.at("global_batch").get<std::int64_t>() % settings.gpus != 0)
        return false;
    return isPossible(settings, target);
}

std::string flagsFor(const Question& question, const Remedy& remedy)
{
    Json changes = changesFor(question, remedy);
    // A flag can replace the user's limit, but not remove it.
    if (remedy.limit > 0)
        changes["memory_limit"] = fmt::format("{}MiB", (remedy.limit + (1 << 20) - 1) >> 20);
    return changes.empty() ? "the given settings" : asFlags(changes);
}

std::string whatWouldFit(const Question& question, const Conclusion& conclusion)
{
    constexpr std::size_t mostNamed = 3;
    std::vector<Remedy> remedies = remediesToGive(question, conclusion, mostNamed);
    // A limit that was forgotten is the likeliest cause, so lifting it is named first.
    std::ranges::stable_partition(remedies, [&](const Remedy& remedy) {
        return remedy.limit > 0 && changesFor(question, remedy).size() == 1;
    });
    std::vector<std::string> ways;
    for (const Remedy& remedy : remedies) {
        const std::string flags = asFlags(changesFor(question, remedy));
        if (ways.size() < mostNamed)
            ways.push_back(flags.empty()      ? "without --memory-limit"
                           : remedy.limit > 0 ? "with " + flags + " and no --memory-limit"
                                              : "with " + flags);
    }
    if (ways.empty())
        return "It takes more memory or a smaller model.";
    return fmt::format("It should fit {}.", fmt::join(ways, ", or "));
}

void offerNextSteps(const Job& job, const Question& question, const Conclusion& conclusion)
{
    constexpr std::size_t mostRecipes = 4;
    const auto offer = [&](const std::string& title, const Json& changes) {
        job.offer(title, "", winningOverConfig(question, changes));
    };
    for (const Remedy& remedy : remediesToGive(question, conclusion, mostRecipes)) {
        Json changes = changesFor(question, remedy);
        const std::string title = fmt::format("Use {}: batch {}", asWords(changes), remedy.maxBatch);
        // These would hide the batch that the title names, or have no effect.
        if (!question.batches.empty())
            changes.update({{"batches", nullptr}});
        if (!remedy.card.empty() && question.target.isHere())
            changes.update({{"device", nullptr}});
        offer(title, changes);
    }
    const StepFacts& step = conclusion.step;
    if (const std::string precision = saferPrecision(question, step); !precision.empty()) {
        Json changes{{"precision", precision}};
        // The native engine lacks fp16.
        if (question.parameters.at("engine") == "native")
            changes["engine"] = nullptr;
        offer("Use " + precision, changes);
    }
    if (conclusion.checkpointing && step.task == "image")
        offer("Turn checkpointing off", {{"grad_checkpoint", "off"}});
    if (exceedsCard(question.target))
        offer("Use the card's own memory", {{"memory_limit", nullptr}});
    if (step.ownRanks > 0 && step.ownRanks != question.settings.gpus && question.target.isGpu())
        offer(fmt::format("Use {} GPUs", step.ownRanks), {{"gpus", step.ownRanks}});
    if (!question.batches.empty() && conclusion.result.firstFailure != conclusion.result.maxBatch + 1)
        offer("Search for the exact limit", {{"batches", nullptr}});
    if (!question.wantsAdvice && conclusion.result.maxBatch > 0 && question.mode == Mode::Predict &&
        !conclusion.isExtrapolated)
        offer("Compare other recipes", {{"advice", true}});
}

} // namespace tensorbench::memory
