// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/report/report.h"

namespace tensorbench {

/// Text that a spreadsheet would take for a formula gets a leading apostrophe.
std::string csvField(const Json& cell, char separator = ',');
std::string tableToCsv(const Table& table);
/// Writes NAME.csv for each table, and summary.csv. Where that is the run's input, it is NAME-table.csv.
void writeCsvFolder(const Report& report, const std::filesystem::path& folder);

} // namespace tensorbench
