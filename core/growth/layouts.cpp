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

void extendWith(Layout& layout, const Layout& part, std::int64_t oldStart)
{
    for (const Run& run : part)
        extend(layout, {run.source ? std::optional(oldStart + *run.source) : std::nullopt, run.length});
}

Layout headLayout(Units units, const Shape& base, const Shape& grown)
{
    Layout layout;
    const auto place = [&](bool isOld, std::int64_t oldHead) {
        extend(layout, {isOld ? std::optional(oldHead * base.headDim) : std::nullopt, base.headDim});
    };
    const std::int64_t oldGroup = base.heads / base.kvHeads;
    const std::int64_t newGroup = grown.heads / grown.kvHeads;
    const std::int64_t copies = kvCopies(oldGroup, newGroup);
    if (units == Units::Queries) {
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

} // namespace

Layout unitLayout(Units units, std::int64_t oldSize, std::int64_t newSize, const Shape& base,
                  const Shape& grown)
{
    if (units == Units::Queries || units == Units::Keys || units == Units::Values)
        return headLayout(units, base, grown);
    if (units == Units::GateAndUp)
        return repeated(appended(base.mlp, grown.mlp), base.mlp, 2);
    if (units != Units::Qkv)
        return appended(oldSize, newSize);
    Layout layout = headLayout(Units::Queries, base, grown);
    extendWith(layout, repeated(headLayout(Units::Keys, base, grown), base.kvHeads * base.headDim, 2),
               base.heads * base.headDim);
    return layout;
}

Layout repeated(const Layout& block, std::int64_t oldSize, std::int64_t count)
{
    Layout layout;
    for (std::int64_t index = 0; index < count; ++index)
        extendWith(layout, block, index * oldSize);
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

std::vector<LayerOrigin> layerOrigins(std::int64_t oldLayers, std::int64_t newLayers, bool interleave,
                                      std::int64_t period)
{
    const std::int64_t added = newLayers - oldLayers;
    std::vector<LayerOrigin> origins;
    const std::int64_t block = added % period == 0 && oldLayers >= period ? period : 1;
    const std::int64_t oldBlocks = oldLayers / block;
    for (std::int64_t layer = 0; layer < oldLayers; ++layer) {
        origins.push_back({layer, false});
        if (!interleave || (layer + 1) % block != 0)
            continue;
        const std::int64_t addedSoFar = (layer + 1) / block * (added / block) / oldBlocks * block;
        for (std::int64_t copy = 0; std::ssize(origins) < layer + 1 + addedSoFar; ++copy)
            origins.push_back({layer + 1 - block + (copy % block), true});
    }
    for (std::int64_t remaining = added; !interleave && remaining > 0; --remaining)
        origins.push_back({oldLayers - 1 - ((remaining - 1) % oldLayers), true});
    return origins;
}

} // namespace tensorbench::growth
