// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/grow/grow_warnings.h"

#include "core/base/units.h"
#include "core/growth/layer_types.h"
#include "core/growth/tensor_list.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace tensorbench::growth {
namespace {

void warnOfUnmetRequests(const Job& job, const ShapeRequest& request, const Shape& before, const Shape& after)
{
    constexpr double nearEnough = 0.05;
    const auto reached = static_cast<double>(parameterCount(after));
    if (const auto target = static_cast<double>(request.parameters.value_or(0));
        target > 0 && std::abs(reached / target - 1) > nearEnough)
        job.warn(fmt::format("The grown model has {} parameters, not the {} of {}. That is the nearest that "
                             "the other sizes, the mode and the limits allow.",
                             formatCount(reached), formatCount(target),
                             job.has("parameters") ? "--parameters" : "tiny13m"));
    if (request.mode == Mode::Width && !request.parameters && after.width == before.width)
        job.warn("--mode width has no effect without --parameters or --width.");
    if (job.get<std::string>("placement") != "append" && after.layers == before.layers &&
        after.towerLayers == before.towerLayers)
        job.warn("--placement has no effect, since no layers are added.");
}

void warnOfInexactGrowth(const Job& job, const Shape& before, const GrownModel& grown)
{
    if (grown.assumesForwardPass)
        job.warn("Widening TinyLiquid is exact for the forward pass that we assume. Only --verify with "
                 "--script proves it for your own class.");
    if (grown.addsRopeTheta)
        job.warn(
            fmt::format("This width needs rope_theta = {:g}, which is added to the config: your class must "
                        "read it. A multiple of the old width, such as --width {}, needs no new key.",
                        grown.shape.ropeTheta, 2 * before.width));
    if (const auto init = job.get<std::string>("init"); init != "exact")
        job.warn(fmt::format("--init {} is there for comparison: it may change the model's output, or leave "
                             "new parts unable to learn.",
                             init));
    else if (grown.isRounded)
        job.warn("Storing in 16 bits rounds some of the grown values, so the logits will move slightly. "
                 "--dtype float32 avoids that.");
}

void warnOfHeads(const Job& job, const ShapeRequest& request, const Shape& before, const Shape& after)
{
    if (after.family->heads == HeadRule::PreferSpan && before.headsSpanWidth() && !after.headsSpanWidth())
        job.warn(fmt::format(
            "vLLM and llama.cpp will not load this {}: they need its width, {}, to be heads × head "
            "size, {} × {}. transformers loads it. --width {} with no other size suits all three.",
            after.family->name, after.width, after.heads, after.headDim,
            proportionalWidth(before, std::max(after.width, after.heads * after.headDim))));
    // The cache grows by more than 1.5 times as much as the width.
    if (!request.kvHeads && 2 * after.kvHeads * before.width > 3 * before.kvHeads * after.width)
        job.warn(fmt::format(
            "This shape takes {} KV heads where there were {}, and the KV cache grows with them. "
            "--width {} with no other size keeps {} queries for each KV head.",
            after.kvHeads, before.kvHeads, proportionalWidth(before, std::max(after.width, before.width + 1)),
            before.heads / before.kvHeads));
}

/// The size by whose root llama.cpp divides attention scores, whatever the config says.
std::int64_t llamaCppAttentionSize(const Shape& shape)
{
    return shape.layers == shape.family->llamaCppSpecialDepth ? shape.width / shape.heads : shape.headDim;
}

void warnOfOtherRuntimes(const Job& job, const BaseModel& base, const GrownModel& grown)
{
    const FamilyRules& family = *grown.shape.family;
    if (hasUsualLayerTypes(languageConfig(base.document, family), base.shape) &&
        !hasUsualLayerTypes(languageConfig(grown.document, family), grown.shape))
        job.warn(fmt::format(
            "The old layers have left the usual pattern of sliding and full attention. A runtime "
            "that does not read layer_types, such as llama.cpp, will give wrong results. To keep the "
            "pattern, {}use --placement append.",
            grown.shape.windowPeriod > 1
                ? fmt::format("add a multiple of {} layers, or ", grown.shape.windowPeriod)
                : ""));
    if (llamaCppAttentionSize(base.shape) != llamaCppAttentionSize(grown.shape))
        job.warn(fmt::format(
            "llama.cpp will give wrong results for this model. It ignores query_pre_attn_scalar, and "
            "scales attention by width / heads in a {} of exactly {} layers, and by the head size in any "
            "other.",
            family.name, family.llamaCppSpecialDepth));
    if (grown.shape.experts > 0 &&
        (grown.shape.width % expertAlignment != 0 || grown.shape.mlp % expertAlignment != 0))
        job.warn(fmt::format(
            "The default kernel for experts in transformers needs multiples of {}, and these have {} units "
            "at width {}. Choose other sizes, or load with experts_implementation=\"eager\".",
            expertAlignment, grown.shape.mlp, grown.shape.width));
    if (base.document.contains("auto_map"))
        job.warn(fmt::format(
            "{} brings its own code, which is not copied. The grown model is a {} as transformers "
            "implements it, and its config has no auto_map. --verify with --trust-remote-code compares the "
            "two.",
            base.source.name, family.name));
}

} // namespace

void warnOfPlan(const Job& job, const ShapeRequest& request, const BaseModel& base, const GrownModel& grown)
{
    warnOfUnmetRequests(job, request, base.shape, grown.shape);
    warnOfInexactGrowth(job, base.shape, grown);
    warnOfHeads(job, request, base.shape, grown.shape);
    warnOfOtherRuntimes(job, base, grown);
}

} // namespace tensorbench::growth
