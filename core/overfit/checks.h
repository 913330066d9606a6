// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/overfit/training.h"

// Each check is written once, against models::Model. docs/overfit.md gives the methods.
namespace tensorbench::overfit {

enum class Result { Pass, Fail, Skipped };

struct Finding {
    Result result = Result::Skipped;
    /// What was measured, or why nothing could be. A sentence without its full stop.
    std::string evidence{};
    /// Set where the evidence allows better advice than the check's usual one.
    std::string advice{};
    /// A skip that the user should be warned of.
    bool isSuspicious = false;
};

/// "1 tensor", "2 tensors"
std::string tensorCount(std::size_t count);
/// The first dozen names, and the number of the others.
std::string listed(const std::vector<std::string>& names);

// From watching a forward pass (wiring_checks.cpp).
Finding checkRegistration(const Subject& subject, const models::Wiring& wiring);
Finding checkSingleSoftmax(const models::Wiring& wiring);
Finding checkDeterminism(const Subject& subject);
/// These describe what is usually a bug and sometimes a design, as a sentence and its advice.
std::optional<std::string> suspectReusedLayers(const Subject& subject, const models::Wiring& wiring);
std::optional<std::string> suspectConstantLabels(const Subject& subject, const models::Wiring& wiring);
/// After training, since a table of positions may start at zero.
std::optional<std::string> suspectMissingPositions(const Subject& subject);

// From edits of the input (dependence_checks.cpp).
Finding checkCausality(const Subject& subject, models::Mode mode);
Finding checkBatchIndependence(const Subject& subject, models::Mode mode);

// Of a language model's objective (language_checks.cpp).
/// `freshEntropy` is what crossEntropy() gave for the text before training.
Finding checkInitialLoss(const Subject& subject, double freshEntropy, const Run& run);
/// On an untrained model. Skipped where the loss does not show its targets.
Finding checkLabelShift(const Subject& subject);
/// The second resort: which token the model has learnt to predict.
Finding checkLearntShift(const Subject& subject, const Run& run);
Finding checkGeneration(const Subject& subject);
/// The next-token cross-entropy of the logits, whatever the model's own loss is.
double crossEntropy(const Subject& subject, const at::Tensor& tokens);

// From the record of a run (run_checks.cpp).
Finding checkGradientCoverage(const Subject& subject, const Run& run);
Finding checkParametersMove(const Subject& subject, const Run& run);
Finding checkFinite(const Subject& subject, const Run& run);

/// The forward passes that checkGradients() takes on a healthy model, each in units of the training batch.
double gradientCheckPasses(const Subject& subject);
/// Leaves the model in float64 (gradient_check.cpp).
Finding checkGradients(const Subject& subject, const Run& run);

} // namespace tensorbench::overfit
