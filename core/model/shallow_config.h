// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/model/model_config.h"

namespace tensorbench {

/// Two layers, at most four heads of the same size, a small MLP, and a vocabulary for a text of `seq` tokens.
/// python/tensorbench/engine/shallow.py does the same for the Python engine.
ModelConfig shallowConfig(ModelConfig config, std::int64_t seq);
/// "layers 32 → 2" for each size that differs.
std::vector<std::string> sizeChanges(const ModelConfig& before, const ModelConfig& after);

} // namespace tensorbench
