// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/formats/checkpoints/checkpoint.h"
#include "core/growth/tensor_recipe.h"
#include "core/model/model_source.h"

#include <optional>
#include <string>
#include <vector>

namespace tensorbench::growth {

/// All but Exact are there for comparison: they change the model's output, or leave new parts unable to
/// learn.
enum class Init : std::uint8_t { Exact, Stack, Noise, Zeros };

struct RecipeOptions {
    Init init = Init::Exact;
    bool interleave = false; ///< Spread new layers among the old ones.
    /// Without one, each tensor keeps its type, but a rescaled one is widened to float32 so that it stays
    /// exact.
    std::optional<DType> dtype{};
    std::uint64_t seed = 0;
};

/// The grown model, of which nothing is computed until a tensor is written.
struct GrownModel {
    ModelConfig config;
    Json document;
    std::vector<TensorToWrite> tensors{};
    /// Values that must be exact for an unchanged output are stored in 16 bits.
    bool isRounded = false;
    std::vector<std::string> warnings{};

    std::uint64_t byteCount() const;
};

bool isSafetensors(CheckpointFormat format);

/// `shape` comes from targetShape(). docs/grow.md derives the recipes.
GrownModel planGrowth(const ModelSource& base, const ModelConfig& shape, const RecipeOptions& options);

} // namespace tensorbench::growth
