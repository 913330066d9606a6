// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/charts/flame_view.h"

#include "core/base/units.h"
#include "ui/support/strings.h"

#include <QKeyEvent>
#include <QScrollBar>
#include <QToolTip>

#include <numeric>

namespace tensorbench::ui {
namespace {

constexpr int flameRowHeight = 18;
constexpr int flameFooterHeight = 22;
constexpr int flameScrollBarWidth = 12;
constexpr double narrowestBox = 1.0 / 2000;

QString percentOf(double part, double whole)
{
    return toQt(formatQuantity(whole > 0 ? 100 * part / whole : 0, "%"));
}

} // namespace

struct FlameView::Frame {
    QRectF area;
    /// The top of each level, followed by the bottom of the last.
    std::vector<double> tops;

    QRectF placeOf(const FlameTree::Box& box) const
    {
        return {area.left() + box.left * area.width(), tops[box.depth], box.width * area.width(),
                tops[box.depth + 1] - tops[box.depth]};
    }
};

FlameView::FlameView() : m_scrollBar(new QScrollBar(this))
{
    setMouseTracking(true);
    setFocusPolicy(Qt::StrongFocus);
    setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
    m_scrollBar->setAccessibleName("Depth");
    connect(m_scrollBar, &QScrollBar::valueChanged, this, qOverload<>(&QWidget::update));
}

QString FlameView::usage() const
{
    return "Click a box to zoom in, and the top box to go back. Keys: arrows, Enter, Backspace, Esc.";
}

void FlameView::markRow(int row)
{
    m_marked = m_tree.isLinked(row) ? row : FlameTree::none;
    update();
    if (m_marked == FlameTree::none)
        return;
    const auto findBox = [&] { return std::ranges::find(m_boxes, row, &FlameTree::Box::node); };
    if (findBox() == m_boxes.end())
        resetZoom();
    if (findBox() == m_boxes.end()) {
        // Keep as many of its ancestors on view as leave it wide enough to see.
        int top = row;
        while (top != m_tree.root() && m_tree.value(m_tree.parent(top)) <= 100 * m_tree.value(row))
            top = m_tree.parent(top);
        zoomTo(top);
    }
    if (findBox() == m_boxes.end())
        zoomTo(row);
    const int level = findBox()->depth;
    if (level < m_scrollBar->value() || level >= m_scrollBar->value() + m_scrollBar->pageStep())
        m_scrollBar->setValue(level - m_scrollBar->pageStep() / 2);
}

void FlameView::resetZoom()
{
    zoomTo(m_tree.root());
}

QSize FlameView::sizeHint() const
{
    return {600, std::clamp(m_fullDepth + 1, 7, 16) * flameRowHeight + flameFooterHeight};
}

void FlameView::setTree(FlameTree tree, int top)
{
    m_tree = std::move(tree);
    const std::vector<FlameTree::Box> all = m_tree.layOut(m_tree.root(), narrowestBox);
    m_fullDepth = all.empty() ? 0 : all.back().depth + 1;
    updateGeometry();
    search(m_query);
    // Another tree keeps the depth on view.
    m_top = m_tree.isLinked(top) ? top : m_tree.root();
    zoomTo(m_top);
}

void FlameView::labelEveryLevel(bool on)
{
    m_labelsAll = on;
    fitScrollBar();
}

QColor FlameView::boxColor(int, double heat) const
{
    const Theme& palette = colors();
    return blend(palette.tint(palette.series[1], 0.3), palette.tint(palette.series[3], 0.75), heat);
}

QString FlameView::hint() const
{
    return "A box is as wide as all that is under it. The stronger its colour, the larger its own share.";
}

void FlameView::draw(Canvas& canvas, const QSize& size)
{
    paintBoxes(canvas.painter(), overviewFrame(size));
}

int FlameView::pageHeight(int) const
{
    return std::clamp(depth() * flameRowHeight, 100, 380) + flameFooterHeight;
}

void FlameView::paintEvent(QPaintEvent*)
{
    QPainter painter(this);
    paintBoxes(painter, screenFrame());
}

void FlameView::resizeEvent(QResizeEvent*)
{
    fitScrollBar();
}

void FlameView::mouseMoveEvent(QMouseEvent* event)
{
    const int node = nodeAt(event->position());
    setCursor(node == FlameTree::none ? Qt::ArrowCursor : Qt::PointingHandCursor);
    if (!m_tree.isRow(node))
        return QToolTip::hideText();
    const double total = m_tree.value(m_tree.root());
    const QString text = QString("%1\n%2 of all, %3 on its own\n%4")
                             .arg(label(node), percentOf(m_tree.value(node), total),
                                  percentOf(m_tree.ownValue(node), total), details(node));
    QToolTip::showText(event->globalPosition().toPoint(), plainToolTip(text), this);
}

void FlameView::mousePressEvent(QMouseEvent* event)
{
    const int node = nodeAt(event->position());
    if (event->button() != Qt::LeftButton || node == FlameTree::none)
        return;
    if (node == m_top && node != m_tree.root())
        zoomTo(m_tree.parent(node));
    else if (zoomsOnClick(node))
        zoomTo(node);
    pick(node);
}

void FlameView::wheelEvent(QWheelEvent* event)
{
    // Until the graph has been clicked, the wheel scrolls the page.
    const int before = m_scrollBar->value();
    if (hasFocus())
        m_scrollBar->setValue(before - event->angleDelta().y() / 40);
    event->setAccepted(m_scrollBar->value() != before);
}

void FlameView::keyPressEvent(QKeyEvent* event)
{
    const int current = m_tree.isLinked(m_marked) ? m_marked : m_top;
    const int parent = m_tree.parent(current);
    const auto pickAmong = [&](const std::vector<int>& nodes, std::ptrdiff_t place) {
        if (place >= 0 && place < std::ssize(nodes))
            pick(nodes[place]);
    };
    switch (event->key()) {
    case Qt::Key_Up:
        return pick(parent == FlameTree::none ? current : parent);
    case Qt::Key_Down:
        return pickAmong(m_tree.children(current), 0);
    case Qt::Key_Left:
    case Qt::Key_Right:
        if (parent != FlameTree::none) {
            const std::vector<int>& siblings = m_tree.children(parent);
            pickAmong(siblings, std::ranges::find(siblings, current) - siblings.begin() +
                                    (event->key() == Qt::Key_Left ? -1 : 1));
        }
        return;
    case Qt::Key_Return:
    case Qt::Key_Enter:
        return zoomTo(current);
    case Qt::Key_Backspace:
        return zoomTo(m_top == m_tree.root() ? m_top : m_tree.parent(m_top));
    case Qt::Key_Escape:
        return resetZoom();
    default:
        event->ignore();
    }
}

QString FlameView::footer() const
{
    const double total = m_tree.value(m_tree.root());
    if (!m_query.isEmpty()) {
        double matched = 0;
        for (int node = 0; node < std::ssize(m_matches); ++node)
            matched += m_matches[node] ? m_tree.ownValue(node) : 0;
        return QString("%1 found, with %2 of their own: %3 of all")
            .arg(QString::number(std::ranges::count(m_matches, true)), amount(matched),
                 percentOf(matched, total));
    }
    if (m_top != m_tree.root())
        return QString("Zoomed to %1 of all. Click the top box to go up.")
            .arg(percentOf(m_tree.value(m_top), total));
    return hint();
}

int FlameView::depth() const
{
    return m_boxes.empty() ? 0 : m_boxes.back().depth + 1;
}

FlameView::Frame FlameView::overviewFrame(const QSize& size) const
{
    // A contraction tree is hundreds of levels deep. Those with the costliest nodes are tall enough
    // for a label, and the others share what is left.
    Frame frame{QRectF(0, 0, size.width(), std::max(size.height() - flameFooterHeight, flameRowHeight)), {0}};
    const double room = frame.area.height();
    std::vector<double> heights(depth(), std::min(room / std::max(depth(), 1), 1.5 * flameRowHeight));
    if (depth() * (flameRowHeight - 3) > room) {
        std::vector<double> weights(depth());
        for (const FlameTree::Box& box : m_boxes) {
            const bool isKept = box.depth == 0 || box.node == m_marked;
            weights[box.depth] = std::max(weights[box.depth], isKept ? HUGE_VAL : m_tree.ownValue(box.node));
        }
        std::vector<int> levels(depth());
        std::iota(levels.begin(), levels.end(), 0);
        std::ranges::stable_sort(levels, {}, [&](int level) { return -weights[level]; });
        const int labelled = static_cast<int>(room * 0.6 / (flameRowHeight - 2));
        for (int rank = 0; rank < depth(); ++rank) {
            heights[levels[rank]] = rank < labelled
                                        ? flameRowHeight - 2
                                        : (room - labelled * (flameRowHeight - 2)) / (depth() - labelled);
        }
    }
    std::partial_sum(heights.begin(), heights.end(), std::back_inserter(frame.tops));
    return frame;
}

FlameView::Frame FlameView::screenFrame() const
{
    if (!m_labelsAll)
        return overviewFrame(size());
    Frame frame{QRectF(0, 0, width() - flameScrollBarWidth, height() - flameFooterHeight), {}};
    for (int level = 0; level <= depth(); ++level)
        frame.tops.push_back((level - m_scrollBar->value()) * flameRowHeight);
    return frame;
}

int FlameView::nodeAt(const QPointF& position) const
{
    const Frame frame = screenFrame();
    const auto box = std::ranges::find_if(
        m_boxes, [&](const auto& each) { return frame.placeOf(each).contains(position); });
    return box == m_boxes.end() || !frame.area.contains(position) ? FlameTree::none : box->node;
}

void FlameView::paintBoxes(QPainter& painter, const Frame& frame) const
{
    const Theme& palette = colors();
    double hottest = 0;
    for (const FlameTree::Box& box : m_boxes)
        hottest = std::max(hottest, m_tree.ownValue(box.node));
    painter.setFont(textFont(11));
    for (const FlameTree::Box& box : m_boxes) {
        QRectF place = frame.placeOf(box);
        if (place.top() < 0)
            continue;
        if (place.bottom() > frame.area.bottom() + 0.5)
            break;
        place.adjust(0, 0, place.width() > 3 ? -1 : 0, place.height() > 5 ? -1 : 0);
        place.setSize(place.size().expandedTo({0.6, 0.6}));
        const double heat = hottest > 0 ? std::sqrt(m_tree.ownValue(box.node) / hottest) : 0;
        const bool found = box.node < std::ssize(m_matches) && m_matches[box.node];
        painter.fillRect(place, found ? palette.tint(palette.accent, 0.5) : boxColor(box.node, heat));
        if (box.node == m_marked) {
            painter.setPen(QPen(palette.text, 1.5));
            painter.drawRect(place.adjusted(0.75, 0.75, -0.75, -0.75));
        }
        if (place.width() < 30 || place.height() < 12)
            continue;
        const QRectF words = place.adjusted(5, 0, -3, 0);
        const QString name = m_tree.isRow(box.node) ? label(box.node) : "All";
        const QString text = name + (name.isEmpty() ? "" : "  ·  ") + amount(m_tree.value(box.node));
        painter.setPen(palette.text);
        painter.drawText(words, Qt::AlignVCenter | Qt::TextSingleLine,
                         painter.fontMetrics().elidedText(text, Qt::ElideRight, qRound(words.width())));
    }
    painter.setPen(palette.muted);
    painter.drawText(QRectF(frame.area.bottomLeft(), QSizeF(frame.area.width(), flameFooterHeight)),
                     Qt::AlignBottom, footer());
}

void FlameView::search(const QString& query)
{
    m_query = query;
    m_matches.clear();
    for (int node = 0; !m_query.isEmpty() && m_tree.isRow(node); ++node)
        m_matches.push_back(label(node).contains(m_query, Qt::CaseInsensitive));
    update();
}

void FlameView::zoomTo(int node)
{
    if (std::exchange(m_top, node) != node)
        m_scrollBar->setValue(0);
    m_boxes = m_tree.layOut(node, narrowestBox);
    fitScrollBar();
    emit zoomChanged(node != m_tree.root());
}

void FlameView::pick(int node)
{
    markRow(node);
    emit rowPicked(m_marked);
}

void FlameView::fitScrollBar()
{
    const int rows = std::max(1, (height() - flameFooterHeight) / flameRowHeight);
    m_scrollBar->setRange(0, m_labelsAll ? std::max(0, depth() - rows) : 0);
    m_scrollBar->setPageStep(rows);
    m_scrollBar->setVisible(m_scrollBar->maximum() > 0);
    m_scrollBar->setGeometry(width() - flameScrollBarWidth + 2, 0, flameScrollBarWidth - 2,
                             height() - flameFooterHeight);
    update();
}

} // namespace tensorbench::ui
