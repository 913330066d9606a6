// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/model/model_source.h"
#include "core/model/parameter_specs.h"
#include "core/model/traits.h"

// Sizing is built without LibTorch's headers.
namespace at {
class Tensor;
}
namespace c10 {
struct TensorOptions;
}

namespace tensorbench::models {

enum class Use : std::uint8_t {
    Sizing,  ///< For a Sizer. No weights are read or made.
    Scoring, ///< No training, so weights may be used in place from their file.
    Training,
};

enum class Task : std::uint8_t {
    Detect,   ///< A script with make_batch is a language model if its batches are windows of token ids.
    Language, ///< What is not a causal language model is refused.
    Other,
};

struct ModelOptions {
    Use use = Use::Scoring;
    /// By default, the native engine where it is installed and implements the config, and otherwise Python.
    std::optional<Engine> engine{};
    std::optional<std::filesystem::path> script{};
    bool trustRemoteCode = false;
    RunContext context{};

    std::string device = "auto";
    int threads = 1;
    std::int64_t singleThreadedUpTo = 0; ///< A model with no more parameters than this gets one thread.
    std::uint64_t seed = 0;
    std::int64_t seq = 1;
    /// How many times the weights in fp32 the caller's work takes. A CPU with less memory is refused.
    int weightCopies = 1;

    /// Opens a small copy with the same kinds of layers. The source must have no checkpoint.
    bool shallow = false;

    Task task = Task::Language;
    /// For a library's model: its task as --task names it, if not its config's; and its images' side.
    std::string libraryTask{};
    std::optional<std::int64_t> imageSize{};
    std::int64_t ranks = 1; ///< For sizing a script that uses torch.distributed.
    /// For sizing a script: these change its config last, after `seq` and `grad_checkpoint` are set.
    std::vector<std::string> lastOverrides{};
    /// For the native engine, in place of the family's usual initialisation. It gives a WeightSource.
    std::function<std::function<at::Tensor(const ParameterSpec&, const c10::TensorOptions&)>(
        const ModelConfig&)>
        freshWeights{};
};

/// The engine that the options and the model call for, whether or not it is installed. Throws BadInput.
Engine suitableEngine(const ModelSource& source, const ModelOptions& options);

/// Throws BadInput where the model cannot take sequences as long as the options'.
void requirePositions(const std::string& name, const Traits& traits, const ModelOptions& options);

} // namespace tensorbench::models
