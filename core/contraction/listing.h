// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/analysis.h"

namespace tensorbench::contraction {

struct ListingOptions {
    std::string source;
    std::int64_t index = 0;
    std::size_t top = 20;
    std::int64_t elementBytes = 8;
};

/// The text on standard output: the totals, the costliest steps and the dominant shapes. Scripts parse it.
std::string listing(const Tree& tree, const Analysis& analysis, const ListingOptions& options);

/// "(1, 24, 30, 27)"
std::string shapeText(const MatmulShape& shape);

} // namespace tensorbench::contraction
