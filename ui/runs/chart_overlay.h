// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/report/report.h"

#include <string_view>

namespace tensorbench::ui {

struct ComparedRun {
    const Report* report;
    std::string letter;
    std::string label; ///< The letter, and what tells the run from the others.
};
using ComparedRuns = std::vector<ComparedRun>;

/// Begins the name of each table that only feeds a comparison's chart.
inline constexpr std::string_view chartDataPrefix = "compared_chart_";

/// Adds the runs' charts and their tables. Charts with axes are overlaid, and the others follow run by run.
void addComparedCharts(Report& comparison, const ComparedRuns& runs);

} // namespace tensorbench::ui
