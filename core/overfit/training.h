// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/overfit/subject.h"

// Training on one batch until it is memorised, and the choice of a rate that gets there.
namespace tensorbench::overfit {

struct TrainingOptions {
    /// The reference model's recipe: 200 steps of plain gradient descent at 0.3, judged by its last loss.
    bool reference = false;
    std::optional<models::Method> method{};
    std::optional<double> rate{};
    std::optional<std::int64_t> steps{};
    std::optional<double> threshold{};
};

/// How well the batch is memorised.
struct Fit {
    double loss = 0;
    double threshold = 0;
    bool reachedThreshold = false;
    /// Also true short of the threshold, for a model that cannot be expected to reach it.
    bool passed = false;
    bool isPartial = false; ///< It passed by its falling loss alone. See Subject::lacksCapacity().
    /// For a language model, at each position: the likeliest next token, and the right one's probability.
    std::vector<std::int64_t> predictions{};
    std::vector<double> probabilities{};
    std::int64_t matched = 0;
};

struct Attempt {
    models::Method method = models::Method::Adam;
    double rate = 0;
    bool overridesOwnRate = false;
};

struct Run {
    Attempt attempt{};
    models::OptimizerChoice optimizer{};
    std::vector<double> losses{};
    /// Over all steps, in the order of the parameters. Nothing for a tensor that never got a gradient.
    std::vector<std::optional<double>> largestGradients{};
    std::vector<models::Parameter> parametersAfter{};
    /// The step, always the last, whose loss or gradients were not finite.
    std::optional<models::Pass> nonFinite{};
    std::optional<std::int64_t> firstStaleStep{};
    Fit fit{};
};

/// The two differ where training goes on until the batch is memorised.
struct StepCount {
    std::int64_t expected = 0;
    std::int64_t most = 0;
};

class TrainingObserver {
public:
    virtual ~TrainingObserver() = default;
    virtual void runStarted(const models::OptimizerChoice& optimizer, StepCount steps) = 0;
    virtual void stepped(std::int64_t step, const models::Pass& pass) = 0;
    virtual void runEnded(const Run& run) = 0;
};

/// The optimizer and rate that are tried first.
Attempt firstAttempt(const Subject& subject, const TrainingOptions& options);

/// Trains an untrained model whose optimizer was started with firstAttempt(). Unless the rate is fixed, tries
/// others where that one falls short. The model is left as the returned run left it.
Run overfit(const Subject& subject, const TrainingOptions& options, const models::OptimizerChoice& optimizer,
            TrainingObserver& observer);

/// From a thirtieth of the rate to ten times it.
std::vector<double> ratesAround(double rate);
/// Trains from the first weights at each rate, for as many steps as `run` took.
void sweep(const Subject& subject, TrainingOptions options, const Run& run, const std::vector<double>& rates,
           TrainingObserver& observer);

} // namespace tensorbench::overfit
