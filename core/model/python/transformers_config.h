// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/model/model_source.h"

namespace tensorbench::models {

/// The model's config as transformers needs it. `defaults` holds the keys that its kind of config has.
///
/// transformers accepts any key in silence, so a typo would select a default. This throws BadInput for an
/// override of an unknown key, and for a likely typo in a config that a person wrote.
Json transformersConfig(const ModelSource& model, const Json& defaults);

} // namespace tensorbench::models
