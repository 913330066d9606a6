// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/memory/allocator/target.h"
#include "core/memory/recipes/settings.h"
#include "core/model/model_source.h"

// From the flags of a recipe to its settings, and back.
namespace tensorbench::memory {

/// The flags, with an adapter's LoRA and a config's quantisation where they give none. That quantisation is
/// taken out of `source`. Throws BadInput for a combination that cannot work on the target.
Settings settingsOf(const Job& job, ModelSource& source, const Target& target);

/// The precision that applies where none is given.
std::string usualPrecision(const Settings& settings, const Target& target);
/// False for a combination that settingsOf() refuses.
bool isPossible(const Settings& settings, const Target& target);

/// The parameters that turn `original` into `changed`.
Json changesBetween(const Settings& original, const Settings& changed);
/// What the flags alone say, before the model and the target are known.
Settings askedSettings(const Job& job);

} // namespace tensorbench::memory
