// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/charts/chart_view.h"

#include <QFrame>

class QLabel;

namespace tensorbench::ui {

class Notice;

/// A chart under its title, with the means to enlarge, copy and save it.
class ChartCard : public QFrame {
public:
    ChartCard(std::unique_ptr<ChartView> view, Notice& outcome);

    void display(const Chart& chart, const TableRef& table);
    ChartView& view() const { return *m_view; }

private:
    void addPictureActions();
    void enlarge(bool large);

    Notice& m_outcome;
    ChartView* m_view;
    QLabel* m_title;
    QLabel* m_usage;
};

} // namespace tensorbench::ui
