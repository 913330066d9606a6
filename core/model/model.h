// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/model/run_context.h"
#include "core/model/traits.h"
#include "core/model/wiring.h"

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

// A model with weights, whichever engine runs it. open_model.h opens one. sizer.h is for its memory.
namespace tensorbench::models {

struct Batch {
    /// Token ids [rows, seq + 1]. Undefined for a model that is not a language model, which gets
    /// `rows` rows from its script's make_batch: the same ones every time.
    at::Tensor tokens{};
    std::int64_t rows = 0;
    /// A row of the script's batch that is replaced with other data.
    std::optional<std::int64_t> alteredRow{};
};

/// In both modes a forward pass repeats exactly, and running statistics do not change.
enum class Mode {
    Evaluation,
    Training, ///< With a fixed seed for dropout. Layers with running statistics stay in evaluation.
};

struct Parameter {
    std::string name{};
    std::int64_t count = 0;
    bool trainable = true;
    /// Zero where the optimizer does not hold the tensor. Unknown where a script updates it by hand.
    std::optional<double> rate{};
    double epsilon = 0;  ///< Of its type.
    double largest = 0;  ///< Magnitude.
    double checksum = 0; ///< Changes when the values do.
};

enum class Method { GradientDescent, Adam };

struct OptimizerChoice {
    std::string name{};
    std::optional<double> rate{};
};

struct Pass {
    double loss = 0;
    /// In the order of parameters(). Nothing for a tensor that the backward pass did not reach.
    std::vector<std::optional<double>> gradientNorms{};
    /// Indices of the tensors that it reached, from the output towards the input.
    std::vector<std::size_t> backwardOrder{};
    /// The previous step's gradients were still there when the backward pass began.
    bool staleGradients = false;
    /// For a loss that is not finite, where that began, if it was seen: "the output of blocks.1.norm".
    std::string firstNonFinite{};
    /// From gradients(), where they can be seen: the ids that the loss gave to the model, and the loss's
    /// gradient at the logits, [rows, positions, vocabulary].
    at::Tensor inputs{};
    at::Tensor logitGradient{};
};

/// The loss on either side of the weights along one direction, and its slope by the backward pass.
struct Slope {
    double lossBelow = 0;
    double lossAbove = 0;
    double analytic = 0;
};

/// Gives a range of the vocabulary's logits in float32: [rows × positions, count]. The caller may overwrite
/// it.
using LogitColumns = std::function<at::Tensor(std::int64_t firstToken, std::int64_t count)>;

class Model {
public:
    Model() = default;
    Model(const Model&) = delete;
    Model& operator=(const Model&) = delete;
    virtual ~Model() = default;

    virtual const Traits& traits() const = 0;

    /// Tied tensors appear once.
    virtual std::vector<Parameter> parameters() = 0;

    /// For ids [rows, positions]: [rows, positions, vocabulary] on the CPU, in the model's own type.
    virtual at::Tensor logits(const at::Tensor& ids, Mode mode) = 0;
    /// The same in evaluation, a part at a time, so that an engine need not hold them all.
    /// `places` picks positions of the flattened ids. If it is undefined, all are given.
    virtual LogitColumns logitColumns(const at::Tensor& ids, const at::Tensor& places) = 0;
    /// What the model gives inside its loss. Undefined where that cannot be seen.
    virtual at::Tensor outputs(const Batch& batch, Mode mode) = 0;
    /// The model's own loss in evaluation. Nothing where only a training step computes it.
    virtual std::optional<double> loss(const Batch& batch) = 0;

    /// Follows the loss's forward pass in Mode::Training. Call it after startTraining().
    virtual Wiring wiring(const Batch& batch) = 0;
    virtual EvaluationNoise evaluationNoise(const Batch& batch) = 0;
    /// A layer that shows the model to have no position information, as its result ignores the input's order.
    virtual std::optional<std::string> orderBlindLayer(const Batch& batch) = 0;

    /// Makes the optimizer that step() uses. A script's own optimizer wins over `method`, and keeps
    /// its own rate unless `overrideOwnRate` is set.
    virtual OptimizerChoice startTraining(Method method, double rate, bool overrideOwnRate) = 0;
    /// Loss, backward pass and update.
    virtual Pass step(const Batch& batch) = 0;
    /// Back to the first weights and their type, with no optimizer.
    virtual void reset() = 0;

    /// Computes in float64 until reset(). Ends training.
    virtual void useFloat64() = 0;
    /// Loss and backward pass in Mode::Training, with no update.
    virtual Pass gradients(const Batch& batch) = 0;
    /// After useFloat64() and gradients(): moves these tensors by ±`step` along a normal random direction
    /// that `seed` fixes, and puts them back.
    virtual Slope slope(const Batch& batch, const std::vector<std::size_t>& tensors, double step,
                        std::uint64_t seed) = 0;
};

} // namespace tensorbench::models
