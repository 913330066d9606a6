// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/model/model_config.h"
#include "core/model/parameter_specs.h"

#include <ATen/core/Tensor.h>

#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

namespace tensorbench {

/// Amp keeps fp32 weights and casts to bf16 wherever autocast would.
enum class Precision : std::uint8_t { Fp32, Amp, Bf16, Fp64 };

struct NetworkOptions {
    c10::Device device = c10::kCPU;
    Precision precision = Precision::Fp32;
    bool imitatesCuda = false;  ///< On the meta device, follow CUDA's dropout and autocast.
    bool checkpointing = false; ///< Recompute each layer in the backward pass, when training.
    /// Without gradients, save passes over memory. The operators are then no longer those of transformers.
    bool scoresOnly = false;
    /// Told the name of each part as its forward pass begins: "embedding", "model.layers.0", "head", "loss".
    std::function<void(const std::string& part)> onEnter{};
    /// Told when a layer's forward pass is over, also where the backward pass repeats it.
    std::function<void()> onLeave{};
};

struct NamedParameter {
    std::string name;
    at::Tensor value;
};

/// Gives a parameter's values, in the order of parameterSpecs(). The network moves them to its device and
/// type where they differ, and then owns them. core/model/native/weights.h has the usual sources.
using WeightSource = std::function<at::Tensor(const ParameterSpec&, const at::TensorOptions&)>;

/// A built-in language model. It starts in evaluation mode.
class Network {
public:
    Network(ModelConfig config, NetworkOptions options, const WeightSource& weights);

    const ModelConfig& config() const { return m_config; }
    const NetworkOptions& options() const { return m_options; }
    /// Leaves that require gradients. Tied weights appear once.
    const std::vector<NamedParameter>& parameters() const { return m_parameters; }
    std::vector<at::Tensor> parameterValues() const;
    const at::Tensor& parameter(const std::string& name) const
    {
        return m_parameters[m_index.at(name)].value;
    }

    bool training() const { return m_training; }
    void setTraining(bool training) { m_training = training; }

    /// Token ids [batch, length] to the final norm's output [batch, length, width].
    at::Tensor hidden(const at::Tensor& ids) const;
    /// The matrix [vocabulary, width] that turns hidden states into logits.
    const at::Tensor& headWeight() const;
    at::Tensor logits(const at::Tensor& ids) const;
    /// The mean cross-entropy. `targets` holds the next token of each position of `ids`.
    at::Tensor loss(const at::Tensor& ids, const at::Tensor& targets) const;

private:
    friend class Operators;

    ModelConfig m_config;
    NetworkOptions m_options;
    std::vector<NamedParameter> m_parameters;
    std::unordered_map<std::string, std::size_t> m_index;
    bool m_training = false;
    /// Autocast keeps its casts of the weights until the loss is known, even those of checkpointed layers.
    mutable std::vector<at::Tensor> m_autocastCache;
};

/// "fp32", "amp" or "bf16".
Precision parsePrecision(const std::string& name);

} // namespace tensorbench
