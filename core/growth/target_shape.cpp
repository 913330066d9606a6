// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/growth/target_shape.h"

#include "core/base/errors.h"
#include "core/base/units.h"
#include "core/growth/base_model.h"
#include "core/growth/tensor_list.h"
#include "core/model/config_reader.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace tensorbench::growth {
namespace {

/// Why a shape is impossible.
using Obstacle = std::optional<std::string>;

struct SizeAxis {
    const char* flag;
    ShapeRequest::Size ShapeRequest::* requested;
    Shape::Size size;
    std::int64_t maximum;
};

constexpr std::int64_t maxHeads = 1024;
constexpr std::int64_t maxExperts = 1024;
constexpr std::array sizeAxes{
    SizeAxis{"--layers", &ShapeRequest::layers, &Shape::layers, maxModelLayers},
    SizeAxis{"--width", &ShapeRequest::width, &Shape::width, maxModelDimension},
    SizeAxis{"--heads", &ShapeRequest::heads, &Shape::heads, maxHeads},
    SizeAxis{"--kv-heads", &ShapeRequest::kvHeads, &Shape::kvHeads, maxHeads},
    SizeAxis{"--mlp", &ShapeRequest::mlp, &Shape::mlp, maxModelDimension},
    SizeAxis{"--experts", &ShapeRequest::experts, &Shape::experts, maxExperts},
    SizeAxis{"basis_n", &ShapeRequest::basisGroups, &Shape::basisGroups, maxModelDimension},
    SizeAxis{"--tower-width", &ShapeRequest::towerWidth, &Shape::towerWidth, maxModelDimension},
    SizeAxis{"--tower-layers", &ShapeRequest::towerLayers, &Shape::towerLayers, maxModelLayers},
};

double ratioOf(std::int64_t numerator, std::int64_t denominator)
{
    return static_cast<double>(numerator) / static_cast<double>(denominator);
}

double logDistance(double first, double second)
{
    return std::abs(std::log(first / second));
}

/// Keeps a grown MLP as well aligned as the old one, up to 64 units.
std::int64_t mlpGrain(const Shape& base)
{
    return std::gcd(base.mlp, std::int64_t{64});
}

std::int64_t proportionalMlp(const Shape& base, std::int64_t width)
{
    if (base.mlp * width % base.width == 0)
        return base.mlp * width / base.width;
    return mlpGrain(base) * std::llround(ratioOf(base.mlp * width, base.width * mlpGrain(base)));
}

Obstacle explainHeads(const Shape& base, const ShapeRequest& request, const Shape& shape, HeadRule rule)
{
    const std::string_view family = shape.family->name;
    if (rule == HeadRule::DivideWidth && request.heads && shape.width % *request.heads != 0)
        return fmt::format("{}'s width, {}, must be a multiple of its {} heads", family, shape.width,
                           *request.heads);
    if (rule == HeadRule::Span && shape.width % base.headDim != 0)
        return fmt::format("{}'s width must be a multiple of its head size, {}", family, base.headDim);
    if (rule == HeadRule::Span && request.heads && *request.heads * base.headDim != shape.width)
        return fmt::format("{}'s heads keep their size of {}, so width {} has {} heads", family, base.headDim,
                           shape.width, shape.width / base.headDim);
    if (request.heads && request.kvHeads && *request.heads % *request.kvHeads != 0)
        return fmt::format("{} heads cannot be shared evenly by {} KV heads", *request.heads,
                           *request.kvHeads);
    if (request.heads && request.kvHeads) {
        const std::int64_t oldGroup = base.heads / base.kvHeads;
        const std::int64_t newGroup = *request.heads / *request.kvHeads;
        return fmt::format(
            "each old KV head serves {} queries and each new one {}, so it takes {} KV heads to "
            "keep them all",
            oldGroup, newGroup, kvCopies(oldGroup, newGroup) * base.kvHeads);
    }
    return fmt::format(
        "no grouping of heads keeps the old {} heads and {} KV heads{}", base.heads, base.kvHeads,
        rule == HeadRule::Free ? "" : fmt::format(" and fits {}'s width, {}", family, shape.width));
}

/// Keeps both the heads' proportion to the width and the queries per KV head, as far as the rule allows. The
/// second counts for more unless the KV heads are given, since it decides the size of the cache.
Obstacle fitGroupedHeads(const Shape& base, const ShapeRequest& request, Shape& shape, HeadRule rule)
{
    const std::int64_t oldGroup = base.heads / base.kvHeads;
    const double groupWeight = request.kvHeads ? 0.1 : 2;
    const double proportional = ratioOf(base.heads * shape.width, base.width);
    const auto usual = std::max(static_cast<std::int64_t>(2 * proportional), 2 * request.kvHeads.value_or(0));
    const std::int64_t most = request.heads.value_or(std::max(base.heads, std::min(usual, maxHeads)));
    double bestCost = INFINITY;
    for (std::int64_t kvHeads = request.kvHeads.value_or(base.kvHeads);
         kvHeads <= request.kvHeads.value_or(most); ++kvHeads) {
        for (std::int64_t group = 1; group * kvHeads <= most; ++group) {
            const std::int64_t heads = group * kvHeads;
            if (heads != request.heads.value_or(heads) ||
                kvHeads < kvCopies(oldGroup, group) * base.kvHeads ||
                (rule == HeadRule::DivideWidth && shape.width % heads != 0) ||
                (rule == HeadRule::Span && heads * base.headDim != shape.width))
                continue;
            const double cost =
                logDistance(static_cast<double>(heads), proportional) +
                (groupWeight * logDistance(static_cast<double>(group), static_cast<double>(oldGroup)));
            if (cost < bestCost) {
                bestCost = cost;
                shape.heads = heads;
                shape.kvHeads = kvHeads;
            }
        }
    }
    return std::isfinite(bestCost) ? std::nullopt : explainHeads(base, request, shape, rule);
}

Obstacle fitGpt2Heads(const ShapeRequest& request, Shape& shape)
{
    if (const auto heads = request.heads ? request.heads : request.kvHeads; heads && !request.width)
        shape.width = *heads * shape.headDim;
    if (shape.width % shape.headDim != 0)
        return fmt::format("GPT-2's width must be a multiple of its head size, {}", shape.headDim);
    shape.heads = shape.kvHeads = shape.width / shape.headDim;
    if (request.heads.value_or(shape.heads) != shape.heads ||
        request.kvHeads.value_or(shape.heads) != shape.heads)
        return fmt::format(
            "GPT-2's heads keep their size of {}, so width {} has {} heads, and as many KV heads",
            shape.headDim, shape.width, shape.heads);
    return std::nullopt;
}

bool widthFollowsHeads(const Shape& base)
{
    const HeadRule rule = base.family->heads;
    return rule != HeadRule::Free && rule != HeadRule::DivideWidth && base.headsSpanWidth();
}

Obstacle fitHeads(const Shape& base, const ShapeRequest& request, Shape& shape)
{
    const HeadRule rule = shape.family->heads;
    if (rule == HeadRule::Ungrouped)
        return fitGpt2Heads(request, shape);
    if (!widthFollowsHeads(base))
        return fitGroupedHeads(base, request, shape, rule == HeadRule::DivideWidth ? rule : HeadRule::Free);
    if (request.heads && !request.width)
        shape.width = *request.heads * shape.headDim;
    Obstacle obstacle = fitGroupedHeads(base, request, shape, HeadRule::Span);
    if (obstacle && request.kvHeads && !request.heads && !request.width) {
        shape.width = *request.kvHeads * (base.heads / base.kvHeads) * base.headDim;
        obstacle = fitGroupedHeads(base, request, shape, HeadRule::Span);
    }
    return obstacle && rule == HeadRule::PreferSpan ? fitGroupedHeads(base, request, shape, HeadRule::Free)
                                                    : obstacle;
}

Obstacle fitTinyLiquid(const Shape& base, const ShapeRequest& request, Shape& shape)
{
    if (shape.width % 2 != 0)
        return "TinyLiquid's width must be even, for RoPE";
    // Where the basis is as wide as the model, the real class may add its state straight to the stream.
    if (base.basisGroups * base.basisSize == base.width && shape.width % base.basisSize != 0)
        return fmt::format("this basis is as wide as the model, so the width must be a multiple of its group "
                           "size, {}",
                           base.basisSize);
    if (!request.basisGroups)
        shape.basisGroups = std::llround(ratioOf(base.basisGroups * shape.width, base.width));

    shape.mlp = request.mlp.value_or(base.mlpRatio * shape.width);
    shape.mlpRatio = shape.mlp / shape.width;
    if (shape.mlp % shape.width != 0 || shape.mlpRatio < base.mlpRatio)
        return fmt::format("TinyLiquid's MLP must be a multiple of the width, {}, and at least {} times it",
                           shape.width, base.mlpRatio);

    if (request.mode == Mode::Tower || request.towerWidth.value_or(0) > 0 ||
        request.towerLayers.value_or(0) > 0) {
        constexpr std::int64_t alignment = 8;
        if (shape.towerWidth == 0)
            shape.towerWidth = ((shape.width * 3 / 2) + alignment - 1) / alignment * alignment;
        shape.towerLayers = std::max<std::int64_t>(shape.towerLayers, 1);
    }
    return std::nullopt;
}

Obstacle checkRange(const SizeAxis& axis, std::int64_t size, const Shape& base)
{
    if (size < base.*axis.size)
        return fmt::format("{} {} is less than the model's {}, and growth cannot shrink", axis.flag, size,
                           base.*axis.size);
    if (size > std::max(axis.maximum, base.*axis.size))
        return fmt::format("{} {} is past the limit of {}", axis.flag, size, axis.maximum);
    return std::nullopt;
}

std::int64_t mostLayers(const Shape& shape)
{
    return std::min(maxModelLayers, maxExpertsInAll / std::max<std::int64_t>(1, shape.experts));
}

/// Sets `shape` to the requested sizes, and to those that follow from them.
Obstacle fitShape(const Shape& base, const ShapeRequest& request, Shape& shape)
{
    shape = base;
    for (const SizeAxis& axis : sizeAxes) {
        shape.*axis.size = (request.*axis.requested).value_or(base.*axis.size);
        if (auto obstacle = checkRange(axis, shape.*axis.size, base))
            return obstacle;
    }
    if (shape.layers > mostLayers(shape))
        return fmt::format("{} layers of {} experts are past the limit of {} experts in all", shape.layers,
                           shape.experts, maxExpertsInAll);
    if (shape.experts > base.experts)
        shape.family = findFamily(base.family->mixture);
    Obstacle obstacle;
    if (base.isTinyLiquid()) {
        obstacle = fitTinyLiquid(base, request, shape);
    } else {
        obstacle = fitHeads(base, request, shape);
        shape.mlp = request.mlp.value_or(proportionalMlp(base, shape.width));
    }
    if (shape.experts > 0 && !request.mlp && shape.mlp != base.mlp)
        shape.mlp = (shape.mlp + expertAlignment - 1) / expertAlignment * expertAlignment;
    if (!base.denseLayers.empty())
        shape.denseMlp = base.denseMlp * shape.mlp / base.mlp;
    else if (shape.experts > base.experts)
        shape.denseMlp = shape.mlp;
    for (const SizeAxis& axis : sizeAxes) {
        if (!obstacle)
            obstacle = checkRange(axis, shape.*axis.size, base);
    }
    return obstacle;
}

bool isPossible(const Shape& base, const ShapeRequest& request)
{
    Shape shape;
    return !fitShape(base, request, shape);
}

/// The valid values next below and above the requested one, with the rest of the request as it is.
std::vector<std::int64_t> validNeighbours(const Shape& base, ShapeRequest request, const SizeAxis& axis)
{
    constexpr std::int64_t farthest = 8192;
    const std::int64_t least = std::max<std::int64_t>(1, base.*axis.size);
    const std::int64_t asked = (request.*axis.requested).value_or(least);
    std::vector<std::int64_t> found;
    for (const std::int64_t direction : {-1, 1}) {
        std::int64_t size = direction < 0 ? std::min(asked - 1, axis.maximum) : std::max(asked, least);
        for (std::int64_t tried = 0; tried < farthest && size >= least && size <= axis.maximum;
             ++tried, size += direction) {
            request.*axis.requested = size;
            if (isPossible(base, request)) {
                found.push_back(size);
                break;
            }
        }
    }
    return found;
}

std::string nearestValid(const Shape& base, const ShapeRequest& request)
{
    std::vector<std::string> options;
    for (const SizeAxis& axis : sizeAxes) {
        if (!(request.*axis.requested))
            continue;
        for (const std::int64_t size : validNeighbours(base, request, axis))
            options.push_back(fmt::format("{} {}", axis.flag, size));
    }
    if (!options.empty())
        return fmt::format("{}", fmt::join(options, ", or "));

    // No single change gives a valid shape, so correct the sizes one after the other.
    ShapeRequest settled;
    for (const SizeAxis& axis : sizeAxes) {
        if (!(request.*axis.requested))
            continue;
        settled.*axis.requested = request.*axis.requested;
        const std::vector<std::int64_t> sizes = validNeighbours(base, settled, axis);
        settled.*axis.requested = sizes.empty() ? std::nullopt : ShapeRequest::Size(sizes.back());
        if (!sizes.empty())
            options.push_back(fmt::format("{} {}", axis.flag, sizes.back()));
    }
    return fmt::format("{}", fmt::join(options, " "));
}

/// Moves `size` in multiples of `step` as near as possible to the parameter target. The parameter count must
/// be linear in that size.
void approach(std::int64_t parameters, Shape& shape, Shape::Size size, std::int64_t step, std::int64_t least,
              std::int64_t most)
{
    const std::int64_t before = parameterCount(shape);
    shape.*size += step;
    const std::int64_t steps = std::llround(ratioOf(parameters - before, parameterCount(shape) - before));
    shape.*size = std::clamp(shape.*size + ((steps - 1) * step), least, most);
}

/// The smallest change of width that keeps the proportions of the heads, or of the basis.
std::int64_t widthStep(const Shape& base)
{
    if (base.isTinyLiquid())
        return std::lcm(std::int64_t{8}, base.basisSize);
    return base.width / std::gcd(base.width, base.kvHeads);
}

/// Among the shapes near the target, prefers one that keeps the ratio of width to depth.
Shape proposeShape(const Shape& base, ShapeRequest request, std::int64_t parameters, Shape best)
{
    const bool mayWiden = request.mode == Mode::Any || request.mode == Mode::Width;
    const bool freeWidth = mayWiden && !request.width && !(request.heads && widthFollowsHeads(base));
    const bool freeDepth = (request.mode == Mode::Any || request.mode == Mode::Depth) && !request.layers;
    const bool keepsSpan = freeWidth && request.kvHeads && widthFollowsHeads(base);
    double bestCost = INFINITY;
    for (std::int64_t width = best.width; width <= maxModelDimension; width += widthStep(base)) {
        request.width = width;
        Shape shape;
        if (fitShape(base, request, shape) || (keepsSpan && !shape.headsSpanWidth()))
            continue;
        const bool isPastTarget = parameterCount(shape) > parameters;
        if (freeDepth)
            approach(parameters, shape, &Shape::layers, 1, base.layers, mostLayers(shape));
        if (request.mode == Mode::Tower && !request.towerLayers)
            approach(parameters, shape, &Shape::towerLayers, 1, shape.towerLayers, maxModelLayers);
        const double skew = logDistance(ratioOf(width, base.width), ratioOf(shape.layers, base.layers));
        const double cost =
            (5 * logDistance(ratioOf(parameterCount(shape), parameters), 1)) + (freeDepth ? skew : 0);
        if (cost < bestCost) {
            bestCost = cost;
            best = shape;
        }
        if (isPastTarget || !freeWidth)
            break;
    }
    constexpr double nearEnough = 0.01;
    if (mayWiden && !request.mlp && !base.isTinyLiquid() &&
        logDistance(ratioOf(parameterCount(best), parameters), 1) > nearEnough)
        approach(parameters, best, &Shape::mlp, mlpGrain(base), base.mlp, maxModelDimension);
    return best;
}

void requireUpcyclable(const Shape& base, std::int64_t experts)
{
    if (base.experts > 0)
        badInput(
            "This {} has {} experts, and another number would change what its router computes. Leave out "
            "--experts, and grow each expert with --mlp.",
            base.family->name, base.experts);
    const FamilyRules* mixture = findFamily(base.family->mixture);
    if (mixture == nullptr)
        badInput("--experts takes a Llama, a Mistral or a Qwen3, and this is a {}. Leave out --experts.",
                 base.family->name);
    if (base.mlpBias || (base.attentionBias && !defaultsOf(*mixture).contains("attention_bias")))
        badInput("This {} has biases, for which a {} has no place. Leave out --experts.", base.family->name,
                 mixture->name);
    if (experts < 2)
        badInput("--experts must be 2 or more.");
}

void requireApplicable(const Shape& base, const ShapeRequest& request)
{
    if (request.experts && *request.experts != base.experts)
        requireUpcyclable(base, *request.experts);
    const bool isLiquid = base.isTinyLiquid();
    if (isLiquid && (request.heads || request.kvHeads))
        badInput("TinyLiquid has no attention heads. Leave out --heads and --kv-heads.");
    if (!isLiquid && (request.mode == Mode::Tower || request.towerWidth || request.towerLayers))
        badInput("Only TinyLiquid has a tower, and this is a {}. Grow it with --layers or --width.",
                 base.family->name);
    for (const SizeAxis& axis : std::span(sizeAxes).subspan(1)) {
        if (request.mode == Mode::Depth &&
            (request.*axis.requested).value_or(base.*axis.size) != base.*axis.size)
            badInput("--mode depth only adds layers, so it cannot change {}. Leave out --mode.", axis.flag);
    }
}

} // namespace

