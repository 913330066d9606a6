// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/growth/layer_types.h"

#include "core/base/documents.h"
#include "core/growth/base_model.h"

namespace tensorbench::growth {
namespace {

/// Gemma alternates, and Qwen may slide from some layer on. In other families all layers are alike.
Json usualLayerTypes(const Json& config, const Shape& shape)
{
    std::int64_t firstSliding = shape.layers;
    const Json defaults = defaultsOf(*shape.family);
    if (defaults.contains("max_window_layers") && memberOf(config, "use_sliding_window") == true &&
        !config.value("sliding_window", Json(1)).is_null()) {
        const Json& given = memberOf(config, "max_window_layers");
        (given.is_number() ? given : defaults.at("max_window_layers")).get_to(firstSliding);
    }
    Json types = Json::array();
    for (std::int64_t layer = 0; layer < shape.layers; ++layer) {
        const bool slides = (layer + 1) % shape.windowPeriod != 0 || layer >= firstSliding;
        types.push_back(slides ? "sliding_attention" : "full_attention");
    }
    return types;
}

} // namespace

Json layerTypes(const Json& config, const Shape& shape)
{
    const Json& listed = memberOf(config, "layer_types");
    return listed.is_array() ? listed : usualLayerTypes(config, shape);
}

bool hasUsualLayerTypes(const Json& config, const Shape& shape)
{
    return layerTypes(config, shape) == usualLayerTypes(config, shape);
}

void growLayerTypes(Json& config, const Shape& base, const Shape& grown,
                    const std::vector<LayerOrigin>& origins)
{
    const Json before = layerTypes(config, base);
    const Json usual = usualLayerTypes(config, grown);
    Json copied = Json::array();
    bool fitsPattern = hasUsualLayerTypes(config, base);
    for (const LayerOrigin& origin : origins) {
        const Json& type = before.at(static_cast<std::size_t>(origin.source));
        fitsPattern = fitsPattern && (origin.isNew || type == usual.at(copied.size()));
        copied.push_back(type);
    }
    if (!fitsPattern || memberOf(config, "layer_types").is_array())
        config["layer_types"] = fitsPattern ? usual : copied;
}

} // namespace tensorbench::growth
