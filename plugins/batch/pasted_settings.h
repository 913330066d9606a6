// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/memory/trial.h"
#include "core/model/model_source.h"
#include "core/model/traits.h"

// Settings and code that repeat the step that was sized, in the frameworks that people train with.
namespace tensorbench::memory {

/// How pasted code gets the model.
struct PastedModel {
    enum class Library : std::uint8_t { Transformers, Timm, None };

    Library library = Library::None;
    std::string name{};
    bool namesWeights = true; ///< False for a preset or a config alone.
    std::string className{};
    bool trustsCode = false;
    std::string adapter{}; ///< The folder of a stored adapter, unless flags change it.
    std::vector<std::string> overrides{};
};

PastedModel pastedModelOf(const Job& job, const ModelSource& source, const models::Traits& traits);

struct Question;
struct Conclusion;

/// The conclusion's accumulation as arguments of Trainer, or as keys of the training config.
std::string accumulationSettings(const Question& question, const Conclusion& conclusion);
/// The sentences that complete those arguments. Empty without accumulation.
std::string loadingAdvice(const Question& question, const Conclusion& conclusion);

/// Fills the table `accumulation`, and prints what --paste asks for.
void showPastedSettings(const Job& job, const Question& question, const Conclusion& conclusion);

} // namespace tensorbench::memory
