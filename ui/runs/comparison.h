// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/job/catalog.h"
#include "core/report/report.h"

namespace tensorbench::ui {

/// Several runs as one report: their answers, what differs between them, their figures side by side,
/// and their charts overlaid. It is shown and exported like any other.
Report compareReports(const Catalog& catalog, const std::vector<Report>& reports);
/// One report as it is, or the comparison of several. Throws BadInput.
Report readOrCompare(const Catalog& catalog, const std::vector<std::filesystem::path>& files);
bool isComparison(const Report& report);
/// True for a table that only feeds a comparison's chart, and so is neither listed nor printed.
bool isChartData(const Table& table);

} // namespace tensorbench::ui