ShapeRequest::Size* ShapeRequest::find(Shape::Size size)
{
    const auto* axis = std::ranges::find(sizeAxes, size, &SizeAxis::size);
    return axis == sizeAxes.end() ? nullptr : &(this->*axis->requested);
}

Shape targetShape(const Shape& base, const ShapeRequest& request)
{
    requireApplicable(base, request);
    Shape shape;
    if (const Obstacle obstacle = fitShape(base, request, shape))
        badInput("That shape is impossible: {}. Nearest valid: {}.", *obstacle, nearestValid(base, request));
    if (request.parameters)
        shape = proposeShape(base, request, *request.parameters, shape);
    if (parameterCount(shape) == parameterCount(base))
        badInput(
            "There is nothing to grow: the model already has {} layers of width {}, and {} parameters. Ask "
            "for more with --layers, --width or --parameters.",
            base.layers, base.width, formatCount(static_cast<double>(parameterCount(base))));
    return shape;
}

std::int64_t proportionalWidth(const Shape& base, std::int64_t least)
{
    const std::int64_t step = widthStep(base);
    return base.width + ((least - base.width + step - 1) / step * step);
}

std::int64_t kvCopies(std::int64_t oldQueriesPerKv, std::int64_t newQueriesPerKv)
{
    return (oldQueriesPerKv + newQueriesPerKv - 1) / newQueriesPerKv;
}

} // namespace tensorbench::growth
