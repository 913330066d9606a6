// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/tables/shapes.h"
#include "core/embedding/tables/sheet.h"

namespace tensorbench::embedding {

/// A shape for each row, below any titles and a header. Throws BadInput, with the line.
Shapes shapesFromSheet(const Sheet& sheet);

} // namespace tensorbench::embedding
