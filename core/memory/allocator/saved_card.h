// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <tensorbench/plugin.h>

#include <string>

namespace tensorbench::memory {

/// Keys of a card, as docs/cards.md lists them, with their values.
struct CardEntry {
    std::string key;
    Json fields = Json::object();

    std::string line() const; ///< "rtx-4090: {memory: 24090 MiB}"
};

/// Sets these fields in the user's cards file, and keeps the rest of its text. Throws BadInput, and changes
/// nothing, if the file is faulty or cannot be edited in place.
void saveCard(const CardEntry& entry);

} // namespace tensorbench::memory
