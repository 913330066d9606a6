// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/report/report.h"

#include <array>

// A chart's options come from a plugin or a file, so one of the wrong type counts as absent.
namespace tensorbench::ui {

/// The options whose value names a further table that the chart draws.
inline constexpr std::array tableOptions{"frames", "spans", "reserved"};

bool flagOption(const Chart& chart, const char* key);
std::string textOption(const Chart& chart, const char* key);
/// A single value counts as a list of one.
std::vector<Json> listOption(const Chart& chart, const char* key);
bool optionNames(const Chart& chart, const char* key, const std::string& name);
/// How many of the table's rows are drawn.
std::size_t rowLimit(const Chart& chart);
bool hasAxes(const Chart& chart);

/// The y columns of the largest chart that includes all of this chart's. Series are coloured by their
/// position in this list, so that a column has the same colour throughout a report.
std::vector<std::string> colorOrder(const Report& report, const Chart& chart);

/// Skips names that the table does not have.
std::vector<std::size_t> columnsNamed(const Table& table, const std::vector<std::string>& names);
/// Appends the columns that the chart's option `details` names, for a tooltip.
std::vector<std::size_t> withDetails(std::vector<std::size_t> columns, const Chart& chart,
                                     const Table& table);
/// The title and unit of an axis that these columns share.
Column valueColumn(const Table& table, const std::vector<std::size_t>& columns);

} // namespace tensorbench::ui
