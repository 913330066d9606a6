// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/growth/base_model.h"
#include "core/growth/layouts.h"
#include "core/growth/target_shape.h"

#include <string>
#include <vector>

// Converts between model sizes and each family's config keys.
namespace tensorbench::growth {

/// Fills the sizes that `request` leaves open from a config file or a model preset. Returns the settings of
/// that config which growth cannot change, and so leaves as they are in the base.
std::vector<std::string> requestFromConfig(const std::string& nameOrPath, const BaseModel& base,
                                           ShapeRequest& request);

/// The base's document, updated with the values that differ in `grown`. Other keys keep their order.
Json grownDocument(const BaseModel& base, const Shape& grown, const std::vector<LayerOrigin>& layers);

} // namespace tensorbench::growth
