// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/documents.h"
#include "core/base/errors.h"
#include "core/base/json_text.h"
#include "core/report/report.h"

namespace tensorbench {
namespace {

constexpr int reportFormat = 1;

Json columnsToJson(const std::vector<Column>& columns)
{
    Json list = Json::array();
    for (const Column& column : columns) {
        Json& entry = list.emplace_back(Json{{"name", column.name}});
        if (!column.unit.empty())
            entry["unit"] = column.unit;
        if (!column.title.empty())
            entry["title"] = column.title;
    }
    return list;
}

Json chartToJson(const Chart& chart)
{
    return {{"id", chart.id}, {"kind", chart.kind}, {"title", chart.title},   {"table", chart.table},
            {"x", chart.x},   {"y", chart.y},       {"series", chart.series}, {"options", chart.options}};
}

Json asEvent(const char* kind, Json fields)
{
    fields["event"] = kind;
    return fields;
}

/// Replays the document as events, so that a file meets the same checks as a running job.
Report replay(Json document)
{
    Report report;
    report.tool = document.at("tool").get<std::string>();
    report.name = document.value("name", "");
    report.started = document.value("started", "");
    report.parameters = mappingAt(document, "parameters");
    report.environment = mappingAt(document, "environment");
    report.summary = mappingAt(document, "summary");
    report.answer = document.value("answer", "");
    report.text = document.value("text", "");
    report.warnings = document.value("warnings", std::vector<std::string>());
    report.log = document.value("log", std::vector<std::string>());
    for (const Json& column : document["headlines"]) {
        const Json value = report.summary.value(column.at("name").get<std::string>(), Json());
        report.apply(asEvent("headline", {{"column", column}, {"value", value}}));
    }
    for (auto& [name, table] : document["tables"].items()) {
        Json rows = asEvent("rows", {{"table", name}});
        rows["rows"] = std::move(table.at("rows"));
        table["name"] = name;
        report.apply(asEvent("table", std::move(table)));
        report.apply(rows);
    }
    for (const Json& chart : document["charts"])
        report.apply(asEvent("chart", chart));
    for (const Json& offer : document["offers"])
        report.apply(asEvent("offer", offer));
    report.apply(asEvent("finished", {{"status", document.at("status")},
                                      {"error", document.value("error", "")},
                                      {"seconds", document.value("seconds", 0.0)}}));
    return report;
}

/// Written by hand, a row a line: a table may be far too large to copy into a document first.
void appendTable(std::string& text, const Table& table)
{
    text += fmt::format("\n  {}: {{\"title\": {}, \"columns\": {}, \"rows\": [", jsonText(table.name),
                        jsonText(table.title), jsonText(columnsToJson(table.columns)));
    for (const auto& row : table.rows)
        text.append(&row == table.rows.data() ? "\n   " : ",\n   ").append(jsonText(row));
    text += "]}";
}

} // namespace

std::string reportToJson(const Report& report)
{
    Json head{{"format", reportFormat},
              {"tool", report.tool},
              {"status", statusName(report.status)},
              {"name", report.name},
              {"started", report.started},
              {"seconds", report.seconds},
              {"answer", report.answer},
              {"error", report.error},
              {"warnings", report.warnings},
              {"summary", report.summary},
              {"headlines", columnsToJson(report.headlines)},
              {"parameters", report.parameters},
              {"environment", report.environment},
              {"charts", Json::array()},
              {"offers", Json::array()},
              {"text", report.text},
              {"log", report.log}};
    for (const Chart& chart : report.charts)
        head["charts"].push_back(chartToJson(chart));
    for (const auto& [title, tool, parameters] : report.offers)
        head["offers"].push_back({{"title", title}, {"tool", tool}, {"parameters", parameters}});
    makePortable(head);

    std::string text = "{";
    for (const auto& [key, value] : head.items())
        text += fmt::format("\n \"{}\": {},", key, jsonText(value));
    text += "\n \"tables\": {";
    for (const Table& table : report.tables) {
        text += &table == report.tables.data() ? "" : ",";
        appendTable(text, table);
    }
    return text + "}\n}\n";
}

Report reportFromDocument(Json document, const std::string& origin)
{
    if (!document.is_object() || !document.contains("tool") || !document["format"].is_number())
        badInput("{}: this is not a Tensorbench report. A tool's --json flag writes one.", origin);
    if (document["format"] > reportFormat) {
        badInput("{}: this report has format {}, from a later release. Update Tensorbench to open it.",
                 origin, document["format"].dump());
    }
    try {
        return replay(std::move(document));
    } catch (const std::bad_alloc&) {
        throw;
    } catch (const std::exception& error) {
        badInput("{}: the report is damaged: {}.", origin, plainMessage(error));
    }
}

Report readReport(const std::filesystem::path& path)
{
    return reportFromDocument(readDocument(path, DocumentSize::AsMemoryAllows), path);
}

} // namespace tensorbench
