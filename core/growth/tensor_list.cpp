// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/growth/tensor_list.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <numeric>

namespace tensorbench::growth {
namespace {

constexpr TensorRule headRule{"", Role::Reader, Units::Vocabulary};
constexpr TensorRule projectorRule{"", Role::Writer, Units::Vision, When::Always, true};

std::int64_t unitCount(Units units, const Shape& shape, std::int64_t width)
{
    switch (units) {
    case Units::Vocabulary:
        return shape.vocabulary;
    case Units::Positions:
        return shape.learnedPositions;
    case Units::Personas:
        return shape.personas;
    case Units::Queries:
        return shape.heads * shape.headDim;
    case Units::Keys:
    case Units::Values:
        return shape.kvHeads * shape.headDim;
    case Units::Qkv:
        return (shape.heads + (2 * shape.kvHeads)) * shape.headDim;
    case Units::Head:
        return shape.headDim;
    case Units::Mlp:
        return shape.mlpRatio > 0 ? shape.mlpRatio * width : shape.mlp;
    case Units::GateAndUp:
        return 2 * shape.mlp;
    case Units::DenseMlp:
        return shape.denseMlp;
    case Units::Experts:
        return shape.experts;
    case Units::Basis:
        return shape.basisGroups * shape.basisSize;
    case Units::Tower:
        return shape.towerWidth;
    case Units::Vision:
        return shape.visionWidth;
    case Units::None:
        break;
    }
    return width;
}

std::vector<std::int64_t> dimensionsOf(const TensorRule& rule, const Shape& shape, std::int64_t width)
{
    const std::int64_t units = unitCount(rule.units, shape, width);
    const bool writes = rule.role == Role::Writer || rule.role == Role::TowerOutput;
    const bool reads = rule.role == Role::Embedding || rule.role == Role::Reader ||
                       rule.role == Role::Basis || rule.role == Role::TowerInput;
    if (!reads && !writes)
        return {units};
    const auto [rows, columns] =
        writes == rule.isTransposed ? std::pair(units, width) : std::pair(width, units);
    if (rule.when == When::FusedExperts && rule.units != Units::Experts)
        return {shape.experts, rows, columns};
    return {rows, columns};
}

/// How many tensors the rule gives in one layer, or outside the layers.
std::int64_t copiesOf(const TensorRule& rule, const Shape& shape, bool isDenseLayer)
{
    const auto oneIf = [](bool condition) { return condition ? std::int64_t{1} : 0; };
    switch (rule.when) {
    case When::AttentionBias:
        return oneIf(shape.attentionBias);
    case When::MlpBias:
        return oneIf(shape.mlpBias);
    case When::Tower:
        return oneIf(shape.hasTower());
    case When::DenseLayer:
        return oneIf(isDenseLayer);
    case When::SeparateExperts:
        return oneIf(!isDenseLayer && !shape.hasFusedExperts) *
               (rule.units == Units::Experts ? 1 : shape.experts);
    case When::FusedExperts:
        return oneIf(!isDenseLayer && shape.hasFusedExperts);
    case When::Always:
        break;
    }
    return 1;
}

std::int64_t elementsOf(const std::vector<TensorRule>& rules, const Shape& shape, std::int64_t width,
                        bool isDenseLayer = false)
{
    std::int64_t count = 0;
    for (const TensorRule& rule : rules) {
        const std::vector<std::int64_t> sizes = dimensionsOf(rule, shape, width);
        count +=
            std::reduce(sizes.begin(), sizes.end(), copiesOf(rule, shape, isDenseLayer), std::multiplies());
    }
    return count;
}

} // namespace

std::vector<ListedTensor> listTensors(const Shape& shape)
{
    std::vector<ListedTensor> tensors;
    const auto add = [&](const std::vector<TensorRule>& rules, std::optional<std::int64_t> layer = {},
                         bool inTower = false) {
        const std::string prefix =
            layer ? layerPrefix(shape, *layer, inTower) : std::string(shape.naming->body);
        const bool isDense = layer && std::ranges::binary_search(shape.denseLayers, *layer);
        for (const TensorRule& rule : rules) {
            for (std::int64_t expert = 0; expert < copiesOf(rule, shape, isDense); ++expert) {
                const std::string name = fmt::format(fmt::runtime(rule.name), expert);
                tensors.push_back({&rule, prefix + name,
                                   dimensionsOf(rule, shape, inTower ? shape.towerWidth : shape.width), layer,
                                   inTower, name});
            }
        }
    };
    const auto addNamed = [&](const TensorRule& rule, std::string_view name) {
        tensors.push_back({&rule, std::string(name), dimensionsOf(rule, shape, shape.width)});
    };

    if (shape.visionWidth > 0)
        addNamed(projectorRule, shape.naming->projector);
    add(shape.family->inputs);
    for (std::int64_t layer = 0; layer < shape.layers; ++layer)
        add(shape.family->layer, layer);
    for (std::int64_t layer = 0; shape.hasTower() && layer < shape.towerLayers; ++layer)
        add(shape.family->layer, layer, true);
    add(shape.family->outputs);
    if (!shape.tied)
        addNamed(headRule, shape.naming->head);
    return tensors;
}

std::int64_t parameterCount(const Shape& shape)
{
    // Layers are alike, so a search over shapes need not list thousands of them.
    const FamilyRules& family = *shape.family;
    const std::int64_t dense = std::ssize(shape.denseLayers);
    return elementsOf(family.inputs, shape, shape.width) + elementsOf(family.outputs, shape, shape.width) +
           ((shape.layers - dense) * elementsOf(family.layer, shape, shape.width)) +
           (dense * elementsOf(family.layer, shape, shape.width, true)) +
           (shape.hasTower() ? shape.towerLayers * elementsOf(family.layer, shape, shape.towerWidth) : 0) +
           (shape.tied ? 0 : shape.vocabulary * shape.width) + (shape.visionWidth * shape.width) +
           shape.visionParameters;
}

std::string layerPrefix(const Shape& shape, std::int64_t layer, bool inTower)
{
    return fmt::format("{}{}{}.", shape.naming->body, inTower ? "tower." : shape.family->layerStem, layer);
}

std::string embeddingName(const Shape& shape)
{
    const auto rule = std::ranges::find(shape.family->inputs, Units::Vocabulary, &TensorRule::units);
    return fmt::format("{}{}", shape.naming->body, rule->name);
}

bool isInVisionTower(const FamilyRules& family, std::string_view name)
{
    return std::ranges::any_of(
        family.visionParts, [&](std::string_view part) { return name.find(part) != std::string_view::npos; });
}

} // namespace tensorbench::growth
