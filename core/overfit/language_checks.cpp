// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/overfit/checks.h"

#include <tensorbench/plugin.h>

#include <ATen/ATen.h>
#include <fmt/format.h>

#include <cmath>

namespace tensorbench::overfit {
namespace {

using Row = std::vector<std::int64_t>;

constexpr std::int64_t noTarget = -1;

struct Agreement {
    std::int64_t equal = 0;
    std::int64_t compared = 0;

    bool holds() const { return compared > 0 && equal * 10 >= compared * 9; }
};

/// How often the target at a position is the input that lies `shift` places later.
Agreement agreement(const std::vector<Row>& inputs, const std::vector<Row>& targets, std::int64_t shift)
{
    Agreement result;
    for (std::size_t row = 0; row < targets.size(); ++row) {
        for (std::int64_t position = 0; position < std::ssize(targets[row]); ++position) {
            const std::int64_t source = position + shift;
            if (targets[row][position] == noTarget || source < 0 || source >= std::ssize(inputs[row]))
                continue;
            ++result.compared;
            result.equal += targets[row][position] == inputs[row][source] ? 1 : 0;
        }
    }
    return result;
}

/// `claim` reads "The loss rewards" or the like. Nothing where the targets follow no shift.
std::optional<Finding> findShift(const std::vector<Row>& inputs, const std::vector<Row>& targets,
                                 const char* claim)
{
    struct Shift {
        std::int64_t distance;
        const char* target;
        const char* advice;
    };
    for (const auto& [distance, target, advice] :
         {Shift{1, "the next token", ""},
          Shift{0, "the input token itself",
                "Shift the targets: the logits for batch[:, :-1] go with batch[:, 1:]."},
          Shift{2, "the token two ahead",
                "The labels are shifted twice: a model that takes `labels`, as in transformers, shifts them "
                "itself."},
          Shift{-1, "the previous token", "Inputs and targets are swapped: the inputs are batch[:, :-1]."}}) {
        if (const Agreement found = agreement(inputs, targets, distance); found.holds()) {
            return Finding{
                distance == 1 ? Result::Pass : Result::Fail,
                fmt::format("{} {} at {} of {} positions", claim, target, found.equal, found.compared),
                advice};
        }
    }
    return std::nullopt;
}

std::vector<Row> rowsOf(const at::Tensor& ids)
{
    std::vector<Row> rows;
    rows.reserve(ids.size(0));
    for (const at::Tensor& row : ids.unbind())
        rows.push_back(toVector(row));
    return rows;
}

/// The loss pushes up the logit of its target, and no other as much. That holds under label smoothing,
/// scaling and added terms, which would all defeat a comparison of values.
std::optional<Finding> shiftFromGradient(const models::Pass& pass)
{
    const at::Tensor& gradient = pass.logitGradient;
    if (!gradient.defined() || !pass.inputs.defined() || gradient.size(0) != pass.inputs.size(0) ||
        std::abs(gradient.size(1) - pass.inputs.size(1)) > 1 || !gradient.isfinite().all().item<bool>())
        return std::nullopt;
    const auto [lowest, where] = gradient.min(-1);
    const std::vector<Row> inputs = rowsOf(pass.inputs);
    const std::vector<Row> targets = rowsOf(where.masked_fill(lowest.ge(0), noTarget));
    const Agreement next = agreement(inputs, targets, 1);
    if (next.compared == 0)
        return std::nullopt;
    return findShift(inputs, targets, "The loss rewards")
        .value_or(
            Finding{Result::Fail,
                    fmt::format("The loss rewards the next token at only {} of {} positions, and no other "
                                "shift fits",
                                next.equal, next.compared),
                    "Look at the sign of the loss, and at how logits and targets are flattened."});
}

std::string quoted(const CharacterText& text, std::span<const std::int64_t> ids)
{
    constexpr std::size_t shown = 60;
    return fmt::format("\"{}{}\"", ids.size() > shown ? "…" : "",
                       text.spell(ids.last(std::min(shown, ids.size()))));
}

} // namespace

double crossEntropy(const Subject& subject, const at::Tensor& tokens)
{
    const at::Tensor logits = subject.model().logits(tokens.slice(1, 0, -1), models::Mode::Evaluation);
    return -logits.log_softmax(-1, at::kFloat)
                .gather(2, tokens.slice(1, 1).unsqueeze(2))
                .mean()
                .item<double>();
}

Finding checkInitialLoss(const Subject& subject, double freshEntropy, const Run& run)
{
    const double loss = run.losses.front();
    const double uniform = std::log(static_cast<double>(subject.traits().vocabulary));
    if (subject.traits().pretrained)
        return {Result::Skipped, fmt::format("The weights are not fresh; they start at {:.3f}", loss)};
    if (!std::isfinite(loss))
        return {Result::Skipped, "The first loss is not finite"};

    // Logits of deviation s add about s²/2, and the usual initialisations give wide models an s near 1.5.
    const double allowed = std::max(1.25, uniform / 4);
    const std::string evidence = fmt::format("The first loss is {:.3f}, and ln({}) is {:.3f}", loss,
                                             subject.traits().vocabulary, uniform);
    if (std::abs(loss - uniform) <= allowed)
        return {Result::Pass, evidence};
    if (std::abs(freshEntropy - uniform) > allowed)
        return {Result::Fail, evidence};
    const std::string withLogits = fmt::format("{}; the logits alone give {:.3f}", evidence, freshEntropy);
    if (loss < uniform) // As when the loss is divided for gradient accumulation.
        return {Result::Pass, withLogits};
    return {Result::Fail, withLogits,
            "The logits are sound, so look for a sum in place of a mean, or an added term."};
}

Finding checkLabelShift(const Subject& subject)
{
    const models::Batch batch = subject.unseenBatch(2);
    if (const auto finding = shiftFromGradient(subject.model().gradients(batch)))
        return *finding;
    const auto loss = subject.model().loss(batch);
    const double expected = crossEntropy(subject, batch.tokens);
    if (loss && std::abs(*loss - expected) < 1e-5 * expected) {
        return {
            Result::Pass,
            fmt::format("The loss on random tokens, {:.5f}, is the next-token cross-entropy of the logits",
                        *loss)};
    }
    return {Result::Skipped, "The loss does not show its targets"};
}

Finding checkLearntShift(const Subject& subject, const Run& run)
{
    return findShift({subject.text().ids()}, {run.fit.predictions}, "The trained model predicts")
        .value_or(
            Finding{Result::Skipped, "The loss does not show its targets, and the model has learnt none"});
}

Finding checkGeneration(const Subject& subject)
{
    const Row& expected = subject.text().ids();
    Row generated{expected.front()};
    bool takesShortInput = true;
    const auto nextLogits = [&] {
        const at::Tensor ids = at::tensor(generated).unsqueeze(0);
        if (takesShortInput) {
            try {
                return subject.model().logits(ids, models::Mode::Evaluation)[0][-1];
            } catch (const BadInput&) {
                takesShortInput = false; // Its mask or positions have one fixed length.
            }
        }
        const at::Tensor padded = at::constant_pad_nd(ids, {0, subject.text().positions() - ids.size(1)});
        return subject.model().logits(padded, models::Mode::Evaluation)[0][ids.size(1) - 1];
    };

    constexpr std::size_t shownAfterError = 30;
    std::optional<std::size_t> firstError;
    while (generated.size() < expected.size() &&
           (!firstError || generated.size() <= *firstError + shownAfterError)) {
        generated.push_back(nextLogits().argmax().item<std::int64_t>());
        if (!firstError && generated.back() != expected[generated.size() - 1])
            firstError = generated.size() - 1;
    }
    const std::string written = quoted(subject.text(), generated);
    if (!firstError)
        return {Result::Pass, fmt::format("From the first token alone it writes {}", written)};
    return {Result::Fail,
            fmt::format("From the first token alone it writes {}, which leaves the text at position {}",
                        written, *firstError)};
}

} // namespace tensorbench::overfit
