// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/report/report.h"

#include <memory>

namespace tensorbench::ui {

/// A report's table, which may grow or be started again while a view shows it. Two references are
/// equal for as long as rows were only appended.
struct TableRef {
    std::shared_ptr<const Report> report;
    std::string name;
    int revision = 0;

    /// An empty table where the report has none of that name.
    const Table& get() const
    {
        static const Table none;
        const Table* table = report ? report->findTable(name) : nullptr;
        return table ? *table : none;
    }
    /// Null for a cell that is not there.
    const Json& cell(std::size_t row, std::optional<std::size_t> column) const
    {
        static const Json none;
        const Table& table = get();
        return column && row < table.rows.size() && *column < table.columns.size() ? table.rows[row][*column]
                                                                                   : none;
    }
    bool operator==(const TableRef&) const = default;
};

} // namespace tensorbench::ui
