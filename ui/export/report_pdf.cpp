// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/export/report_pdf.h"

#include "core/base/units.h"
#include "core/report/cells.h"
#include "ui/charts/chart_options.h"
#include "ui/export/chart_pictures.h"
#include "ui/export/page_flow.h"
#include "ui/runs/comparison.h"
#include "ui/runs/wording.h"
#include "ui/support/strings.h"

#include <cstring>
#include <set>
#include <span>

namespace tensorbench::ui {
namespace {

constexpr std::size_t mostPrintedRows = 1000;
constexpr std::size_t longestShortTable = 30;
constexpr std::size_t linesOfCutTable = 15;
constexpr auto fullTablesHint = "Export with full tables (--full-tables), or as CSV, for more.";

void printOpening(PageFlow& flow, const QString& title, const Report& report)
{
    const Theme& colors = lightTheme();
    QStringList facts{outcomeText(report.status), startedText(report)};
    if (report.seconds > 0)
        facts << "took " + toQt(formatSeconds(report.seconds));
    flow.paragraph(title, textFont(22, QFont::Bold), colors.text);
    if (!report.started.empty())
        flow.paragraph(facts.join("  ·  "), textFont(10), colors.muted);
    flow.skip(14);
    flow.paragraph(toQt(report.answer), textFont(15, QFont::DemiBold), colors.text);
    if (!report.error.empty())
        flow.paragraph(toQt(report.error), textFont(11), colors.bad);
    for (const std::string& warning : report.warnings) {
        flow.skip(4);
        flow.paragraph("Warning: " + toQt(warning), textFont(11), colors.caution);
    }
    if (const QString omissions = omissionsText(report); !omissions.isEmpty())
        flow.paragraph(omissions, textFont(11), colors.caution);
}

void printHeadlines(PageFlow& flow, const Report& report)
{
    constexpr int gap = 8;
    const auto count = static_cast<int>(partsShown(report.headlines).size());
    const int columns = count > 5 ? 4 : std::max(count, 3);
    const int stride = (PageFlow::width + gap) / columns;
    QPainter& painter = flow.canvas().painter();
    QRect strip;
    for (int index = 0; index < count; ++index) {
        if (index % columns == 0) {
            flow.skip(12);
            strip = flow.take(60);
        }
        const QRect tile(strip.left() + index % columns * stride, strip.top(), stride - gap, strip.height());
        const Fact figure = headlineFact(report, report.headlines[index]);
        painter.setPen(Qt::NoPen);
        painter.setBrush(lightTheme().window);
        painter.drawRoundedRect(tile, 5, 5);
        painter.setBrush(Qt::NoBrush);
        const QRect words = tile.adjusted(10, 8, -6, 0);
        painter.setFont(shrunkToFit(textFont(16, QFont::DemiBold), toQt(figure.value), words.width()));
        painter.setPen(lightTheme().text);
        painter.drawText(words, Qt::AlignTop,
                         painter.fontMetrics().elidedText(toQt(figure.value), Qt::ElideRight, words.width()));
        painter.setFont(textFont(9));
        painter.setPen(lightTheme().muted);
        painter.drawText(words.adjusted(0, 23, 0, 0), Qt::TextWordWrap, toQt(figure.name));
    }
}

/// A tree is printed as its table, in the natural order of its paths: 0, 1, 2, 10.
void sortTreeTables(Report& report)
{
    for (const Chart& chart : partsShown(report.charts)) {
        const auto table = std::ranges::find(report.tables, chart.table, &Table::name);
        const auto path = table == report.tables.end() ? std::nullopt : table->columnIndex(chart.x);
        if (chart.kind == "tree" && path) {
            std::ranges::stable_sort(table->rows, [&](const auto& a, const auto& b) {
                return strverscmp(exactCell(a[*path]).c_str(), exactCell(b[*path]).c_str()) < 0;
            });
        }
    }
}

void printAssumptions(PageFlow& flow, const Catalog& catalog, const Report& report)
{
    const std::vector<Fact> parameters = parameterFacts(catalog, report);
    QStringList machine;
    for (const Fact& fact : factsOf(report.environment))
        machine << toQt(fact.name + ": " + fact.value);
    if (parameters.empty() && machine.isEmpty())
        return;
    flow.heading("Assumptions");
    // The short values are set apart, so that one long path does not keep them from standing in columns.
    for (const bool isLong : {true, false}) {
        Table table{.columns = {{}, {}}};
        for (const Fact& fact : parameters) {
            if ((fact.value.size() > 20) == isLong)
                table.rows.push_back({fact.name, fact.value});
        }
        flow.table(table);
    }
    flow.skip(8);
    flow.paragraph(machine.join("  ·  "), textFont(9), lightTheme().muted);
}

/// Prints these charts side by side, shrunk if they nearly fit on this page or are taller than any.
void printChartRow(PageFlow& flow, const std::vector<ChartView*>& views)
{
    constexpr int gap = 18;
    const int stride = (PageFlow::width + gap) / static_cast<int>(views.size());
    int height = 0;
    for (ChartView* view : views)
        height = std::max(height, chartTitleHeight + view->printHeight(stride - gap));
    flow.skip(18);
    const bool nearlyFits = flow.roomLeft() > height * 4 / 5;
    const QRect place = flow.take(std::min(height, nearlyFits ? flow.roomLeft() : PageFlow::pageRoom));
    const double scale = static_cast<double>(place.height()) / height;
    QPainter& painter = flow.canvas().painter();
    painter.save();
    painter.translate(place.topLeft());
    painter.scale(scale, scale);
    for (ChartView* view : views) {
        printChart(flow.canvas(), *view, {0, 0, stride - gap, height});
        painter.translate(stride, 0);
    }
    painter.restore();
}

/// Returns the names of the tables that were drawn.
std::set<std::string> printCharts(PageFlow& flow, const std::shared_ptr<const Report>& report)
{
    std::set<std::string> drawn;
    std::vector<std::unique_ptr<ChartView>> views;
    for (const Chart& chart : partsShown(report->charts)) {
        std::unique_ptr<ChartView> view = ChartView::create(chart.kind);
        const TableRef table{report, chart.table};
        if (!view || !view->isPicture() || table.get().rows.empty())
            continue;
        view->display(chart, table);
        views.push_back(std::move(view));
        drawn.insert(chart.table);
    }
    const auto fitsHalf = [](const std::unique_ptr<ChartView>& view) {
        return view && !view->isWide() && chartTitleFits(*view, PageFlow::width / 2 - 10);
    };
    for (auto next = views.begin(); next != views.end(); ++next) {
        if (!*next)
            continue;
        const auto partner = fitsHalf(*next) ? std::find_if(next + 1, views.end(), fitsHalf) : views.end();
        if (partner == views.end()) {
            printChartRow(flow, {next->get()});
        } else {
            printChartRow(flow, {next->get(), partner->get()});
            partner->reset();
        }
    }
    return drawn;
}

std::size_t rowsWithinLines(const Table& table, std::size_t lines)
{
    for (std::size_t row = 0; row < table.rows.size(); ++row) {
        std::size_t height = 1;
        for (const Json& cell : table.rows[row])
            height = std::max<std::size_t>(height, std::ranges::count(exactCell(cell), '\n') + 1);
        if (height > lines)
            return row;
        lines -= height;
    }
    return table.rows.size();
}

/// A long table is cut if it lists named things. It is left out if a chart shows it, or if it is a run of
/// numbers such as steps, whose start says nothing.
std::size_t rowsInShortPdf(const Report& report, const Table& table, bool isDrawn)
{
    // A grid already prints its table's values.
    const auto showsAsGrid = [&](const Chart& chart) {
        return chart.kind == "grid" && chart.table == table.name;
    };
    if (std::ranges::any_of(report.charts, showsAsGrid))
        return 0;
    if (rowsWithinLines(table, longestShortTable) == table.rows.size())
        return table.rows.size();
    return isDrawn || table.columns.empty() || table.rows[0][0].is_number()
               ? 0
               : rowsWithinLines(table, linesOfCutTable);
}

/// The first rows, without the columns that are empty in all of them.
Table printedPart(const Table& table, std::size_t rowCount)
{
    const auto rows = std::span(table.rows).first(rowCount);
    Table part{.rows = std::vector<std::vector<Json>>(rowCount)};
    for (std::size_t column = 0; column < table.columns.size(); ++column) {
        if (std::ranges::all_of(rows, [&](const auto& row) { return exactCell(row[column]).empty(); }))
            continue;
        part.columns.push_back(table.columns[column]);
        for (std::size_t row = 0; row < rowCount; ++row)
            part.rows[row].push_back(rows[row][column]);
    }
    return part;
}

void printTables(PageFlow& flow, const Report& report, const std::set<std::string>& drawn, PdfTables length)
{
    const bool isFull = length == PdfTables::Full;
    QStringList leftOut;
    for (const Table& table : partsShown(report.tables)) {
        const auto isOnlyFor = [&](const Chart& chart) {
            const auto namesIt = [&](const char* option) { return textOption(chart, option) == table.name; };
            return (chart.kind == "text" && chart.table == table.name) ||
                   std::ranges::any_of(tableOptions, namesIt);
        };
        // The key of a comparison says all that its list of runs does.
        if (table.rows.empty() || isChartData(table) || std::ranges::any_of(report.charts, isOnlyFor) ||
            (!isFull && isComparison(report) && table.name == "runs"))
            continue;
        const QString title = toQt(columnTitle({.name = table.name, .title = table.title}));
        const std::size_t count = isFull ? std::min(table.rows.size(), mostPrintedRows)
                                         : rowsInShortPdf(report, table, drawn.contains(table.name));
        if (count == 0) {
            leftOut << QString("%1 (%2 rows)").arg(title, QString::number(table.rows.size()));
            continue;
        }
        flow.heading(title);
        if (count < table.rows.size()) {
            flow.paragraph(QString("The first %1 of %2 rows. %3")
                               .arg(count)
                               .arg(table.rows.size())
                               .arg(isFull ? "The CSV export has them all." : fullTablesHint),
                           textFont(10), lightTheme().muted);
        }
        flow.table(printedPart(table, count));
    }
    if (!leftOut.isEmpty()) {
        flow.skip(12);
        flow.paragraph("Not printed: " + leftOut.join(", ") + ". " + fullTablesHint, textFont(10),
                       lightTheme().muted);
    }
}

void printOutput(PageFlow& flow, const Report& report, PdfTables length)
{
    const qsizetype mostLines = length == PdfTables::Full ? 400 : 60;
    const QStringList lines = toQt(report.text).trimmed().split('\n');
    if (report.text.empty())
        return;
    flow.heading(lines.size() > mostLines ? QString("Output: the first %1 lines").arg(mostLines) : "Output");
    flow.paragraph(lines.mid(0, mostLines).join('\n'), codeFont(8), lightTheme().text);
}

} // namespace

std::string reportPdf(const Catalog& catalog, Report report, PdfTables tables)
{
    sortTreeTables(report);
    const auto shared = std::make_shared<const Report>(std::move(report));
    const QString title = runTitle(catalog, *shared);
    PageFlow flow(title);
    printOpening(flow, title, *shared);
    printHeadlines(flow, *shared);
    printAssumptions(flow, catalog, *shared);
    const std::set<std::string> drawn = printCharts(flow, shared);
    printTables(flow, *shared, drawn, tables);
    printOutput(flow, *shared, tables);
    return flow.finish();
}

} // namespace tensorbench::ui
