// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/report/report.h"

// A chart's options come from a plugin or a file, so one of the wrong type counts as absent.
namespace tensorbench::ui {

bool flagOption(const Chart& chart, const char* key);
std::string textOption(const Chart& chart, const char* key);
/// A single value counts as a list of one.
std::vector<Json> listOption(const Chart& chart, const char* key);
bool optionNames(const Chart& chart, const char* key, const std::string& name);
/// How many of the table's rows are drawn.
std::size_t rowLimit(const Chart& chart);
bool hasAxes(const Chart& chart);

/// The columns whose places give a chart's series their colours, so that a quantity has one colour
/// throughout a report: those of the widest chart that draws all of this one's.
std::vector<std::string> colorOrder(const Report& report, const Chart& chart);

/// Passes over names that the table does not have.
std::vector<std::size_t> columnsNamed(const Table& table, const std::vector<std::string>& names);
std::vector<std::size_t> detailColumns(const Chart& chart, const Table& table);
/// What an axis shows that carries all these columns.
Column valueColumn(const Table& table, const std::vector<std::size_t>& columns);

} // namespace tensorbench::ui
