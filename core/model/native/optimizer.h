// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <ATen/core/Tensor.h>

#include <string>
#include <vector>

namespace tensorbench {

enum class OptimizerKind : std::uint8_t { AdamW, FusedAdamW, Sgd, Momentum };

/// The defaults are PyTorch's.
struct OptimizerOptions {
    OptimizerKind kind = OptimizerKind::AdamW;
    double learningRate = 1e-3;
    double weightDecay = 0.01; ///< AdamW only.
    double beta1 = 0.9, beta2 = 0.999, epsilon = 1e-8;
    double momentum = 0.9;
    /// AdamW updates all tensors together, as PyTorch does on CUDA. Its temporaries then span them all.
    bool allAtOnce = false;
};

/// As in PyTorch, state appears at the first step, and a parameter without a gradient is left alone.
class Optimizer {
public:
    Optimizer(std::vector<at::Tensor> parameters, OptimizerOptions options);

    void step();
    /// Frees the gradients.
    void clearGradients();
    /// The moments that exist so far.
    std::vector<at::Tensor> state() const;

private:
    struct Slot {
        at::Tensor parameter, firstMoment{}, secondMoment{};
        std::int64_t steps = 0;
    };

    struct Tensors;

    void stepAdamW(const std::vector<Slot*>& slots) const;
    void stepAdamWAtOnce(const Tensors& tensors) const;
    void stepFusedAdamW(const Tensors& tensors) const;
    double stepSize(double steps) const;
    double deviationCorrection(double steps) const;
    void stepMomentum(Slot& slot) const;

    std::vector<Slot> m_slots;
    OptimizerOptions m_options;
};

/// "adamw", "adamw-fused", "sgd" or "momentum".
OptimizerKind parseOptimizerKind(const std::string& name);

} // namespace tensorbench
