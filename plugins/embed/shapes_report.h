// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/tables/shapes.h"

#include <tensorbench/plugin.h>

namespace tensorbench::embedding {

/// The table `shapes`, from which the window fills its editor.
void reportShapes(const Job& job, const Shapes& shapes);

/// What stands for each table in the report: its name, or else its number. No two are the same.
std::vector<Json> tableLabels(const Shapes& shapes);

/// Writes a whole number as an integer. Only means have fractions.
Json plainNumber(double value);

} // namespace tensorbench::embedding
