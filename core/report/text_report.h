// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/report/report.h"

namespace tensorbench {

/// Aligned columns, with numbers to the right.
std::string tableToText(const Table& table);
/// The named tables, or the grids that show them, then the headline figures and the answer.
std::string resultToText(const Report& report, const std::vector<std::string>& tableNames);

} // namespace tensorbench
