// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace tensorbench::models {

enum class Engine : std::uint8_t { Native, Python };

/// How a model that was opened as a shallow copy differs from the real one.
struct ShallowCopy {
    std::int64_t fullParameterCount = 0;
    std::vector<std::string> changes{}; ///< "num_hidden_layers 32 → 2". Empty for a whole model.
};

struct Traits {
    Engine engine = Engine::Native;
    bool isScript = false;
    std::int64_t parameterCount = 0;  ///< Zero for a script that is opened for sizing.
    std::int64_t positions = 0;       ///< The longest sequence that it is made for, or zero if unknown.
    bool hasLearnedPositions = false; ///< It cannot run on a longer sequence.
    std::string libraryClass{};       ///< The class of transformers that runs it, if one does.
    std::vector<std::string> ignoredKernels{}; ///< Named by its config, and not used.
    std::string device{};
    /// Why this is not a language model. Empty for one that is.
    std::string notLanguageModel{};
    std::int64_t vocabulary = 0;
    /// The weights were loaded or trained, not just initialised.
    bool pretrained = false;
    /// The script brings its own optimizer or train_step.
    bool ownOptimizer = false;
    /// A layer that normalises over the batch even in evaluation, if there is one.
    std::string batchStatisticsLayer{};
    /// Tensors of the checkpoint that the model has no place for.
    std::vector<std::string> unusedWeights{};
    ShallowCopy shallowCopy{};
    /// For the Python engine: its program, and the versions of Python and of the libraries that define the
    /// model.
    std::string interpreter{};
    std::map<std::string, std::string> versions{};
};

} // namespace tensorbench::models
