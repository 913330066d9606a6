// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/runs/comparison.h"

#include "core/report/cells.h"
#include "ui/charts/chart_options.h"
#include "ui/runs/wording.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

namespace tensorbench::ui {
namespace {

constexpr auto comparisonTool = "comparison";
constexpr std::string_view chartDataPrefix = "compared_chart_";

struct Contender {
    const Report* report;
    std::string label;
};
using Contenders = std::vector<Contender>;

/// A row for each fact, with its name in the column `first` and then a column for each run.
Table sideBySide(const std::string& name, const std::string& title, const Column& first,
                 const Contenders& runs, const std::function<std::vector<Fact>(const Report&)>& facts)
{
    Table table{.name = name, .title = title, .columns = {first}};
    for (std::size_t run = 0; run < runs.size(); ++run) {
        table.columns.push_back({.name = fmt::format("run_{}", run + 1), .title = runs[run].label});
        for (const Fact& fact : facts(*runs[run].report)) {
            auto row =
                std::ranges::find_if(table.rows, [&](const auto& cells) { return cells[0] == fact.name; });
            if (row == table.rows.end()) {
                row = table.rows.emplace(row, runs.size() + 1, Json("–"));
                row->front() = fact.name;
            }
            row->at(run + 1) = fact.value;
        }
    }
    return table;
}

Table differences(Table table)
{
    std::erase_if(table.rows,
                  [](const auto& row) { return std::equal(row.begin() + 2, row.end(), row.begin() + 1); });
    return table;
}

Table differingParameters(const Catalog& catalog, const Contenders& runs)
{
    const auto facts = [&](const Report& report) { return parameterFacts(catalog, report); };
    return differences(sideBySide("parameters", "Parameters that differ", {"parameter"}, runs, facts));
}

/// Labels each run with a letter, plus its name or, if only one parameter differs, that parameter's value.
Contenders labelRuns(const Catalog& catalog, const std::vector<Report>& reports)
{
    constexpr std::size_t longestValue = 24;
    Contenders runs;
    for (const Report& report : reports) {
        const std::size_t place = runs.size();
        runs.push_back({&report, place < 26 ? std::string(1, static_cast<char>('A' + place))
                                            : std::to_string(place + 1)});
    }
    const Table differing = differingParameters(catalog, runs);
    for (std::size_t run = 0; run < runs.size(); ++run) {
        std::string name = runs[run].report->name;
        if (name.empty() && differing.rows.size() == 1)
            name = std::filesystem::path(exactCell(differing.rows[0][run + 1])).filename().string();
        if (!name.empty() && (name.size() <= longestValue || name == runs[run].report->name))
            runs[run].label += ": " + name;
    }
    return runs;
}

std::vector<Fact> headlineFigures(const Report& report)
{
    std::vector<Fact> facts;
    facts.reserve(report.headlines.size());
    for (const Column& headline : report.headlines)
        facts.push_back(
            {columnTitle(headline), displayCell(report.summary.value(headline.name, Json()), headline.unit)});
    return facts;
}

Table listOfRuns(const Catalog& catalog, const Contenders& runs)
{
    Table table{.name = "runs",
                .title = "Runs",
                .columns = {{"run"}, {"title"}, {"started"}, {"outcome"}, {"answer"}}};
    for (const auto& [report, label] : runs) {
        table.rows.push_back({label, runTitle(catalog, *report).toStdString(),
                              startedText(*report).toStdString(), outcomeText(report->status).toStdString(),
                              report->answer});
    }
    return table;
}

void addGuides(Chart& overlay, const Chart& chart)
{
    for (const Json& guide : listOption(chart, "guides")) {
        Json& guides = overlay.options["guides"];
        if (std::find(guides.begin(), guides.end(), guide) == guides.end())
            guides.push_back(guide);
    }
}

/// Adds one run's part of a chart to the overlay, whose table has the columns x, y and series.
void addSeries(Chart& overlay, Table& data, const Contender& run, const Chart& chart, const Table& table)
{
    const auto x = table.columnIndex(chart.x);
    const auto split = table.columnIndex(chart.series);
    const std::vector<std::size_t> ys = columnsNamed(table, chart.y);
    if (!x || ys.empty())
        return;
    if (data.columns.empty())
        data.columns = {{"x", table.columns[*x].unit, columnTitle(table.columns[*x])},
                        valueColumn(table, ys),
                        {"series"}};
    addGuides(overlay, chart);

    std::set<std::string> known;
    const auto add = [&](const std::vector<Json>& row, const std::string& column, const std::string& suffix,
                         Json value) {
        const std::string part = split ? exactCell(row[*split]) : "";
        const std::string name = run.label + (part.empty() ? "" : " · " + part) + suffix;
        if (known.insert(name).second) {
            for (const char* style : {"dashed", "lines"}) {
                if (optionNames(chart, style, part) || optionNames(chart, style, column))
                    overlay.options[style].push_back(name);
            }
        }
        data.rows.push_back({row[*x], std::move(value), name});
    };
    for (const auto& row : std::span(table.rows).first(std::min(table.rows.size(), rowLimit(chart)))) {
        double total = 0;
        for (const std::size_t y : ys) {
            if (row[y].is_null())
                continue;
            total += cellNumber(row[y]);
            if (chart.kind != "stacked")
                add(row, table.columns[y].name, ys.size() > 1 ? " · " + columnTitle(table.columns[y]) : "",
                    row[y]);
        }
        if (chart.kind == "stacked")
            add(row, "", "", total);
    }
}

void addChart(Report& comparison, const Contender& run, const Chart& chart, const Table& table)
{
    const bool overlays = hasAxes(chart);
    const std::string id =
        fmt::format("{}/{}/{}", overlays ? run.report->tool : run.label, chart.kind, chart.id);
    auto target = std::ranges::find(comparison.charts, id, &Chart::id);
    if (target == comparison.charts.end()) {
        Chart added = chart;
        added.id = id;
        added.table = fmt::format("{}{}", chartDataPrefix, comparison.charts.size() + 1);
        if (overlays) {
            added.kind = chart.kind == "stacked" ? "bar" : chart.kind;
            added.x = "x";
            added.y = {"y"};
            added.series = "series";
            for (const char* key : {"dashed", "lines", "guides", "limit"})
                added.options.erase(key);
        } else {
            added.title += fmt::format(" ({})", run.label);
            added.options.erase("activate");
        }
        comparison.tables.push_back(overlays ? Table() : table);
        comparison.tables.back().name = added.table;
        target = comparison.charts.insert(target, std::move(added));
    }
    if (overlays)
        addSeries(*target, *std::ranges::find(comparison.tables, target->table, &Table::name), run, chart,
                  table);
}

std::string comparisonAnswer(const Table& differing, std::size_t runCount)
{
    constexpr std::size_t mostNamed = 4;
    std::vector<std::string> names;
    names.reserve(differing.rows.size());
    for (const auto& row : differing.rows)
        names.push_back(exactCell(row[0]));
    if (names.empty())
        return fmt::format("These {} runs have the same parameters.", runCount);
    if (names.size() > mostNamed)
        return fmt::format("These {} runs differ in {} parameters.", runCount, names.size());
    return fmt::format("These {} runs differ in: {}.", runCount, fmt::join(names, ", "));
}

} // namespace

Report compareReports(const Catalog& catalog, const std::vector<Report>& reports)
{
    const Contenders runs = labelRuns(catalog, reports);
    Report comparison{.tool = comparisonTool, .status = Status::Ok};
    const auto machine = [](const Report& report) { return factsOf(report.environment); };
    comparison.tables = {
        differingParameters(catalog, runs),
        sideBySide("figures", "Figures", {"figure"}, runs, headlineFigures), listOfRuns(catalog, runs),
        differences(sideBySide("machines", "Machines that differ", {"property"}, runs, machine))};
    comparison.answer = comparisonAnswer(comparison.tables.front(), runs.size());
    std::erase_if(comparison.tables, [](const Table& table) { return table.rows.empty(); });
    for (const Contender& run : runs) {
        if (run.report->status != Status::Ok)
            comparison.warnings.push_back(fmt::format(
                "Run {}: {}.", run.label, outcomeText(run.report->status).toLower().toStdString()));
        for (const Chart& chart : run.report->charts) {
            // The tables that a chart follows are not in a comparison.
            if (const Table* table = run.report->findTable(chart.table);
                table && listOption(chart, "follows").empty())
                addChart(comparison, run, chart, *table);
        }
    }
    std::ranges::stable_partition(comparison.charts, hasAxes);
    return comparison;
}

Report readOrCompare(const Catalog& catalog, const std::vector<std::filesystem::path>& files)
{
    std::vector<Report> reports;
    std::ranges::transform(files, std::back_inserter(reports),
                           [](const auto& file) { return readReport(file); });
    return reports.size() == 1 ? std::move(reports.front()) : compareReports(catalog, reports);
}

bool isComparison(const Report& report)
{
    return report.tool == comparisonTool;
}

bool isChartData(const Table& table)
{
    return table.name.starts_with(chartDataPrefix);
}

} // namespace tensorbench::ui
