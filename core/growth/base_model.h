// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/growth/families.h"
#include "core/model/model_source.h"

namespace tensorbench::growth {

/// The model to grow, as its config and the names of its tensors describe it.
struct BaseModel {
    ModelSource source;
    Shape shape{};
    Json document{}; ///< The config, spelled as transformers needs it.
};

/// `source` must have a checkpoint. Throws BadInput for a faulty config or a model that cannot be grown.
BaseModel readBase(ModelSource source);

/// The part of a config that describes the language model.
const Json& languageConfig(const Json& document, const FamilyRules& family);
const Json& languageConfig(Json&& document, const FamilyRules& family) = delete;
Json defaultsOf(const FamilyRules& family);

} // namespace tensorbench::growth
