// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/plan/recommendation.h"

#include "core/base/units.h"
#include "core/memory/recipes/speed.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

namespace tensorbench::plan {
namespace {

/// The cell with the lowest rank among those that pass. Null if none does.
template <typename Passes, typename Rank>
const Cell* bestCell(const Plan& plan, Passes passes, Rank rank)
{
    const Cell* best = nullptr;
    for (const Cell& cell : plan.cells) {
        if (passes(cell) && (!best || rank(cell) < rank(*best)))
            best = &cell;
    }
    return best;
}

/// The cost where there is a price, and then the memory of all its GPUs.
std::pair<double, double> expense(const Cell& cell)
{
    return {cell.cost().value_or(INFINITY),
            static_cast<double>(cell.gpus) * static_cast<double>(cell.card->target.cardBytes)};
}

auto preference(const Cell& cell)
{
    // The methods' names happen to sort from the one that trains most.
    return std::tuple(-cell.seq.value_or(0), cell.isTight(), expense(cell), cell.method,
                      -cell.speed.value_or(0));
}

std::string twoDigits(double value)
{
    return formatQuantity(parseNumber(fmt::format("{:.2g}", value)).value_or(value), "");
}

std::string hardwareOf(const Cell& cell)
{
    const std::string& name = cell.card->target.name;
    return cell.gpus == 1 ? "one " + name
                          : fmt::format("{} × {} with {}", cell.gpus, name, cell.recipe.settings.shard);
}

std::string optionOf(const Cell& cell)
{
    return fmt::format("{} on {}", cell.method == "full" ? "full training" : methodTitle(cell.method),
                       hardwareOf(cell));
}

double totalSpeed(const Cell& cell)
{
    return cell.speed.value_or(0) * static_cast<double>(cell.gpus);
}

std::string speedOf(const Plan& plan, const Cell& cell)
{
    return fmt::format("about {} {} a second{}", twoDigits(totalSpeed(cell)), plan.items(),
                       cell.gpus > 1 ? " in all" : "");
}

std::string advice(const Plan& plan, const Cell& chosen)
{
    const memory::SearchResult& batches = chosen.result;
    std::string text = fmt::format(
        "Use {}, with batch {}{}{}: it is the ", optionOf(chosen), batches.recommended(),
        chosen.gpus > 1 ? " on each" : "",
        batches.recommended() < batches.maxBatch ? fmt::format(" (at most {})", batches.maxBatch) : "");
    const auto isBetter = [&](const Cell& cell) {
        return cell.fits() && cell.seq == chosen.seq && expense(cell) < expense(chosen);
    };
    const char* proviso = std::ranges::any_of(plan.cells, isBetter) ? " with room to spare" : "";
    if (const std::optional<double> cost = chosen.cost())
        text += fmt::format("cheapest at your prices{}, at about {}{} for a million {}.", proviso,
                            plan.cards.currency, twoDigits(*cost), plan.items());
    else
        text += fmt::format(
            "least hardware here that fits{}{}.", proviso,
            chosen.speed ? fmt::format(", with {} at batch {}", speedOf(plan, chosen), batches.maxBatch)
                         : "");
    return text +
           (chosen.isTight() ? " It is within 5% of the limit, so it may still run out of memory." : "");
}

std::string alternatives(const Plan& plan, const Cell& chosen)
{
    const auto fitsToo = [&](const Cell& cell) { return cell.fits() && cell.seq == chosen.seq; };
    std::string text;
    const Cell* fastest = bestCell(plan, fitsToo, [](const Cell& cell) { return -totalSpeed(cell); });
    if (fastest != &chosen && fastest->speed)
        text += fmt::format(" The fastest is {}, at {}.", optionOf(*fastest), speedOf(plan, *fastest));
    const auto isFull = [](const Cell& cell) { return cell.method == "full" && cell.fault.empty(); };
    if (chosen.method == "full" || std::ranges::none_of(plan.cells, isFull))
        return text;
    const Cell* full =
        bestCell(plan, [&](const Cell& cell) { return isFull(cell) && fitsToo(cell); }, preference);
    if (!full)
        return text + " Full training fits on none of these.";
    return full == fastest && full->speed
               ? text
               : text + fmt::format(" For full training, take {}.", hardwareOf(*full));
}

std::string nothingFits(const Plan& plan)
{
    const Cell* nearest = bestCell(
        plan, [](const Cell& cell) { return cell.fault.empty(); },
        [](const Cell& cell) {
            return static_cast<double>(cell.neededBytes) / static_cast<double>(cell.card->target.limit);
        });
    const std::string text = fmt::format("Nothing fits. The nearest is {}, which needs {}{} of its {}.",
                                         optionOf(*nearest), nearest->isLowerBound ? "over " : "",
                                         formatBytes(static_cast<double>(nearest->neededBytes)),
                                         formatBytes(static_cast<double>(nearest->card->target.limit)));
    const Cell* shorter = bestCell(
        plan, [](const Cell& cell) { return cell.longestSequence > 0; },
        [](const Cell& cell) { return -*cell.longestSequence; });
    return text + (shorter ? fmt::format(" Up to {} tokens fit with {}.", *shorter->longestSequence,
                                         optionOf(*shorter))
                           : " It takes more GPUs or a larger card.");
}

std::string assumptions(const Plan& plan, const Cell& cell)
{
    const memory::Settings& settings = cell.recipe.settings;
    std::vector<std::string> parts{sampleText(plan.step, cell.seq), settings.precision + " precision",
                                   "the " + settings.optimizer + " optimizer"};
    if (!settings.attention.empty())
        parts.push_back(settings.attention + " attention");
    if (settings.fusedLoss)
        parts.emplace_back("a fused loss");
    if (settings.expandableSegments)
        parts.emplace_back("expandable segments");
    std::string text = fmt::format(" This assumes {} and checkpointing {}.", fmt::join(parts, ", "),
                                   cell.recomputes ? "on" : "off");
    if (settings.checkpointing && !cell.recomputes)
        text += " This model has no checkpointing.";
    if (cell.recomputes && plan.step.task == "image")
        text += " Most image classifiers train without it; if yours does, give --grad-checkpoint off.";
    return text;
}

} // namespace

const Cell* recommendedCell(const Plan& plan)
{
    return bestCell(plan, [](const Cell& cell) { return cell.fits(); }, preference);
}

std::string answerFor(const Plan& plan, const Cell* recommended)
{
    if (!recommended)
        return nothingFits(plan);
    const bool isShortened = recommended->seq != std::ranges::max(plan.seqs);
    return (isShortened ? fmt::format("Nothing fits at {} tokens. ", *std::ranges::max(plan.seqs)) : "") +
           advice(plan, *recommended) + alternatives(plan, *recommended) + assumptions(plan, *recommended);
}

std::vector<std::string> cautionsFor(const Plan& plan)
{
    std::vector<std::string> cautions;
    if (std::ranges::max(plan.gpuCounts) > memory::mostInOneMachine)
        cautions.emplace_back("The speeds assume that all GPUs are linked as fast as in one machine.");
    if (plan.step.hasFusedExperts && std::ranges::count(plan.methods, "qlora") > 0)
        cautions.emplace_back(
            "QLoRA counts the experts as quantised. from_pretrained alone leaves them in 16 bits. "
            "Quantise them too, as Axolotl's quantize_moe_experts does.");
    if (const auto cell = std::ranges::find(plan.cells, true, &Cell::isUnknown); cell != plan.cells.end())
        cautions.push_back("Some cells could not be predicted. " + cell->fault);
    for (const Cell& cell : plan.cells) {
        if (!cell.caution.empty() && std::ranges::count(cautions, cell.caution) == 0)
            cautions.push_back(cell.caution);
    }
    return cautions;
}

std::string sampleText(const memory::StepFacts& step, std::optional<std::int64_t> seq)
{
    std::string image = fmt::format("{0} × {0} images", step.imageSize);
    if (!seq)
        return image;
    const std::int64_t tokens = step.mostTokens > 0 ? std::min(*seq, step.mostTokens) : *seq;
    if (step.task == "contrastive")
        return fmt::format("{} with captions of {} tokens", image, tokens);
    if (step.task == "speech")
        return fmt::format("{} frames of sound and {} tokens a sample", step.audioFrames, tokens);
    return step.task == "seq2seq" ? fmt::format("{0} tokens in and {0} out", tokens)
                                  : fmt::format("{} tokens a sample", tokens);
}

} // namespace tensorbench::plan
