// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/charts/chart_view.h"

#include "core/base/stopwatch.h"
#include "core/report/cells.h"
#include "ui/charts/chart_options.h"
#include "ui/charts/grid_chart.h"
#include "ui/support/strings.h"

#include <QDeadlineTimer>
#include <QEvent>

namespace tensorbench::ui {
namespace {

bool isSameChart(const Chart& first, const Chart& second)
{
    const auto fields = [](const Chart& chart) {
        return std::tie(chart.title, chart.table, chart.x, chart.y, chart.series, chart.options);
    };
    return fields(first) == fields(second);
}

} // namespace

std::unique_ptr<ChartView> ChartView::create(const std::string& kind)
{
    if (hasAxes({.kind = kind}))
        return makeAxesChart();
    if (kind == "flame")
        return makeFlameChart();
    if (kind == "memory")
        return makeMemoryChart();
    if (kind == "grid")
        return std::make_unique<GridChart>();
    if (kind == "tree")
        return makeTreeChart();
    if (kind == "checklist")
        return makeChecklistChart();
    if (kind == "key")
        return makeKeyChart();
    if (kind == "text")
        return makeTextChart();
    if (kind == "tokens")
        return makeTokensChart();
    return nullptr;
}

ChartView::ChartView()
{
    m_throttle.setSingleShot(true);
    connect(&m_throttle, &QTimer::timeout, this, [this] {
        // After a slow redraw, all charts pause briefly so that user input is handled.
        static QDeadlineTimer pause;
        if (!isVisible())
            return;
        if (!pause.hasExpired())
            return m_throttle.start(2);
        const Stopwatch clock;
        step();
        pause.setRemainingTime(clock.seconds() > 0.005 ? 3 : 0, Qt::PreciseTimer);
    });
}

void ChartView::display(const Chart& chart, const TableRef& table)
{
    const std::size_t progress = progressOf(chart, table);
    Change change = Change::RowsAdded;
    if (table.report != m_table.report)
        change = Change::OtherReport;
    else if (table != m_table || !isSameChart(chart, m_chart))
        change = Change::Restarted;
    else if (progress == m_progress)
        return;
    m_chart = chart;
    m_table = table;
    m_progress = progress;
    m_pending = std::max(change, m_pending.value_or(change));
    setAccessibleName(toQt(chart.title));
    setAccessibleDescription(usage());
    if (!m_throttle.isActive())
        m_throttle.start(0);
}

void ChartView::step()
{
    constexpr double shortestRestMs = 60;
    constexpr double restPerWork = 6;
    if (!m_pending)
        return;
    const Stopwatch clock;
    if (refresh(*std::exchange(m_pending, std::nullopt))) {
        m_throttle.start(qRound(std::max(shortestRestMs, restPerWork * 1000 * clock.seconds())));
    } else {
        m_pending = Change::RowsAdded;
        m_throttle.start(1);
    }
}

void ChartView::catchUp()
{
    while (m_pending)
        step();
}

int ChartView::printHeight(int width)
{
    catchUp();
    return pageHeight(width);
}

void ChartView::print(Canvas& canvas, const QSize& size)
{
    catchUp();
    m_printing = true;
    restyle();
    canvas.painter().save();
    draw(canvas, size);
    canvas.painter().restore();
    m_printing = false;
    restyle();
}

QString ChartView::describeCells(std::size_t row, const std::vector<std::size_t>& columns) const
{
    QStringList lines;
    for (const std::size_t index : columns) {
        if (const Json& cell = m_table.cell(row, index); !cell.is_null()) {
            const Column& column = m_table.get().columns[index];
            lines << toQt(columnTitle(column) + ": " + displayCell(cell, column.unit));
        }
    }
    return lines.join('\n');
}

void ChartView::showEvent(QShowEvent*)
{
    if (m_pending)
        m_throttle.start(0);
}

void ChartView::changeEvent(QEvent* event)
{
    if (event->type() == QEvent::StyleChange)
        restyle();
}

} // namespace tensorbench::ui
