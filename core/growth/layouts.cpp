// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/growth/layouts.h"

#include "core/growth/target_shape.h"

namespace tensorbench::growth {
namespace {

/// Appends the run, or merges it into the last one if they are contiguous.
void extend(Layout& layout, const Run& run)
{
    if (!layout.empty()) {
        Run& last = layout.back();
        if (last.source ? run.source == *last.source + last.length : !run.source) {
            last.length += run.length;
            return;
        }
    }
    layout.push_back(run);
}

} // namespace

Layout headLayout(Units units, const ModelConfig& base, const ModelConfig& grown)
{
    Layout layout;
    const auto place = [&](bool isOld, std::int64_t oldHead) {
        extend(layout, {isOld ? std::optional(oldHead * base.headDim) : std::nullopt, base.headDim});
    };
    const std::int64_t oldGroup = base.heads / base.kvHeads;
    const std::int64_t newGroup = grown.heads / grown.kvHeads;
    const std::int64_t copies = kvCopies(oldGroup, newGroup);
    if (units == Units::Fused) {
        for (std::int64_t head = 0; head < 3 * grown.heads; ++head)
            place(head % grown.heads < base.heads, (head / grown.heads * base.heads) + (head % grown.heads));
    } else if (units == Units::Queries) {
        for (std::int64_t head = 0; head < grown.heads; ++head) {
            const std::int64_t kvHead = head / (copies * newGroup);
            const std::int64_t query = head % (copies * newGroup);
            place(kvHead < base.kvHeads && query < oldGroup, (kvHead * oldGroup) + query);
        }
    } else {
        for (std::int64_t head = 0; head < grown.kvHeads; ++head)
            place(head / copies < base.kvHeads, head / copies);
    }
    return layout;
}

Layout spreadPairs(std::int64_t oldWidth, std::int64_t newWidth, std::int64_t stride)
{
    Layout layout;
    for (std::int64_t pair = 0; pair < newWidth / 2; ++pair) {
        const bool isOld = pair % stride == 0 && pair / stride < oldWidth / 2;
        extend(layout, {isOld ? std::optional(2 * (pair / stride)) : std::nullopt, 2});
    }
    return layout;
}

std::vector<LayerOrigin> layerOrigins(std::int64_t oldLayers, std::int64_t newLayers, bool interleave)
{
    const std::int64_t added = newLayers - oldLayers;
    std::vector<LayerOrigin> origins;
    for (std::int64_t layer = 0; layer < oldLayers; ++layer) {
        origins.push_back({layer, false});
        while (interleave && std::ssize(origins) < (layer + 1) * newLayers / oldLayers)
            origins.push_back({layer, true});
    }
    for (std::int64_t remaining = added; !interleave && remaining > 0; --remaining)
        origins.push_back({oldLayers - 1 - ((remaining - 1) % oldLayers), true});
    return origins;
}

} // namespace tensorbench::growth
