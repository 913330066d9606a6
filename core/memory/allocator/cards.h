// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/memory/allocator/target.h"

#include <filesystem>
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

std::filesystem::path userCardsFile();

/// Case, spaces, hyphens and underscores do not tell keys apart.
bool isSameCardKey(std::string_view first, std::string_view second);

struct CardPlace {
    std::string key;
    std::optional<Target> listed{}; ///< What the key stands for now. Empty for a new key.
};

/// The listed card with the driver's name for a real one and about its size, or else a new key for it.
CardPlace placeForCard(const std::string& name, std::int64_t cardBytes);

} // namespace tensorbench::memory
