// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/overfit/checks.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

namespace tensorbench::overfit {
namespace {

std::string frozenNote(const Subject& subject)
{
    const std::size_t frozen = subject.frozenTensorCount();
    return frozen == 0 ? "" : fmt::format(" ({} more are frozen with requires_grad=False)", frozen);
}

bool hasMoved(const Subject& subject, const Run& run, std::size_t index)
{
    return run.parametersAfter[index].checksum != subject.parameters()[index].checksum;
}

/// A tensor can be stepped and yet keep its value: a bias that the softmax or a norm cancels gets only
/// rounding noise as its gradient, and a gain of 1 in bfloat16 ignores any update under 0.002.
bool updateRoundsAway(const models::Parameter& parameter, double gradient, double largestGradient)
{
    if (parameter.rate && *parameter.rate < 1e-7)
        return false;
    const bool halfPrecision = parameter.epsilon > 1e-4;
    return halfPrecision || gradient < 1e-5 * largestGradient ||
           (parameter.rate &&
            *parameter.rate * gradient < parameter.epsilon * parameter.largest * std::sqrt(parameter.count));
}

const char* nonFiniteName(double value)
{
    return std::isnan(value) ? "NaN" : "infinite";
}

} // namespace

std::string tensorCount(std::size_t count)
{
    return fmt::format("{} tensor{}", count, count == 1 ? "" : "s");
}

std::string listed(const std::vector<std::string>& names)
{
    constexpr std::size_t shown = 12;
    if (names.size() <= shown)
        return fmt::format("{}", fmt::join(names, ", "));
    return fmt::format("{} and {} more", fmt::join(names.begin(), names.begin() + shown, ", "),
                       names.size() - shown);
}

Finding checkGradientCoverage(const Subject& subject, const Run& run)
{
    const auto& parameters = subject.parameters();
    std::vector<std::size_t> starved;
    for (std::size_t index = 0; index < parameters.size(); ++index) {
        // A zero counts only after some steps: it is rightly zero while a later layer starts at zero.
        const auto& gradient = run.largestGradients[index];
        if (parameters[index].trainable &&
            (!gradient || (*gradient == 0 && run.losses.size() > 2 && !run.nonFinite)))
            starved.push_back(index);
    }
    if (!starved.empty()) { // Other data may reach an expert or a branch that this batch did not.
        const models::Pass pass = subject.model().gradients(subject.unseenBatch(subject.isSmall() ? 16 : 2));
        std::erase_if(starved, [&](std::size_t index) { return pass.gradientNorms[index].value_or(0) > 0; });
    }
    if (starved.empty()) {
        return {Result::Pass,
                fmt::format("All {} trainable tensors get a gradient{}",
                            parameters.size() - subject.frozenTensorCount(), frozenNote(subject))};
    }
    std::vector<std::string> names;
    names.reserve(starved.size());
    for (const std::size_t index : starved)
        names.push_back(parameters[index].name);
    // A library's class may have tensors for inputs that its task does not give, such as a mask token.
    const auto isUnused = [&](std::size_t index) { return !run.largestGradients[index]; };
    if (!subject.traits().isScript && !subject.isLanguageModel() && std::ranges::all_of(starved, isUnused)) {
        return {Result::Pass,
                fmt::format("Every tensor that this task uses gets a gradient. {} leaves {} unused: {}",
                            subject.traits().libraryClass, tensorCount(names.size()), listed(names))};
    }
    const bool allZero = std::ranges::none_of(starved, isUnused);
    return {Result::Fail,
            fmt::format("{} reaches {}: {}", allZero ? "Only a zero gradient" : "No gradient",
                        tensorCount(names.size()), listed(names)),
            allZero ? "Look for weights that all start at zero, dead activations, or a product with zero."
                    : ""};
}

Finding checkParametersMove(const Subject& subject, const Run& run)
{
    if (run.nonFinite)
        return {Result::Skipped, "Training ended in NaN or infinity"};
    const double largestGradient = std::ranges::max(run.largestGradients).value_or(0);
    std::vector<std::size_t> still;
    std::size_t moved = 0;
    for (std::size_t index = 0; index < run.largestGradients.size(); ++index) {
        if (hasMoved(subject, run, index))
            ++moved;
        else if (run.largestGradients[index].value_or(0) > 0) // gradient_coverage names the others.
            still.push_back(index);
    }
    if (moved == 0 && still.empty())
        return {Result::Skipped, "No tensor has a gradient to follow"};

    std::vector<std::string> stuck;
    for (const std::size_t index : still) {
        if (moved == 0 ||
            !updateRoundsAway(run.parametersAfter[index], *run.largestGradients[index], largestGradient))
            stuck.push_back(subject.parameters()[index].name);
    }
    if (!stuck.empty()) {
        return {
            Result::Fail,
            fmt::format("In {} steps the optimizer never changes {} with a gradient: {}", run.losses.size(),
                        tensorCount(stuck.size()), listed(stuck)),
            moved == 0
                ? "Nothing moves at all: look for a missing step(), a rate of zero, or zero_grad() between "
                  "backward() and step()."
                : ""};
    }
    return {
        Result::Pass,
        fmt::format("The optimizer changes {}{}{}", tensorCount(moved), frozenNote(subject),
                    still.empty() ? "" : fmt::format("; in {} more the updates round away", still.size()))};
}

Finding checkFinite(const Subject& subject, const Run& run)
{
    for (const models::Parameter& parameter : subject.parameters()) {
        if (!std::isfinite(parameter.largest) && run.nonFinite) {
            return {Result::Fail,
                    fmt::format("Before step 0, {} is {}", parameter.name, nonFiniteName(parameter.largest)),
                    "Look at how this tensor is initialised or loaded; torch.empty() leaves it undefined."};
        }
    }
    const std::size_t step = run.losses.size() - 1;
    if (run.nonFinite && !std::isfinite(run.nonFinite->loss)) {
        const std::string& origin = run.nonFinite->firstNonFinite;
        return {Result::Fail,
                fmt::format("At step {} the loss is {}{}", step, nonFiniteName(run.nonFinite->loss),
                            origin.empty() ? "" : ", which begins in " + origin)};
    }
    if (run.nonFinite) {
        for (const std::size_t index : run.nonFinite->backwardOrder) {
            if (const double norm = *run.nonFinite->gradientNorms[index]; !std::isfinite(norm)) {
                return {Result::Fail,
                        fmt::format("At step {} the loss is finite, but the gradient of {} is {}", step,
                                    subject.parameters()[index].name, nonFiniteName(norm)),
                        "Look just after that tensor for a square root or a norm of zero, or a where() with "
                        "a bad "
                        "branch; else lower the rate."};
            }
        }
    }
    for (const models::Parameter& parameter : run.parametersAfter) {
        if (!std::isfinite(parameter.largest) && (parameter.trainable || std::isnan(parameter.largest))) {
            return {Result::Fail, fmt::format("After step {}, {} is {}", step, parameter.name,
                                              nonFiniteName(parameter.largest))};
        }
    }
    return {Result::Pass,
            fmt::format("Losses, gradients and weights stay finite for {} steps", run.losses.size())};
}

} // namespace tensorbench::overfit
