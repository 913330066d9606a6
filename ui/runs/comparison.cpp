// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/runs/comparison.h"

#include "core/base/text.h"
#include "core/report/cells.h"
#include "ui/runs/chart_overlay.h"
#include "ui/runs/field_names.h"
#include "ui/runs/wording.h"
#include "ui/support/strings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <functional>
#include <span>

namespace tensorbench::ui {
namespace {

constexpr auto comparisonTool = "comparison";
constexpr auto absentFact = "–";

/// A row for each fact, with its name in the column `first` and then a column for each run.
Table sideBySide(const std::string& name, const std::string& title, const Column& first,
                 const ComparedRuns& runs, const std::function<std::vector<Fact>(const Report&)>& facts)
{
    Table table{.name = name, .title = title, .columns = {first}};
    for (std::size_t run = 0; run < runs.size(); ++run) {
        table.columns.push_back({.name = fmt::format("run_{}", run + 1), .title = runs[run].label});
        for (const Fact& fact : facts(*runs[run].report)) {
            auto row =
                std::ranges::find_if(table.rows, [&](const auto& cells) { return cells[0] == fact.name; });
            if (row == table.rows.end()) {
                row = table.rows.emplace(row, runs.size() + 1, Json(absentFact));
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

Table differingParameters(const Catalog& catalog, const ComparedRuns& runs)
{
    const auto facts = [&](const Report& report) { return parameterFacts(catalog, report); };
    return differences(sideBySide("parameters", "Parameters that differ", {"parameter"}, runs, facts));
}

/// Labels each run with a letter, plus its name or, if only one parameter differs, that parameter's value.
ComparedRuns labelRuns(const Catalog& catalog, const std::vector<Report>& reports)
{
    constexpr std::size_t longestValue = 24;
    ComparedRuns runs;
    for (const Report& report : reports) {
        const std::size_t place = runs.size();
        const std::string letter =
            place < 26 ? std::string(1, static_cast<char>('A' + place)) : std::to_string(place + 1);
        runs.push_back({&report, letter, letter});
    }
    const Table differing = differingParameters(catalog, runs);
    for (std::size_t run = 0; run < runs.size(); ++run) {
        std::string name = runs[run].report->name;
        if (name.empty() && differing.rows.size() == 1)
            name = shortName(toQt(exactCell(differing.rows[0][run + 1]))).toStdString();
        if (!name.empty() && name != absentFact &&
            (name.size() <= longestValue || name == runs[run].report->name))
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

Table listOfRuns(const Catalog& catalog, const ComparedRuns& runs)
{
    Table table{.name = "runs",
                .title = "Runs",
                .columns = {{"run"}, {"title"}, {"started"}, {"outcome"}, {"answer"}}};
    for (const auto& [report, letter, label] : runs) {
        table.rows.push_back({label, runTitle(catalog, *report).toStdString(),
                              startedText(*report).toStdString(), outcomeText(report->status).toStdString(),
                              report->answer});
    }
    return table;
}

std::string joinedFacts(const std::vector<Fact>& facts)
{
    constexpr std::size_t mostNamed = 6;
    std::vector<std::string> parts;
    for (const Fact& fact : std::span(facts).first(std::min(facts.size(), mostNamed)))
        parts.push_back(fmt::format("{}: {}", fact.name, shortened(fact.value, 80)));
    if (facts.size() > mostNamed)
        parts.push_back(fmt::format("and {} more", facts.size() - mostNamed));
    return fmt::format("{}", fmt::join(parts, "  ·  "));
}

/// The comparison's first chart: each run's colour, its own parameters, its answer and its figures.
void addKey(const Catalog& catalog, Report& comparison, const ComparedRuns& runs, const Table& differing)
{
    Table table{.name = fmt::format("{}key", chartDataPrefix),
                .columns = {{"run"}, {"parameters"}, {"answer"}, {"figures"}}};
    for (std::size_t place = 0; place < runs.size(); ++place) {
        const Report& report = *runs[place].report;
        std::vector<Fact> own;
        own.reserve(differing.rows.size());
        for (const auto& row : differing.rows)
            own.push_back({exactCell(row[0]), exactCell(row[place + 1])});
        table.rows.push_back(
            {report.name.empty() ? runs[place].letter : runs[place].label, joinedFacts(own),
             withFieldNames(catalog, report, report.answer.empty() ? report.error : report.answer)
                 .toStdString(),
             joinedFacts(headlineFigures(report))});
    }
    comparison.charts.push_back(
        {table.name, "key", "Runs", table.name, "run", {"parameters", "answer", "figures"}});
    comparison.tables.push_back(std::move(table));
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
    const ComparedRuns runs = labelRuns(catalog, reports);
    Report comparison{.tool = comparisonTool, .status = Status::Ok};
    const auto machine = [](const Report& report) { return factsOf(report.environment); };
    const Table differing = differingParameters(catalog, runs);
    comparison.tables = {
        differing, sideBySide("figures", "Figures", {"figure"}, runs, headlineFigures),
        listOfRuns(catalog, runs),
        differences(sideBySide("machines", "Machines that differ", {"property"}, runs, machine))};
    comparison.answer = comparisonAnswer(differing, runs.size());
    std::erase_if(comparison.tables, [](const Table& table) { return table.rows.empty(); });
    for (const ComparedRun& run : runs) {
        if (run.report->status != Status::Ok)
            comparison.warnings.push_back(fmt::format(
                "Run {}: {}.", run.label, outcomeText(run.report->status).toLower().toStdString()));
    }
    addKey(catalog, comparison, runs, differing);
    addComparedCharts(comparison, runs);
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
