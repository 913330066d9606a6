// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/units.h"
#include "core/report/cells.h"
#include "ui/charts/chart_options.h"
#include "ui/charts/chart_view.h"
#include "ui/charts/flame_tree.h"
#include "ui/support/strings.h"
#include "ui/support/widgets.h"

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

/// A tree's cost as nested boxes, with the root on top.
class FlameChart : public ChartView {
public:
    FlameChart() : m_scrollBar(new QScrollBar(this))
    {
        setMouseTracking(true);
        setFocusPolicy(Qt::StrongFocus);
        setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
        m_scrollBar->setAccessibleName("Depth");
        connect(m_scrollBar, &QScrollBar::valueChanged, this, qOverload<>(&QWidget::update));
    }

    QString usage() const override
    {
        return "Click a box to zoom in, and the top box to go back. Keys: arrows, Enter, Backspace, Esc.";
    }

    std::vector<QWidget*> makeControls() override
    {
        m_measures = new DropDown;
        m_measures->setFixedWidth(190);
        describe(m_measures, "Measure", "What the width of a box stands for.");
        connect(m_measures, &QComboBox::activated, this, [this](int index) {
            m_measure = index;
            rebuild();
        });
        QLineEdit* box = makeSearchBox("Find");
        box->setMaximumWidth(120);
        connect(box, &QLineEdit::textChanged, this, [this](const QString& text) {
            m_query = text;
            search();
        });
        QPushButton* fit = makeIconButton("layers", "Label every level, and scroll", {});
        fit->setCheckable(true);
        connect(fit, &QPushButton::toggled, this, [this](bool on) {
            m_labelsAll = on;
            fitScrollBar();
        });
        return {m_measures, box, fit};
    }

    void markRow(int row) override
    {
        m_marked = m_tree.isLinked(row) ? row : FlameTree::none;
        update();
        if (m_marked == FlameTree::none)
            return;
        const auto findBox = [&] { return std::ranges::find(m_boxes, row, &FlameTree::Box::node); };
        if (findBox() == m_boxes.end())
            resetZoom();
        if (findBox() == m_boxes.end())
            zoomTo(row);
        const int level = findBox()->depth;
        if (level < m_scrollBar->value() || level >= m_scrollBar->value() + m_scrollBar->pageStep())
            m_scrollBar->setValue(level - m_scrollBar->pageStep() / 2);
    }

    void resetZoom() override { zoomTo(m_tree.root()); }

    QSize sizeHint() const override
    {
        return {600, std::clamp(m_fullDepth + 1, 7, 16) * flameRowHeight + flameFooterHeight};
    }

protected:
    bool refresh(Change change) override
    {
        const std::vector<std::size_t> measures = columnsNamed(table().get(), chart().y);
        m_measure = m_measure < measures.size() ? m_measure : 0;
        if (change != Change::RowsAdded) {
            m_top = m_tree.root();
            m_marked = FlameTree::none;
        }
        if (m_measures && change != Change::RowsAdded) {
            m_measures->clear();
            for (const std::size_t column : measures)
                m_measures->addItem(toQt(columnTitle(table().get().columns[column])));
            m_measures->setCurrentIndex(static_cast<int>(m_measure));
            m_measures->setVisible(measures.size() > 1);
        }
        rebuild();
        return true;
    }

    void draw(Canvas& canvas, const QSize& size) override
    {
        paintBoxes(canvas.painter(), overviewFrame(size));
    }

    int pageHeight(int) const override
    {
        return std::clamp(depth() * flameRowHeight, 100, 380) + flameFooterHeight;
    }

    void paintEvent(QPaintEvent*) override
    {
        QPainter painter(this);
        paintBoxes(painter, screenFrame());
    }

    void resizeEvent(QResizeEvent*) override { fitScrollBar(); }

    void mouseMoveEvent(QMouseEvent* event) override
    {
        const int node = nodeAt(event->position());
        setCursor(node == FlameTree::none ? Qt::ArrowCursor : Qt::PointingHandCursor);
        if (!m_tree.isRow(node))
            return QToolTip::hideText();
        const double total = m_tree.value(m_tree.root());
        const auto columns = withDetails(columnsNamed(table().get(), chart().y), chart(), table().get());
        const QString text = QString("%1\n%2 of all, %3 on its own\n%4")
                                 .arg(label(node), percentOf(m_tree.value(node), total),
                                      percentOf(m_tree.ownValue(node), total), describeCells(node, columns));
        QToolTip::showText(event->globalPosition().toPoint(), plainToolTip(text), this);
    }

    void mousePressEvent(QMouseEvent* event) override
    {
        const int node = nodeAt(event->position());
        if (event->button() != Qt::LeftButton || node == FlameTree::none)
            return;
        zoomTo(node == m_top && node != m_tree.root() ? m_tree.parent(node) : node);
        pick(node);
    }

    void wheelEvent(QWheelEvent* event) override
    {
        // Until the graph has been clicked, the wheel scrolls the page.
        const int before = m_scrollBar->value();
        if (hasFocus())
            m_scrollBar->setValue(before - event->angleDelta().y() / 40);
        event->setAccepted(m_scrollBar->value() != before);
    }

    void keyPressEvent(QKeyEvent* event) override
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

private:
    struct Frame {
        QRectF area;
        /// The top of each level, followed by the bottom of the last.
        std::vector<double> tops;

        QRectF placeOf(const FlameTree::Box& box) const
        {
            return {area.left() + box.left * area.width(), tops[box.depth], box.width * area.width(),
                    tops[box.depth + 1] - tops[box.depth]};
        }
    };

