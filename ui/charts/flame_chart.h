// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/charts/chart_view.h"
#include "ui/charts/flame_tree.h"

class QComboBox;
class QScrollBar;

namespace tensorbench::ui {

/// A tree's cost as nested boxes, with the root on top.
class FlameChart : public ChartView {
public:
    FlameChart();

    QString usage() const override;
    std::vector<QWidget*> makeControls() override;
    void markRow(int row) override;
    void resetZoom() override;
    QSize sizeHint() const override;

protected:
    bool refresh(Change change) override;
    void draw(Canvas& canvas, const QSize& size) override;
    int pageHeight(int width) const override;

    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    struct Frame {
        QRectF area;
        /// Where each level starts, and last where the deepest ends.
        std::vector<double> tops;

        QRectF placeOf(const FlameTree::Box& box) const;
    };

    std::optional<std::size_t> measure() const;
    QString label(int node) const;
    QString amount(double value) const;
    QString footer() const;
    int depth() const { return m_boxes.empty() ? 0 : m_boxes.back().depth + 1; }
    Frame overviewFrame(const QSize& size) const;
    Frame screenFrame() const;
    int nodeAt(const QPointF& position) const;
    void paintBoxes(QPainter& painter, const Frame& frame) const;

    void rebuild();
    void search();
    void zoomTo(int node);
    void pick(int node);
    void fitScrollBar();

    FlameTree m_tree;
    std::vector<FlameTree::Box> m_boxes;
    int m_top = 0;
    int m_marked = FlameTree::none;
    std::size_t m_measure = 0;
    bool m_labelsAll = false;
    int m_fullDepth = 0;
    QString m_query;
    std::vector<bool> m_matches;
    QScrollBar* m_scrollBar;
    QComboBox* m_measures = nullptr;
};

} // namespace tensorbench::ui
