// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/runs/chart_overlay.h"

#include "core/base/text.h"
#include "core/report/cells.h"
#include "ui/charts/chart_options.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>
#include <span>

namespace tensorbench::ui {
namespace {

/// One run's version of a chart.
struct ChartOfRun {
    std::size_t place;
    const ComparedRun* run;
    const Chart* chart;
    const Table* table;
};
using ChartVersions = std::vector<ChartOfRun>;

/// The words that all titles share, around those of each run: "Layers at batch 15 for A, 9 for B
/// (predicted)".
std::string mergedTitle(const ChartVersions& versions)
{
    constexpr std::size_t mostNamed = 4;
    std::vector<std::vector<std::string>> titles;
    for (const ChartOfRun& version : versions)
        titles.push_back(split(version.chart->title, " "));
    if (std::ranges::count(titles, titles.front()) == std::ssize(titles))
        return versions.front().chart->title;

    const auto takeShared = [&](bool atStart) {
        const auto edge = [&](auto& words) { return atStart ? words.begin() : words.end() - 1; };
        const auto agrees = [&](auto& words) { return words.size() > 1 && *edge(words) == *edge(titles[0]); };
        std::string shared;
        while (std::ranges::all_of(titles, agrees)) {
            const std::string word = *edge(titles[0]);
            shared = atStart ? fmt::format("{}{} ", shared, word) : fmt::format(" {}{}", word, shared);
            for (auto& words : titles)
                words.erase(edge(words));
        }
        return shared;
    };
    const std::string start = takeShared(true);
    const std::string end = takeShared(false);
    std::vector<std::string> middles;
    for (std::size_t index = 0; index < std::min(titles.size(), mostNamed); ++index)
        middles.push_back(
            fmt::format("{} for {}", fmt::join(titles[index], " "), versions[index].run->letter));
    return fmt::format("{}{}{}{}", start, fmt::join(middles, ", "), titles.size() > mostNamed ? "…" : "",
                       end);
}

/// A guide that only some of the runs have, such as the limit of one card, names them.
Json mergedGuides(const ChartVersions& versions)
{
    std::vector<std::pair<Json, std::vector<std::string>>> owned;
    for (const ChartOfRun& version : versions) {
        for (const Json& guide : listOption(*version.chart, "guides")) {
            auto known = std::ranges::find_if(owned, [&](const auto& entry) { return entry.first == guide; });
            if (known == owned.end())
                known = owned.emplace(known, guide, std::vector<std::string>());
            known->second.push_back(version.run->letter);
        }
    }
    Json guides = Json::array();
    for (auto& [guide, letters] : owned) {
        if (guide.is_object() && letters.size() < versions.size())
            guide["label"] = fmt::format("{} ({})", exactCell(guide["label"]), fmt::join(letters, ", "));
        guides.push_back(std::move(guide));
    }
    return guides;
}

/// Adds one run's part of a chart to the overlay, whose table has the columns x, y, series and run.
void addSeries(Chart& overlay, Table& data, const ChartOfRun& version)
{
    const Chart& chart = *version.chart;
    const Table& table = *version.table;
    const auto x = table.columnIndex(chart.x);
    const auto split = table.columnIndex(chart.series);
    const std::vector<std::size_t> ys = columnsNamed(table, chart.y);
    if (!x || ys.empty())
        return;
    if (data.columns.empty())
        data.columns = {{"x", table.columns[*x].unit, columnTitle(table.columns[*x])},
                        valueColumn(table, ys),
                        {"series"},
                        {"run"}};

    std::set<std::string> known;
    const auto add = [&](const std::vector<Json>& row, const std::string& column, const std::string& suffix,
                         Json value) {
        const std::string part = split ? exactCell(row[*split]) : "";
        const std::string name = version.run->label + (part.empty() ? "" : " · " + part) + suffix;
        if (known.insert(name).second) {
            for (const char* style : {"dashed", "lines"}) {
                if (optionNames(chart, style, part) || optionNames(chart, style, column))
                    overlay.options[style].push_back(name);
            }
        }
        data.rows.push_back({row[*x], std::move(value), name, version.place});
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

std::string nextDataName(const Report& comparison)
{
    return fmt::format("{}{}", chartDataPrefix, comparison.tables.size() + 1);
}

void addOverlay(Report& comparison, const ChartVersions& versions, std::size_t runCount)
{
    const Chart& first = *versions.front().chart;
    Table data{.name = nextDataName(comparison)};
    Chart overlay{.id = data.name,
                  .kind = first.kind == "stacked" ? "bar" : first.kind,
                  .title = mergedTitle(versions) + (first.kind == "stacked" ? ", in total" : ""),
                  .table = data.name,
                  .x = "x",
                  .y = {"y"},
                  .series = "series",
                  .options = first.options};
    for (const char* key : {"dashed", "lines", "limit", "details"})
        overlay.options.erase(key);
    overlay.options.update({{"guides", mergedGuides(versions)}, {"color", "run"}, {"colors", runCount}});
    for (const ChartOfRun& version : versions)
        addSeries(overlay, data, version);
    // Bars stand in the order of their rows, which here would be run by run.
    const auto number = [](const std::vector<Json>& row) { return cellNumber(row[0]); };
    if (overlay.kind == "bar" &&
        std::ranges::none_of(data.rows, [&](const auto& row) { return std::isnan(number(row)); }))
        std::ranges::stable_sort(data.rows, {}, number);
    comparison.tables.push_back(std::move(data));
    comparison.charts.push_back(std::move(overlay));
}

void addCopy(Report& comparison, const ChartOfRun& version)
{
    const auto copyTable = [&](Table table) {
        table.name = nextDataName(comparison);
        return comparison.tables.emplace_back(std::move(table)).name;
    };
    Chart copy = *version.chart;
    copy.id = copy.table = copyTable(*version.table);
    copy.title += fmt::format(" ({})", version.run->label);
    copy.options.erase("activate");
    for (const char* option : tableOptions) {
        if (const Table* table = version.run->report->findTable(textOption(copy, option)))
            copy.options[option] = copyTable(*table);
    }
    comparison.charts.push_back(std::move(copy));
}

} // namespace

void addComparedCharts(Report& comparison, const ComparedRuns& runs)
{
    std::vector<ChartVersions> groups;
    for (std::size_t place = 0; place < runs.size(); ++place) {
        const Report& report = *runs[place].report;
        for (const Chart& chart : report.charts) {
            const Table* table = report.findTable(chart.table);
            // The tables that a chart follows are not in a comparison.
            if (!table || !listOption(chart, "follows").empty())
                continue;
            auto group = std::ranges::find_if(groups, [&](const ChartVersions& versions) {
                const ChartOfRun& first = versions.front();
                return std::tie(first.chart->id, first.chart->kind, first.run->report->tool) ==
                       std::tie(chart.id, chart.kind, report.tool);
            });
            if (group == groups.end())
                group = groups.emplace(group);
            group->push_back({place, &runs[place], &chart, table});
        }
    }
    std::ranges::stable_partition(groups,
                                  [](const ChartVersions& group) { return hasAxes(*group[0].chart); });
    for (const ChartVersions& group : groups) {
        if (hasAxes(*group.front().chart))
            addOverlay(comparison, group, runs.size());
        else
            std::ranges::for_each(group, [&](const ChartOfRun& version) { addCopy(comparison, version); });
    }
}

} // namespace tensorbench::ui
