// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/model/config_reader.h"
#include "core/model/model_config.h"

#include <vector>

namespace tensorbench {

/// From `rope_parameters`, or the older `rope_theta` and `rope_scaling`. Needs the head size and positions.
RopeConfig readRope(ConfigReader& reader, const ModelConfig& config);

/// The angle per position of each of the `size / 2` rotated pairs, for sequences of this length.
std::vector<double> ropeFrequencies(const RopeConfig& rope, std::int64_t size, std::int64_t length);

} // namespace tensorbench
