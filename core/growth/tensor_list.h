// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/growth/families.h"

#include <optional>
#include <string>
#include <vector>

// The tensors that a shape implies, by the rules of its family.
namespace tensorbench::growth {

struct ListedTensor {
    const TensorRule* rule = nullptr;
    std::string name{};
    std::vector<std::int64_t> shape{};
    std::optional<std::int64_t> layer{};
    bool inTower = false;
    std::string nameInLayer{};
};

/// In the order of the model's own modules. A tied head and a vision tower are not listed.
std::vector<ListedTensor> listTensors(const Shape& shape);
/// Includes the vision tower.
std::int64_t parameterCount(const Shape& shape);

/// "model.layers.3."
std::string layerPrefix(const Shape& shape, std::int64_t layer, bool inTower);
std::string embeddingName(const Shape& shape);
bool isInVisionTower(const FamilyRules& family, std::string_view name);

} // namespace tensorbench::growth
