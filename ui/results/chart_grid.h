// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/runs/run.h"

#include <QWidget>

namespace tensorbench::ui {

class ChartCard;
class Notice;
class WrapLayout;

/// A run's charts. A card outlasts its run if the next has a chart of the same id, so that the page
/// does not flicker as previews follow one another.
class ChartGrid : public QWidget {
    Q_OBJECT

public:
    explicit ChartGrid(Notice& outcome);

    void display(const Run& run);
    /// Marks the row in every chart that is drawn from that table, but for the `source`, and tells the
    /// others.
    void markRow(const std::string& table, int row, const QWidget* source = nullptr);
    /// The card that the last display() added, if any.
    QWidget* newestCard() const { return m_newest; }

signals:
    void rowPicked(const std::string& table, int row);
    void rerunRequested(const tensorbench::Json& parameters);
    void toolRequested(const std::string& tool, const tensorbench::Json& parameters);

private:
    ChartCard* cardFor(const Chart& chart);

    Notice& m_outcome;
    WrapLayout* m_layout;
    std::vector<ChartCard*> m_cards;
    QWidget* m_newest = nullptr;
};

} // namespace tensorbench::ui
