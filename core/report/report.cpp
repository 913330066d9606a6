// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/report/report.h"

#include "core/base/errors.h"

#include <algorithm>
#include <array>
#include <span>

namespace tensorbench {
namespace {

struct StatusEntry {
    Status status;
    const char* name;
    int exitCode;
};

constexpr std::array<StatusEntry, 6> statuses{{{Status::Running, "running", 3},
                                               {Status::Ok, "ok", 0},
                                               {Status::CheckFailed, "check_failed", 1},
                                               {Status::BadInput, "bad_input", 2},
                                               {Status::Failed, "failed", 3},
                                               {Status::Cancelled, "cancelled", 130}}};

const StatusEntry& entryOf(Status status)
{
    return *std::ranges::find(statuses, status, &StatusEntry::status);
}

Status parseStatus(const std::string& name)
{
    const auto entry = std::ranges::find(statuses, name, &StatusEntry::name);
    if (entry == statuses.end())
        runFailed("'{}' is not a status", name);
    return entry->status;
}

/// Each of these lists is searched item by item.
void checkCount(std::size_t count, const char* what)
{
    if (count > mostReportParts)
        runFailed("it passes the limit of {} {}", mostReportParts, what);
}

void setMember(Json& object, const std::string& key, const Json& value)
{
    checkCount(object.size() + (object.contains(key) ? 0 : 1), "keys");
    object[key] = value;
}

Column parseColumn(const Json& column)
{
    return {column.at("name").get<std::string>(), column.value("unit", ""), column.value("title", "")};
}

Table parseTable(const Json& event)
{
    Table table{.name = event.at("name").get<std::string>(), .title = event.value("title", "")};
    checkCount(event.at("columns").size(), "columns");
    for (const Json& column : event.at("columns"))
        table.columns.push_back(parseColumn(column));
    return table;
}

Chart parseChart(const Json& event)
{
    Chart chart{.id = event.at("id").get<std::string>(),
                .kind = event.at("kind").get<std::string>(),
                .title = event.value("title", ""),
                .table = event.at("table").get<std::string>(),
                .x = event.value("x", ""),
                .y = event.value("y", std::vector<std::string>()),
                .series = event.value("series", "")};
    checkCount(chart.y.size(), "columns");
    if (event.contains("options") && event.at("options").is_object())
        chart.options = event.at("options");
    return chart;
}

template <typename Item>
void replaceOrAppend(std::vector<Item>& items, Item item, std::string Item::* key)
{
    const auto existing = std::ranges::find(items, item.*key, key);
    if (existing == items.end()) {
        checkCount(items.size() + 1, "tables, charts, headlines or offers");
        items.push_back(std::move(item));
    } else {
        *existing = std::move(item);
    }
}

void appendRows(std::vector<Table>& tables, const Json& event)
{
    const auto name = event.at("table").get<std::string>();
    const auto table = std::ranges::find(tables, name, &Table::name);
    if (table == tables.end())
        runFailed("there are rows for the table '{}', which was not declared", name);
    for (const Json& row : event.at("rows")) {
        if (!row.is_array() || row.size() != table->columns.size())
            runFailed("a row of the table '{}' does not have its {} cells", name, table->columns.size());
        std::ranges::for_each(table->rows.emplace_back(row.get_ref<const Json::array_t&>()), makePortable);
    }
}

void finish(Report& report, const Json& event)
{
    // All is read first, so that a faulty event changes nothing.
    const double seconds = event.value("seconds", 0.0);
    const std::string error = event.value("error", "");
    report.status = parseStatus(event.at("status").get<std::string>());
    report.seconds = seconds;
    if (!error.empty())
        report.error = error;
    // While a job runs, only a failed check can have set an error.
    if (report.status == Status::Ok && !report.error.empty())
        report.status = Status::CheckFailed;
}

} // namespace

std::string statusName(Status status)
{
    return entryOf(status).name;
}

int exitCode(Status status)
{
    return entryOf(status).exitCode;
}

Json mappingAt(const Json& object, const char* key)
{
    const auto found = object.find(key);
    if (found == object.end())
        return Json::object();
    if (!found->is_object())
        runFailed("its '{}' is not a mapping", key);
    checkCount(found->size(), "keys");
    return *found;
}

std::optional<std::size_t> Table::columnIndex(std::string_view columnName) const
{
    const auto column = std::ranges::find(columns, columnName, &Column::name);
    if (column == columns.end())
        return std::nullopt;
    return static_cast<std::size_t>(column - columns.begin());
}

const Table* Report::findTable(std::string_view tableName) const
{
    const auto table = std::ranges::find(tables, tableName, &Table::name);
    return table == tables.end() ? nullptr : &*table;
}

void Report::apply(const Json& event)
{
    const auto& kind = event.at("event").get_ref<const std::string&>();
    const auto field = [&](const char* key) { return event.at(key).get<std::string>(); };
    if (kind == "rows") {
        appendRows(tables, event);
    } else if (kind == "log") {
        log.push_back(field("text"));
    } else if (kind == "text") {
        text += field("text");
    } else if (kind == "started") {
        std::tie(tool, started, parameters) =
            std::tuple(field("tool"), event.value("started", ""), mappingAt(event, "parameters"));
    } else if (kind == "environment") {
        setMember(environment, field("key"), event.at("value"));
    } else if (kind == "summary") {
        setMember(summary, field("key"), event.at("value"));
    } else if (kind == "headline") {
        Column column = parseColumn(event.at("column"));
        setMember(summary, column.name, event.at("value"));
        replaceOrAppend(headlines, std::move(column), &Column::name);
    } else if (kind == "answer") {
        answer = field("text");
    } else if (kind == "warning") {
        const auto recent = std::span(warnings).last(std::min<std::size_t>(warnings.size(), 1000));
        if (std::ranges::count(recent, field("text")) == 0)
            warnings.push_back(field("text"));
    } else if (kind == "table") {
        replaceOrAppend(tables, parseTable(event), &Table::name);
    } else if (kind == "chart") {
        replaceOrAppend(charts, parseChart(event), &Chart::id);
    } else if (kind == "offer") {
        replaceOrAppend(offers, {field("title"), event.value("tool", ""), mappingAt(event, "parameters")},
                        &Offer::title);
    } else if (kind == "check_failed") {
        const std::string reason = field("text");
        error += (error.empty() ? "" : "\n") + (reason.empty() ? "A check failed." : reason);
    } else if (kind == "finished") {
        finish(*this, event);
    }
}

} // namespace tensorbench
