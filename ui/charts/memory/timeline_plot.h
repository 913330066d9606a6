// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/charts/memory/block_stack.h"
#include "ui/charts/zooming_chart.h"

namespace tensorbench::ui {

struct StackPainter;

/// The stacked timeline of a memory chart, with a line at the chosen moment.
class TimelinePlot : public ZoomingChart {
    Q_OBJECT

public:
    TimelinePlot();

    /// `whyEmpty` is shown if the index has no blocks.
    void showIndex(std::shared_ptr<const BlockIndex> index, const QString& whyEmpty);
    /// Pans to the moment if it is out of view.
    void setMoment(Moment moment);
    void markBlock(int block);
    /// Draws the total of these blocks over the faded stack. An empty list ends that.
    void showFound(std::vector<bool> isFound);
    void zoomToMarkedBlock();
    /// Where this moment and height are drawn.
    QPoint positionOf(Moment moment, double bytes) const;

    QString usage() const override;
    QSize sizeHint() const override { return {600, 270}; }

signals:
    void momentPicked(tensorbench::ui::Moment moment);
    void blockPicked(int block);

protected:
    bool refresh(Change) override { return true; }
    void draw(Canvas& canvas, const QSize& size) override;
    int pageHeight(int width) const override;
    void restyle() override;
    void fitAxes() override;
    void hover(const QPoint& position) override;
    void pick(const QPoint& position) override;
    void showRanges(const QPointF& corner, const QPointF& opposite) override;
    void zoomBy(double factor, const QPointF& centre) override;
    void keyPressEvent(QKeyEvent* event) override;
    void leaveEvent(QEvent* event) override;

private:
    struct Spot {
        const BlockStack::Column* column = nullptr;
        const BlockIndex::Span* span = nullptr;
        int block = BlockIndex::none;
    };

    QRectF rangesOnView() const;
    void restack();
    StackPainter painterOn(QPainter& painter) const;
    void paintTimeline(QPainter& painter);
    void paintMarks(QPainter& painter) const;
    Spot spotAt(const QPoint& position);
    QString describeSpot(const Spot& spot) const;
    void outline(BlockShape& shape, int block);
    void redrawMarks();
    void showEvents(double start, double end);
    /// The middle of the marked block at the chosen moment, if it is alive and not hidden.
    std::optional<double> markedHeight() const;
    void zoomAtMoment(double factor);
    void stepMoment(int direction, bool byEvent);

    std::shared_ptr<const BlockIndex> m_index = std::make_shared<BlockIndex>();
    QRectF m_wholeRanges{0, 0, 1, 1};
    std::optional<StackWindow> m_window; ///< What the stack was laid out for.
    BlockStack m_stack;
    std::vector<bool> m_isFound;
    BlockShape m_marked;
    BlockShape m_hovered;
    Moment m_moment = 0;
    bool m_isOnPaper = false;
};

} // namespace tensorbench::ui
