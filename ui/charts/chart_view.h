// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/charts/canvas.h"
#include "ui/runs/table_ref.h"
#include "ui/support/theme.h"

#include <QTimer>
#include <QWidget>

namespace tensorbench::ui {

/// Draws one of a report's charts, and follows its table as rows arrive.
class ChartView : public QWidget {
    Q_OBJECT

public:
    /// Null for a kind that this release does not know.
    static std::unique_ptr<ChartView> create(const std::string& kind);

    /// Returns at once. Redrawing follows later, throttled to keep the window responsive.
    void display(const Chart& chart, const TableRef& table);
    const Chart& chart() const { return m_chart; }
    /// Loads all remaining rows now, without throttling.
    void catchUp();
    /// Draws the whole table now, in the light theme, at the painter's origin.
    void print(Canvas& canvas, const QSize& size);
    /// The height that a page should give it. Zero if it has no printed form.
    int printHeight(int width);

    /// Whether the chart needs a whole row of the grid.
    virtual bool isWide() const { return true; }
    virtual bool isPicture() const { return true; }
    /// Help text for the mouse and keyboard controls.
    virtual QString usage() const { return {}; }
    /// Widgets for the card's header, which takes ownership. Called at most once.
    virtual std::vector<QWidget*> makeControls() { return {}; }
    /// Marks a row of the table, or none for -1.
    virtual void markRow(int /*row*/) {}
    /// A row of another table was picked.
    virtual void followRow(const std::string& /*table*/, int /*row*/) {}
    virtual void resetZoom() {}

signals:
    void rowPicked(int row);
    void zoomChanged(bool zoomed);
    /// The user asks for another run, with these parameters changed.
    void rerunRequested(const tensorbench::Json& parameters);
    /// The user asks to open another tool, with these parameters alone.
    void toolRequested(const std::string& tool, const tensorbench::Json& parameters);

protected:
    enum class Change { RowsAdded, Restarted, OtherReport };

    ChartView();

    /// A number that changes whenever there is more to load.
    virtual std::size_t progressOf(const Chart& /*chart*/, const TableRef& table) const
    {
        return table.get().rows.size();
    }
    /// Loads rows from the table. Returns false if some remain for another call.
    virtual bool refresh(Change change) = 0;
    virtual void draw(Canvas& canvas, const QSize& size) = 0;
    virtual int pageHeight(int width) const = 0;
    virtual void restyle() { update(); }

    const TableRef& table() const { return m_table; }
    const Theme& colors() const { return m_printing ? lightTheme() : theme(); }
    /// A line for each of these cells that has a value.
    QString describeCells(std::size_t row, const std::vector<std::size_t>& columns) const;
    void showEvent(QShowEvent* event) override;
    void changeEvent(QEvent* event) override;

private:
    void step();

    Chart m_chart;
    TableRef m_table;
    std::size_t m_progress = 0;
    std::optional<Change> m_pending;
    QTimer m_throttle;
    bool m_printing = false;
};

std::unique_ptr<ChartView> makeAxesChart();
std::unique_ptr<ChartView> makeChecklistChart();
std::unique_ptr<ChartView> makeFlameChart();
std::unique_ptr<ChartView> makeKeyChart();
std::unique_ptr<ChartView> makeMemoryChart();
std::unique_ptr<ChartView> makeTextChart();
std::unique_ptr<ChartView> makeTokensChart();
std::unique_ptr<ChartView> makeTreeChart();

} // namespace tensorbench::ui
