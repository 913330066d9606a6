// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/contraction/files/reported_tree.h"

#include "core/base/documents.h"
#include "core/base/errors.h"
#include "core/base/json_text.h"
#include "core/base/object_builder.h"

#include <algorithm>

namespace tensorbench::contraction {
namespace {

/// A column's cells, or none if the report lacks the table.
Json::array_t reportedColumn(const Json& report, const char* tableName, const char* name,
                             const std::string& origin)
{
    const Json& table = memberOf(memberOf(report, "tables"), tableName);
    const Json& columns = memberOf(table, "columns");
    const auto column = std::find_if(columns.begin(), columns.end(),
                                     [&](const Json& each) { return memberOf(each, "name") == name; });
    Json::array_t cells;
    for (const Json& row : memberOf(table, "rows")) {
        if (!columns.is_array() || column == columns.end() || !row.is_array() || row.size() != columns.size())
            badInput("{}: the report is damaged: its table '{}' lacks a '{}'.", origin, tableName, name);
        cells.push_back(row[column - columns.begin()]);
    }
    return cells;
}

} // namespace

bool isReport(const Json& document)
{
    return document.contains("tool") && document.contains("tables");
}

Json treeOfReport(const Json& report, const std::string& origin)
{
    if (const Json& tool = memberOf(report, "tool"); tool != "tree")
        badInput("{} is a report of '{:.40}', and holds no tree.", origin, bareText(tool));
    const auto column = [&](const char* table, const char* name) {
        return reportedColumn(report, table, name, origin);
    };
    Json::array_t terms = column("network", "indices");
    Json::array_t shapes = column("network", "shape");
    const Json::array_t left = column("path", "left");
    const Json::array_t right = column("path", "right");
    if (terms.size() != left.size() + 2)
        badInput(
            "{}: this report holds no tree. It was made with --text-only or by an earlier release, or its "
            "run ended too soon. Open the file that it was made from.",
            origin);
    Json tree{{"output", terms.back()}, {"path", Json::array()}};
    terms.pop_back();
    shapes.pop_back();
    tree["inputs"] = std::move(terms);
    tree["shapes"] = std::move(shapes);
    for (std::size_t step = 0; step < left.size(); ++step)
        tree["path"].push_back(Json::array({left[step], right[step]}));

    if (Json::array_t values = column("network", "complex_values"); !values.front().is_null()) {
        values.pop_back();
        tree["complex_values"] = std::move(values);
    }

    const Json::array_t sliced = column("slices", "label");
    const Json::array_t sizes = column("slices", "size");
    const Json::array_t values = column("slices", "projection");
    ObjectBuilder projections;
    for (std::size_t at = 0; at < sliced.size(); ++at) {
        if (!values[at].is_null())
            projections.set(bareText(sliced[at]), {{"value", values[at]}, {"size", sizes[at]}});
    }
    tree["sliced"] = sliced;
    tree["projected"] = projections.finish();
    return tree;
}

} // namespace tensorbench::contraction
