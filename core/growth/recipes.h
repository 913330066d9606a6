// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/formats/checkpoints/checkpoint.h"
#include "core/growth/base_model.h"
#include "core/growth/tensor_recipe.h"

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

/// The plan of the grown model. A tensor's values are computed only when it is written.
struct GrownModel {
    Shape shape;
    Json document;
    std::vector<TensorToWrite> tensors{};
    std::vector<std::int64_t> newLayers{};
    /// True if storing in 16 bits rounds some grown values, so that the model's output moves slightly.
    bool isRounded = false;
    /// True if TinyLiquid was widened, which is exact only for the forward pass that we assume.
    bool assumesForwardPass = false;
    /// True if that needed a `rope_theta`, which the base's config lacked.
    bool addsRopeTheta = false;

    std::uint64_t byteCount() const;
};

bool isSafetensors(CheckpointFormat format);

/// `shape` comes from targetShape(). docs/grow-method.md derives the recipes.
GrownModel planGrowth(const BaseModel& base, const Shape& shape, const RecipeOptions& options);

} // namespace tensorbench::growth
