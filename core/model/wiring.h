// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstdint>
#include <string>
#include <vector>

// What an engine observes of a model's forward pass. A layer's name is its path, and is empty for the model.
namespace tensorbench::models {

/// A tensor that the forward pass reads, and that is neither a parameter nor a buffer of the model.
struct UnregisteredTensor {
    enum class Kind : std::uint8_t {
        Trainable, ///< A layer holds it in a plain attribute, list or dict, and it gets a gradient.
        Random,    ///< Held in the same way, with no gradient. Its values depend on the seed.
        Foreign,   ///< A parameter that no layer holds. `name` is then the layer that reads it.
    };

    std::string name;
    Kind kind = Kind::Trainable;
};

struct ReusedLayer {
    std::string name;
    std::int64_t calls = 0; ///< In one call of the model.
};

struct Wiring {
    std::vector<UnregisteredTensor> unregistered{};
    std::vector<ReusedLayer> reusedLayers{};
    /// PyTorch's function that turns the scores into a loss, such as "cross_entropy". Empty if none was seen.
    std::string crossEntropy{};
    /// "softmax" or "sigmoid", if that function was given probabilities.
    std::string squashing{};
    /// The label that every sample of the batch has. Empty if they differ, or if no labels were seen.
    std::string constantLabels{};
};

/// The difference between two passes in evaluation mode, under different seeds.
struct EvaluationNoise {
    /// Relative to the output, in the innermost layer that changes with equal inputs. Zero if there is none.
    double change = 0;
    std::string layer{};
    bool isGaussian = false; ///< The model draws from a normal distribution, as a VAE does.
    bool followsSeed = true; ///< False if the output also changes under one seed.
};

} // namespace tensorbench::models
