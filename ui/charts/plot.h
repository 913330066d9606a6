// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/charts/ticks.h"
#include "ui/support/theme.h"

#include <qcustomplot.h>

namespace tensorbench::ui {

/// A QCustomPlot in the program's style, with a legend that wraps, guides, and marks on points.
class Plot : public QCustomPlot {
public:
    struct LegendEntry {
        QString name;
        QColor color;
        bool dashed = false;
        bool isLine = false;
        QCPAbstractPlottable* plottable = nullptr;
    };
    struct Guide {
        QString label;
        QCPAxis* axis = nullptr;
        double value = 0;
    };

    Plot();

    /// Lets a function paint on a layer, such as "main". "overlay" can be redrawn on its own.
    void addPainter(const QString& layer, std::function<void(QPainter&)> paint);
    void setColors(const Theme& colors);
    void setScale(QCPAxis* axis, const Scale& scale);
    void setCategories(QCPAxis* axis, const std::vector<std::string>& names);
    void setLegend(std::vector<LegendEntry> entries) { m_legend = std::move(entries); }
    void setGuides(std::vector<Guide> guides) { m_guides = std::move(guides); }
    /// Stands in the middle of a plot that has nothing to draw.
    void setEmptyText(const QString& text) { m_emptyText = text; }
    /// In the coordinates of the bottom and left axes.
    void setMarks(std::vector<QPointF> marks);
    /// An empty rectangle hides it.
    void setRubberBand(const QRect& band);
    QCPAbstractPlottable* legendEntryAt(const QPoint& position) const;

protected:
    void updateLayout() override;
    void paintEvent(QPaintEvent* event) override;

private:
    void placeLegend();
    void drawLegend(QPainter& painter) const;
    void drawGuides(QPainter& painter) const;
    void drawMarks(QPainter& painter) const;

    const Theme* m_colors = &theme();
    std::vector<LegendEntry> m_legend;
    std::vector<QRect> m_legendPlaces; ///< Empty for an entry that was left out for want of room.
    std::vector<Guide> m_guides;
    std::vector<QPointF> m_marks;
    QRect m_rubberBand;
    QString m_emptyText;
};

} // namespace tensorbench::ui
