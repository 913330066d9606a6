// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/export/report_pdf.h"

#include "core/base/errors.h"
#include "core/base/installation.h"
#include "core/base/units.h"
#include "core/report/cells.h"
#include "ui/export/chart_pictures.h"
#include "ui/export/page_flow.h"
#include "ui/runs/comparison.h"
#include "ui/runs/wording.h"
#include "ui/support/strings.h"

namespace tensorbench::ui {
namespace {

constexpr std::size_t mostPrintedRows = 1000;
constexpr qsizetype mostPrintedLines = 400;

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

void printFacts(PageFlow& flow, const QString& title, const std::vector<Fact>& facts)
{
    if (facts.empty())
        return;
    Table table{.columns = {{}, {}}};
    for (const Fact& fact : facts)
        table.rows.push_back({fact.name, fact.value});
    flow.heading(title);
    flow.table(table, table.rows.size());
}

void printCharts(PageFlow& flow, const std::shared_ptr<const Report>& report)
{
    for (const Chart& chart : partsShown(report->charts)) {
        const std::unique_ptr<ChartView> view = ChartView::create(chart.kind);
        const TableRef table{report, chart.table};
        if (!view || !view->isPicture() || table.get().rows.empty())
            continue;
        view->display(chart, table);
        const int height = chartTitleHeight + view->printHeight(PageFlow::width);
        flow.skip(20);
        const QRect place = flow.take(std::min(height, PageFlow::pageRoom));
        const double scale = static_cast<double>(place.height()) / height;
        QPainter& painter = flow.canvas().painter();
        painter.save();
        painter.translate(place.topLeft());
        painter.scale(scale, scale);
        printChart(flow.canvas(), *view, {0, 0, PageFlow::width, height});
        painter.restore();
    }
}

void printTables(PageFlow& flow, const Report& report)
{
    for (const Table& table : partsShown(report.tables)) {
        const auto showsAsText = [&](const Chart& chart) {
            return chart.kind == "text" && chart.table == table.name;
        };
        if (table.rows.empty() || isChartData(table) || std::ranges::any_of(report.charts, showsAsText))
            continue;
        flow.heading(toQt(columnTitle({.name = table.name, .title = table.title})));
        if (table.rows.size() > mostPrintedRows) {
            flow.paragraph(QString("The first %1 of %2 rows. The CSV export has them all.")
                               .arg(mostPrintedRows)
                               .arg(table.rows.size()),
                           textFont(10), lightTheme().muted);
        }
        flow.table(table, std::min(table.rows.size(), mostPrintedRows));
    }
}

void printOutput(PageFlow& flow, const Report& report)
{
    const QStringList lines = toQt(report.text).trimmed().split('\n');
    if (report.text.empty())
        return;
    flow.heading(lines.size() > mostPrintedLines ? QString("Output: the first %1 lines").arg(mostPrintedLines)
                                                 : "Output");
    flow.paragraph(lines.mid(0, mostPrintedLines).join('\n'), codeFont(8), lightTheme().text);
}

} // namespace

std::string reportPdf(const Catalog& catalog, Report report)
{
    const auto shared = std::make_shared<const Report>(std::move(report));
    const QString title = runTitle(catalog, *shared);
    PageFlow flow(title);
    printOpening(flow, title, *shared);
    printHeadlines(flow, *shared);
    printFacts(flow, "Parameters", parameterFacts(catalog, *shared));
    printFacts(flow, "Machine", factsOf(shared->environment));
    // A comparison's tables are its parameters and figures, and they explain the legends.
    if (isComparison(*shared)) {
        printTables(flow, *shared);
        printCharts(flow, shared);
    } else {
        printCharts(flow, shared);
        printTables(flow, *shared);
    }
    printOutput(flow, *shared);
    return flow.finish();
}

} // namespace tensorbench::ui
