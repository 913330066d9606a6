// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/overfit/training.h"

#include "core/base/units.h"

#include <ATen/ATen.h>
#include <fmt/format.h>

#include <cmath>

namespace tensorbench::overfit {
namespace {

using models::Method;

constexpr double languageThreshold = 0.05;
constexpr double plainRate = 0.3;
constexpr std::int64_t usualSteps = 200;
constexpr std::int64_t mostSteps = 400;
constexpr std::int64_t fewestSteps = 10;
/// So short a run says nothing about its rate.
constexpr std::int64_t tooFewToCompare = 20;
/// A run is given up when this many steps bring the loss down by less than a hundredth.
constexpr std::int64_t patience = 60;

/// To one significant digit.
double roundedRate(double rate)
{
    return parseNumber(fmt::format("{:.0e}", rate)).value_or(rate);
}

/// Adam moves every weight by about its rate, so the more weights, the lower the rate must be.
double usualRate(const Subject& subject, Method method)
{
    if (method == Method::GradientDescent)
        return plainRate;
    // At the rate for its whole size, a large model's adapter would need hundreds of slow steps.
    const std::int64_t count = subject.isSmall() ? subject.parameterCount() : subject.trainableCount();
    return roundedRate(std::min(0.01, 0.005 * std::cbrt(1e5 / static_cast<double>(count))));
}

/// The least that a label-smoothed loss can be. The smoothing is read off the loss, which mixes the
/// cross-entropy with that of uniform targets. Zero where no usual smoothing explains the loss.
double smoothingFloor(double loss, double crossEntropy, double uniformEntropy, double vocabulary)
{
    const double smoothing = (loss - crossEntropy) / (uniformEntropy - crossEntropy);
    if (std::isnan(smoothing) || smoothing < 0.005 || smoothing > 0.25)
        return 0;
    const double other = smoothing / vocabulary;
    const double right = 1 - smoothing + other;
    return -right * std::log(right) - (vocabulary - 1) * other * std::log(other);
}

void assessPredictions(const Subject& subject, const TrainingOptions& options, double startLoss, Fit& fit)
{
    const at::Tensor targets = subject.batch().tokens[0].slice(0, 1);
    const at::Tensor logits = subject.model().logits(subject.inputs(), models::Mode::Evaluation)[0];
    const at::Tensor logProbabilities = logits.log_softmax(-1, at::kDouble);
    const at::Tensor right = logProbabilities.gather(1, targets.unsqueeze(1)).exp();
    const at::Tensor predictions = logits.argmax(-1);
    fit.predictions = toVector(predictions);
    fit.probabilities.assign(right.const_data_ptr<double>(), right.const_data_ptr<double>() + right.numel());
    fit.matched = predictions.eq(targets).logical_and(right.flatten().isfinite()).sum().item<std::int64_t>();

    const bool allMatch = fit.matched == subject.text().positions();
    fit.threshold = options.threshold.value_or(languageThreshold);
    if (allMatch && fit.loss >= fit.threshold && !options.threshold && !options.reference) {
        fit.threshold += smoothingFloor(
            subject.model().loss(subject.batch()).value_or(fit.loss), -right.log().mean().item<double>(),
            -logProbabilities.mean().item<double>(), static_cast<double>(logits.size(1)));
    }
    fit.reachedThreshold = allMatch && fit.loss < fit.threshold;
    // A frozen head or final norm caps the logits, and so the loss has a floor.
    const bool capped = subject.frozenTensorCount() > 0 && !options.threshold;
    fit.passed = fit.reachedThreshold || (capped && allMatch && fit.loss < startLoss);
    fit.isPartial = !fit.passed && capped && subject.lacksCapacity() && fit.loss < 0.8 * startLoss;
    fit.passed = fit.passed || fit.isPartial;
}

Fit assess(const Subject& subject, const TrainingOptions& options, const std::vector<double>& losses)
{
    const double start = losses.front();
    Fit fit{.loss = losses.back()};
    const double threshold = options.threshold.value_or(
        subject.isLanguageModel() ? languageThreshold : start - 0.95 * std::abs(start));
    if (!options.reference && std::isfinite(fit.loss) && fit.loss >= threshold) {
        // Dropout keeps the training loss up.
        if (const auto calm = subject.model().loss(subject.batch()); calm && *calm < threshold)
            fit.loss = *calm;
    }
    if (subject.isLanguageModel()) {
        assessPredictions(subject, options, start, fit);
        return fit;
    }
    // Such a loss has no known floor: an autoencoder cannot memorise noise.
    fit.threshold = threshold;
    fit.reachedThreshold = fit.loss < threshold;
    fit.passed = fit.reachedThreshold || (!options.threshold && fit.loss < start - 0.5 * std::abs(start));
    return fit;
}

bool isStalled(const std::vector<double>& losses)
{
    if (std::ssize(losses) <= patience)
        return false;
    const auto recent = losses.end() - patience;
    const double before = *std::min_element(losses.begin(), recent);
    return *std::min_element(recent, losses.end()) > before - 0.01 * std::abs(before);
}

bool hasFiniteGradients(const models::Pass& pass)
{
    return std::ranges::all_of(pass.gradientNorms,
                               [](const auto& norm) { return std::isfinite(norm.value_or(0)); });
}

/// A script may skip a step whose gradients overflow, as loss scaling does.
bool isSpoilt(const Subject& subject, const models::Pass& pass)
{
    if (!std::isfinite(pass.loss))
        return true;
    return !hasFiniteGradients(pass) &&
           std::ranges::any_of(subject.model().parameters(),
                               [](const auto& parameter) { return !std::isfinite(parameter.largest); });
}

void record(const models::Pass& pass, Run& run)
{
    if (pass.staleGradients && !run.firstStaleStep)
        run.firstStaleStep = std::ssize(run.losses);
    run.losses.push_back(pass.loss);
    run.largestGradients.resize(pass.gradientNorms.size());
    for (std::size_t index = 0; index < pass.gradientNorms.size(); ++index) {
        if (const auto& norm = pass.gradientNorms[index])
            run.largestGradients[index] = std::fmax(*norm, run.largestGradients[index].value_or(0));
    }
}

/// Frozen layers can keep the loss above the threshold for good. Where steps are dear, matching every token
/// then ends the run, since more steps or other rates could not change the verdict.
bool isDone(const Subject& subject, const Fit& fit, std::int64_t steps)
{
    if (fit.isPartial)
        return steps >= patience;
    return fit.reachedThreshold || (fit.passed && subject.isLanguageModel() && !subject.isSmall());
}

Run train(const Subject& subject, const TrainingOptions& options, const Attempt& attempt,
          const models::OptimizerChoice& optimizer, TrainingObserver& observer)
{
    // Where steps are cheap they are all taken: some faults show only once the logits are large.
    const bool fixed = options.steps || options.reference;
    const std::int64_t least = options.steps.value_or(fixed || subject.isSmall() ? usualSteps : fewestSteps);
    const std::int64_t most = fixed ? least : mostSteps;
    observer.runStarted(optimizer, {fixed ? least : std::max(least, patience), most});

    Run run{.attempt = attempt, .optimizer = optimizer};
    for (std::int64_t step = 0; step < most; ++step) {
        models::Pass pass = subject.model().step(subject.batch());
        record(pass, run);
        observer.stepped(step, pass);
        if (isSpoilt(subject, pass)) {
            run.nonFinite = std::move(pass);
            break;
        }
        const std::int64_t taken = step + 1;
        if (taken >= least && taken < most && taken % 5 == 0 &&
            (isStalled(run.losses) || isDone(subject, assess(subject, options, run.losses), taken)))
            break;
    }
    run.fit = assess(subject, options, run.losses);
    run.parametersAfter = subject.model().parameters();
    observer.runEnded(run);
    return run;
}

Run retrain(const Subject& subject, const TrainingOptions& options, const Attempt& attempt,
            TrainingObserver& observer)
{
    subject.model().reset();
    const auto optimizer =
        subject.model().startTraining(attempt.method, attempt.rate, attempt.overridesOwnRate);
    return train(subject, options, attempt, optimizer, observer);
}

bool isSettled(const Subject& subject, const Run& run)
{
    return run.fit.reachedThreshold || (run.fit.passed && !(subject.isLanguageModel() && subject.isSmall()));
}

/// Nothing where another rate would only hide a fault.
std::vector<double> otherRates(const Subject& subject, const TrainingOptions& options, const Run& first)
{
    const auto checksum = &models::Parameter::checksum;
    const bool nothingMoved =
        std::ranges::equal(subject.parameters(), first.parametersAfter, {}, checksum, checksum);
    if (options.rate || options.reference || first.nonFinite || nothingMoved || !first.optimizer.rate)
        return {};
    if (options.steps && *options.steps < tooFewToCompare)
        return {};
    const double tried = *first.optimizer.rate;
    const bool plain = first.optimizer.name.find("SGD") != std::string::npos;
    const double usual = usualRate(subject, plain ? Method::GradientDescent : Method::Adam);
    // A script's own rate that is far too high is itself the fault, and so is one that is all but zero.
    if (subject.traits().ownOptimizer && (tried > 20 * usual || tried < 1e-7))
        return {};
    std::vector<double> rates{usual, roundedRate(usual * 4), roundedRate(usual / 5)};
    std::erase_if(rates, [&](double rate) { return rate > tried / 1.5 && rate < tried * 1.5; });
    return rates;
}

bool isBetter(const Run& run, const Run& other)
{
    return !run.nonFinite &&
           std::pair(!run.fit.passed, run.fit.loss) < std::pair(!other.fit.passed, other.fit.loss);
}

} // namespace

Attempt firstAttempt(const Subject& subject, const TrainingOptions& options)
{
    const Method method = options.method.value_or(options.reference ? Method::GradientDescent : Method::Adam);
    return {method, options.rate.value_or(usualRate(subject, method)), options.rate.has_value()};
}

Run overfit(const Subject& subject, const TrainingOptions& options, const models::OptimizerChoice& optimizer,
            TrainingObserver& observer)
{
    Run best = train(subject, options, firstAttempt(subject, options), optimizer, observer);
    if (isSettled(subject, best))
        return best;
    bool bestIsLatest = true;
    for (const double rate : otherRates(subject, options, best)) {
        Run run = retrain(subject, options, {best.attempt.method, rate, true}, observer);
        if (isSettled(subject, run))
            return run;
        bestIsLatest = isBetter(run, best);
        if (bestIsLatest)
            best = std::move(run);
    }
    return bestIsLatest ? best : retrain(subject, options, best.attempt, observer);
}

std::vector<double> ratesAround(double rate)
{
    return {roundedRate(rate / 30), roundedRate(rate / 10), roundedRate(rate / 3), rate,
            roundedRate(rate * 3),  roundedRate(rate * 10)};
}

void sweep(const Subject& subject, TrainingOptions options, const Run& run, const std::vector<double>& rates,
           TrainingObserver& observer)
{
    if (!options.steps)
        options.steps = run.nonFinite ? usualSteps : std::ssize(run.losses);
    for (const double rate : rates)
        retrain(subject, options, {run.attempt.method, rate, true}, observer);
}

} // namespace tensorbench::overfit
