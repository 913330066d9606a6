// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/report/report.h"

namespace tensorbench {

inline constexpr const char* summaryCsvName = "summary.csv";
inline constexpr const char* summaryCsvHeader = "key,value\n";
/// Holds what ran, with its parameters, and lists the files of the export with their sizes.
inline constexpr const char* runCsvName = "run-parameters.csv";
inline constexpr const char* runCsvHeader = "section,key,value\n";

/// Text that a spreadsheet would take for a formula gets a leading apostrophe.
std::string csvField(const Json& cell, char separator = ',');
std::string tableToCsv(const Table& table);
/// Writes NAME.csv for each table and the two files above, all or none, and removes the tables of an earlier
/// export. A table is called NAME-table.csv instead of replacing a `spared` file or, without `force`, a file
/// that is no earlier table. Returns warnings.
std::vector<std::string> writeCsvFolder(const Report& report, const std::filesystem::path& folder,
                                        const std::vector<std::filesystem::path>& spared, bool force);

} // namespace tensorbench
