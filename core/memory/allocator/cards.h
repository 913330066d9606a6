// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/memory/allocator/target.h"

#include <map>

namespace tensorbench::memory {

/// The shipped cards.yaml, with the user's own on top, by key. Throws BadInput for a faulty file.
std::map<std::string, Target> knownCards();

/// A card by its key, in any spelling ("RTX 4090"). `limit` replaces its memory. Throws BadInput.
Target cardTarget(const std::string& key, std::optional<std::int64_t> limit);

} // namespace tensorbench::memory
