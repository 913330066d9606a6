// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/memory/allocator/target.h"

namespace tensorbench::plan {

struct Card {
    std::string typedName;
    memory::Target target;
    std::optional<double> price{}; ///< For an hour.
};

struct Cards {
    std::vector<Card> list;
    std::string currency{}; ///< The sign that the prices were typed with, if any.

    bool hasPrices() const;
};

/// From `targets` and `prices`. A card that is named twice appears once.
Cards cardsOf(const Job& job);

} // namespace tensorbench::plan
