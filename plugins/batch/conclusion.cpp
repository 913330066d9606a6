// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/batch/conclusion.h"

#include "core/base/units.h"

#include <fmt/ranges.h>

namespace tensorbench::memory {
namespace {

std::string placeOf(const Target& target)
{
    return fmt::format("{} on {}{}", formatBytes(static_cast<double>(target.limit)),
                       target.isGpu() ? "the " : "", target.name);
}

std::string whatWouldFit(const std::vector<Remedy>& remedies)
{
    constexpr std::size_t mostNamed = 3;
    std::vector<std::string> flags;
    for (const Remedy& remedy : remedies)
        if (remedy.fits && flags.size() < mostNamed)
            flags.push_back(remedy.flags);
    if (flags.empty())
        return "It takes a larger --memory-limit or a smaller model.";
    return fmt::format("It should fit with {}.", fmt::join(flags, ", or with "));
}

std::string nothingFits(const Question& question, const Conclusion& conclusion)
{
    const std::int64_t batch = conclusion.result.firstFailure;
    std::string need = "runs out of memory";
    if (conclusion.usage && !conclusion.usage->fits(question.target))
        need = fmt::format(
            "needs {}{}",
            formatBytes(static_cast<double>(conclusion.usage->reserved + question.target.contextBytes)),
            conclusion.usageSource == Source::Predicted ? " (predicted)" : "");
    if (batch > 1)
        return fmt::format("None of the listed sizes fits in {}: batch {} {}. Try smaller ones, or leave out "
                           "--batches.",
                           placeOf(question.target), batch, need);
    return fmt::format("Nothing fits in {}: batch 1 {}. {}", placeOf(question.target), need,
                       whatWouldFit(conclusion.remedies));
}

std::string boundary(const Question& question, const Conclusion& conclusion)
{
    const SearchResult& result = conclusion.result;
    const bool isPredicted = conclusion.source == Source::Predicted;
    const std::string fits =
        fmt::format("Batch {} {} in {}", result.maxBatch, isPredicted ? "is predicted to fit" : "fits",
                    placeOf(question.target));
    if (result.outcome == Outcome::Found)
        return fmt::format("{}, and {} {}.", fits, result.firstFailure, isPredicted ? "not to" : "does not");
    return fmt::format("{}; {}, so larger ones may too.", fits,
                       question.batches.empty() ? "that is the ceiling (--max-batch)"
                                                : "it is the largest listed");
}

std::string recommendation(const Question& question, const Conclusion& conclusion)
{
    const std::string plain = fmt::format("Train with {}", conclusion.result.recommended());
    if (!question.globalBatch)
        return plain + ".";
    if (const std::optional<Accumulation>& plan = conclusion.accumulation)
        return fmt::format(
            "For a global batch of {0}, train with {1} × {2}: per_device_train_batch_size={1}, "
            "gradient_accumulation_steps={2}.",
            *question.globalBatch, plan->microBatch, plan->steps);
    return plain + "; there is no room to keep gradients between micro-batches.";
}

} // namespace

std::string answerFor(const Question& question, const Conclusion& conclusion)
{
    if (conclusion.result.outcome == Outcome::NothingFits)
        return nothingFits(question, conclusion);
    return boundary(question, conclusion) + " " + recommendation(question, conclusion);
}

} // namespace tensorbench::memory
