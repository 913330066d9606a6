// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/charts/chart_view.h"
#include "ui/charts/flame_tree.h"

class QScrollBar;

namespace tensorbench::ui {

/// A tree's cost as nested boxes, with the root on top. The rows that it marks and picks are the tree's
/// nodes.
class FlameView : public ChartView {
public:
    QString usage() const override;
    void markRow(int row) override;
    void resetZoom() override;
    QSize sizeHint() const override;

protected:
    FlameView();

    /// Zooms to `top`, or to the root if the tree has no such node.
    void setTree(FlameTree tree, int top);
    /// `none` while the whole tree is on view.
    int zoomedNode() const { return m_top == m_tree.root() ? FlameTree::none : m_top; }
    void search(const QString& query);
    /// Scrolls a deep tree instead of squeezing it.
    void labelEveryLevel(bool on);

    virtual QString label(int node) const = 0;
    virtual QString amount(double value) const = 0;
    /// The last lines of a box's tooltip.
    virtual QString details(int node) const = 0;
    /// `heat` runs from 0 to 1 with the node's own share. The node may be the extra root.
    virtual QColor boxColor(int node, double heat) const;
    /// Stands under a graph that is neither zoomed nor searched.
    virtual QString hint() const;
    virtual bool zoomsOnClick(int /*node*/) const { return true; }

    void draw(Canvas& canvas, const QSize& size) override;
    int pageHeight(int width) const override;
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    struct Frame;

    QString footer() const;
    int depth() const;
    Frame overviewFrame(const QSize& size) const;
    Frame screenFrame() const;
    int nodeAt(const QPointF& position) const;
    void paintBoxes(QPainter& painter, const Frame& frame) const;
    void zoomTo(int node);
    void pick(int node);
    void fitScrollBar();

    FlameTree m_tree;
    std::vector<FlameTree::Box> m_boxes;
    int m_top = 0;
    int m_marked = FlameTree::none;
    bool m_labelsAll = false;
    int m_fullDepth = 0;
    QString m_query;
    std::vector<bool> m_matches;
    QScrollBar* m_scrollBar;
};

} // namespace tensorbench::ui