    std::optional<std::size_t> measure() const
    {
        const std::vector<std::size_t> measures = columnsNamed(table().get(), chart().y);
        return m_measure < measures.size() ? std::optional(measures[m_measure]) : std::nullopt;
    }

    QString label(int node) const
    {
        return m_tree.isRow(node) ? toQt(exactCell(table().cell(node, table().get().columnIndex(chart().x))))
                                  : "All";
    }

    QString amount(double value) const
    {
        const auto column = measure();
        const std::string unit = column ? table().get().columns[*column].unit : "";
        return toQt(unit.empty() && value >= 1e6 ? formatCount(value) : formatQuantity(value, unit));
    }

    QString footer() const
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
        return "A box is as wide as all that is under it. The stronger its colour, the larger its own share.";
    }

    int depth() const { return m_boxes.empty() ? 0 : m_boxes.back().depth + 1; }

    Frame overviewFrame(const QSize& size) const
    {
        // A contraction tree is hundreds of levels deep. Those with the costliest nodes are tall enough
        // for a label, and the others share what is left.
        Frame frame{QRectF(0, 0, size.width(), std::max(size.height() - flameFooterHeight, flameRowHeight)),
                    {0}};
        const double room = frame.area.height();
        std::vector<double> heights(depth(), std::min(room / std::max(depth(), 1), 1.5 * flameRowHeight));
        if (depth() * (flameRowHeight - 3) > room) {
            std::vector<double> weights(depth());
            for (const FlameTree::Box& box : m_boxes) {
                const bool isKept = box.depth == 0 || box.node == m_marked;
                weights[box.depth] =
                    std::max(weights[box.depth], isKept ? HUGE_VAL : m_tree.ownValue(box.node));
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

    Frame screenFrame() const
    {
        if (!m_labelsAll)
            return overviewFrame(size());
        Frame frame{QRectF(0, 0, width() - flameScrollBarWidth, height() - flameFooterHeight), {}};
        for (int level = 0; level <= depth(); ++level)
            frame.tops.push_back((level - m_scrollBar->value()) * flameRowHeight);
        return frame;
    }

    int nodeAt(const QPointF& position) const
    {
        const Frame frame = screenFrame();
        const auto box = std::ranges::find_if(
            m_boxes, [&](const auto& each) { return frame.placeOf(each).contains(position); });
        return box == m_boxes.end() || !frame.area.contains(position) ? FlameTree::none : box->node;
    }

    void paintBoxes(QPainter& painter, const Frame& frame) const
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
            const QColor warm =
                blend(palette.tint(palette.series[1], 0.3), palette.tint(palette.series[3], 0.75), heat);
            painter.fillRect(place, found ? palette.tint(palette.accent, 0.5) : warm);
            if (box.node == m_marked) {
                painter.setPen(QPen(palette.text, 1.5));
                painter.drawRect(place.adjusted(0.75, 0.75, -0.75, -0.75));
            }
            if (place.width() < 30 || place.height() < 12)
                continue;
            const QRectF words = place.adjusted(5, 0, -3, 0);
            const QString text = label(box.node) + "  ·  " + amount(m_tree.value(box.node));
            painter.setPen(palette.text);
            painter.drawText(words, Qt::AlignVCenter | Qt::TextSingleLine,
                             painter.fontMetrics().elidedText(text, Qt::ElideRight, qRound(words.width())));
        }
        painter.setPen(palette.muted);
        painter.drawText(QRectF(frame.area.bottomLeft(), QSizeF(frame.area.width(), flameFooterHeight)),
                         Qt::AlignBottom, footer());
    }

    void rebuild()
    {
        const Table& rows = table().get();
        const bool zoomed = m_top != m_tree.root();
        m_tree = FlameTree(rows, rows.columnIndex(textOption(chart(), "id")),
                           rows.columnIndex(textOption(chart(), "parent")), measure());
        const std::vector<FlameTree::Box> all = m_tree.layOut(m_tree.root(), narrowestBox);
        m_fullDepth = all.empty() ? 0 : all.back().depth + 1;
        updateGeometry();
        search();
        zoomTo(zoomed && m_tree.isLinked(m_top) ? m_top : m_tree.root());
    }

    void search()
    {
        m_matches.clear();
        for (int node = 0; !m_query.isEmpty() && m_tree.isRow(node); ++node)
            m_matches.push_back(label(node).contains(m_query, Qt::CaseInsensitive));
        update();
    }

    void zoomTo(int node)
    {
        if (std::exchange(m_top, node) != node)
            m_scrollBar->setValue(0);
        m_boxes = m_tree.layOut(node, narrowestBox);
        fitScrollBar();
        emit zoomChanged(node != m_tree.root());
    }

    void pick(int node)
    {
        markRow(node);
        emit rowPicked(m_marked);
    }

    void fitScrollBar()
    {
        const int rows = std::max(1, (height() - flameFooterHeight) / flameRowHeight);
        m_scrollBar->setRange(0, m_labelsAll ? std::max(0, depth() - rows) : 0);
        m_scrollBar->setPageStep(rows);
        m_scrollBar->setVisible(m_scrollBar->maximum() > 0);
        m_scrollBar->setGeometry(width() - flameScrollBarWidth + 2, 0, flameScrollBarWidth - 2,
                                 height() - flameFooterHeight);
        update();
    }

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

} // namespace

std::unique_ptr<ChartView> makeFlameChart()
{
    return std::make_unique<FlameChart>();
}

} // namespace tensorbench::ui
