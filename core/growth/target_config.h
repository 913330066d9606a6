// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/growth/target_shape.h"

#include <string>
#include <vector>

// Between shapes and the config documents of each family.
namespace tensorbench::growth {

/// Fills the sizes that `request` leaves open from a config file or a model preset. Returns the settings of
/// that config which growth cannot change, and so leaves as they are in `baseDocument`.
std::vector<std::string> requestFromConfig(const std::string& nameOrPath, const Json& baseDocument,
                                           const ModelConfig& base, ShapeRequest& request);

/// The base's document with what differs in `grown`. All other keys survive, in their order.
Json grownDocument(Json document, const ModelConfig& base, const ModelConfig& grown);

} // namespace tensorbench::growth
