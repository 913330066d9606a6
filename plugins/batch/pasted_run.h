// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "plugins/batch/conclusion.h"

// The step that was sized, in the words that several frameworks share.
namespace tensorbench::memory::pasted {

using Library = PastedModel::Library;
/// Names with their values, which are spelt as in JSON.
using Keywords = std::vector<std::pair<std::string, Json>>;

struct PastedRun {
    PastedRun(const Question& question, const Conclusion& conclusion)
        : model(question.pastedModel),
          settings(question.settings),
          step(conclusion.step),
          target(question.target),
          plan(conclusion.accumulation.value_or(Accumulation{conclusion.recommended, 1}))
    {
        settings.checkpointing = conclusion.checkpointing;
    }

    const PastedModel& model;
    Settings settings;
    const StepFacts& step;
    const Target& target;
    Accumulation plan;
};

/// JSON's strings, numbers and lists of them are Python's too.
std::string pythonText(const Json& value);
std::string pythonKeywords(const Keywords& keywords, std::string_view separator = ", ");

bool computesInFp16(const PastedRun& run);
std::string computeType(const PastedRun& run);
std::string weightType(const PastedRun& run);
std::string attentionName(const Settings& settings);

/// The name of the optimizer in Trainer and in Axolotl, with its arguments.
Keywords optimizerKeywords(const PastedRun& run, const std::string& key);
/// Without this, each GPU keeps whole gradients between micro-batches.
void addSyncing(const PastedRun& run, Keywords& keywords);
Keywords trainerArguments(const PastedRun& run);
/// The arguments of from_pretrained, after the model's name.
std::vector<std::string> loadingArguments(const PastedRun& run);
std::string loraConfig(const PastedRun& run);
/// What no setting of the framework expresses. Python and YAML start comments alike.
std::string openingComments(const PastedRun& run);

} // namespace tensorbench::memory::pasted
