// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/shallow_config.h"

#include <fmt/format.h>

#include <algorithm>

namespace tensorbench {

ModelConfig shallowConfig(ModelConfig config, std::int64_t seq)
{
    const auto cap = [](std::int64_t& size, std::int64_t most) { size = std::min(size, most); };
    cap(config.layers, 2);
    cap(config.towerLayers, 2);
    cap(config.vocabulary, std::max<std::int64_t>(1024, 2 * seq));
    cap(config.paddingToken, config.vocabulary - 1);
    if (config.family == Family::TinyLiquid)
        return config;
    const bool isGrouped = config.kvHeads > 1 && config.kvHeads < config.heads;
    cap(config.heads, isGrouped ? 4 : 2);
    cap(config.kvHeads, 2);
    cap(config.width, config.heads * config.headDim);
    cap(config.mlp, 512);
    return config;
}

std::vector<std::string> sizeChanges(const ModelConfig& before, const ModelConfig& after)
{
    using Size = std::pair<const char*, std::int64_t ModelConfig::*>;
    std::vector<std::string> changes;
    for (const auto& [name, size] :
         {Size{"layers", &ModelConfig::layers}, Size{"tower layers", &ModelConfig::towerLayers},
          Size{"width", &ModelConfig::width}, Size{"heads", &ModelConfig::heads},
          Size{"KV heads", &ModelConfig::kvHeads}, Size{"MLP", &ModelConfig::mlp},
          Size{"vocabulary", &ModelConfig::vocabulary}}) {
        if (before.*size != after.*size)
            changes.push_back(fmt::format("{} {} → {}", name, before.*size, after.*size));
    }
    return changes;
}

} // namespace tensorbench
