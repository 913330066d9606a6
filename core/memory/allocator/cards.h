// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/memory/allocator/target.h"

#include <map>

namespace tensorbench::memory {

/// The shipped cards.yaml, with the user's own on top, by key. Throws BadInput for a faulty file.
std::map<std::string, Target> knownCards();

/// A card by its key or a usual name: "4090", "A100 80GB", or what nvidia-smi calls it.
std::optional<Target> cardNamed(const std::string& name);

/// As cardNamed, but throws BadInput for an unknown or ambiguous name. `limit` replaces the card's memory.
Target cardTarget(const std::string& name, std::optional<std::int64_t> limit);

/// Cards that have a memory size of their own. Messages name the list as `origin`.
std::vector<Target> listedCards(const std::vector<std::string>& names, std::string_view origin);

} // namespace tensorbench::memory
