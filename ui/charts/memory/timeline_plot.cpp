// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/charts/memory/timeline_plot.h"

#include "ui/charts/memory/block_wording.h"
#include "ui/charts/memory/stack_painter.h"
#include "ui/charts/plot.h"
#include "ui/support/strings.h"

#include <QToolTip>

namespace tensorbench::ui {
namespace {

/// Moves a range into the whole, and keeps its size as far as it can.
QCPRange rangeWithin(const QCPRange& wanted, double lowest, double highest, double leastSize)
{
    const double size = std::min(std::max(wanted.size(), leastSize), highest - lowest);
    const double lower = std::max(lowest, std::min(wanted.center() - size / 2, highest - size));
    return {lower, lower + size};
}

QRectF wholeTimeline(const BlockIndex& index)
{
    const ByteCount reserved = index.reservedIn(index.first, index.last + 1).value_or(0);
    const auto used = static_cast<double>(std::max({index.peakBytes, reserved, ByteCount{16}}));
    double top = used;
    for (const BlockIndex::Guide& guide : index.guides) {
        // A limit far above would flatten the blocks.
        if (!guide.isMoment && guide.value <= 3 * used)
            top = std::max(top, guide.value);
    }
    return {static_cast<double>(index.first), 0, static_cast<double>(index.last + 1 - index.first),
            1.05 * top};
}

} // namespace

TimelinePlot::TimelinePlot()
{
    setMinimumSize(200, 150);
    setAccessibleName("Timeline");
    setAccessibleDescription(TimelinePlot::usage());
    plot().setScale(plot().xAxis, {.onlyIntegers = true});
    plot().setScale(plot().yAxis, {.unit = "B", .onlyIntegers = true});
    plot().xAxis->grid()->setVisible(false);
    plot().addPainter("main", [this](QPainter& painter) { paintTimeline(painter); });
    plot().addPainter("overlay", [this](QPainter& painter) { paintMarks(painter); });
}

QString TimelinePlot::usage() const
{
    return "Click a moment to see what is alive. Drag or Ctrl+wheel to zoom, Shift+drag to pan, double-click "
           "to reset. "
           "Keys: ← → P + − Enter Esc.";
}

void TimelinePlot::showIndex(std::shared_ptr<const BlockIndex> index, const QString& whyEmpty)
{
    // Each series has an empty graph, which the legend hides and shows. Two more are for "Found" and
    // "Reserved".
    if (!std::ranges::equal(index->series, m_index->series, {}, &BlockIndex::Series::name,
                            &BlockIndex::Series::name))
        plot().clearGraphs();
    m_index = std::move(index);
    while (plot().graphCount() < std::ssize(m_index->series) + 2)
        plot().addGraph();
    m_window.reset();
    m_stack = {};
    m_isFound.clear();
    m_marked = m_hovered = {};
    m_wholeRanges = wholeTimeline(*m_index);

    std::vector<Plot::Guide> guides;
    guides.reserve(m_index->guides.size());
    for (const auto& [label, isMoment, value] : m_index->guides)
        guides.push_back({toQt(label), isMoment ? plot().xAxis : plot().yAxis, value + (isMoment ? 0.5 : 0)});
    plot().setGuides(std::move(guides));
    plot().setEmptyText(m_index->blocks.empty() ? whyEmpty : QString());
    plot().xAxis->setTickLabelPadding(6 + static_cast<int>(m_index->bands.size()) * StackPainter::bandHeight);
    for (QCPAxis* axis : {plot().xAxis, plot().yAxis})
        axis->setTickLabels(!m_index->blocks.empty());
    if (isZoomed())
        showRanges(rangesOnView().topLeft(), rangesOnView().bottomRight());
    else
        fitAxes();
    restyle();
}

void TimelinePlot::restyle()
{
    const Theme& palette = colors();
    std::vector<Plot::LegendEntry> legend;
    const auto count = static_cast<int>(m_index->series.size());
    legend.reserve(count + 2);
    for (int series = 0; series < count; ++series) {
        legend.push_back({.name = toQt(m_index->series[series].name),
                          .color = colorOfSeries(*m_index, series, palette),
                          .plottable = plot().graph(series)});
    }
    if (!m_index->reservations.empty())
        legend.push_back(
            {.name = "Reserved", .color = palette.muted, .isLine = true, .plottable = plot().graph()});
    if (!m_isFound.empty())
        legend.push_back({.name = "Found", .color = palette.accent, .plottable = plot().graph(count)});
    plot().setLegend(std::move(legend));
    plot().setColors(palette);
    plot().replot(QCustomPlot::rpQueuedReplot);
}

void TimelinePlot::setMoment(Moment moment)
{
    m_moment = moment;
    const QCPRange range = plot().xAxis->range();
    if (const double place = static_cast<double>(moment) + 0.5; isZoomed() && !range.contains(place))
        showEvents(place - range.size() / 2, place + range.size() / 2);
    else
        redrawMarks();
}

void TimelinePlot::markBlock(int block)
{
    outline(m_marked, block);
}

void TimelinePlot::showFound(std::vector<bool> isFound)
{
    m_isFound = std::move(isFound);
    restyle();
}

void TimelinePlot::outline(BlockShape& shape, int block)
{
    if (shape.block == block)
        return;
    shape = m_window ? shapeOfBlock(*m_index, m_stack, m_window->hidden, block) : BlockShape{block};
    redrawMarks();
}

void TimelinePlot::redrawMarks()
{
    // A layer can be redrawn on its own only after the whole plot has been drawn.
    if (m_window && isVisible())
        plot().layer("overlay")->replot();
    else
        plot().replot(QCustomPlot::rpQueuedReplot);
}

void TimelinePlot::zoomToMarkedBlock()
{
    if (m_marked.block == BlockIndex::none)
        return;
    const BlockIndex::Block& block = m_index->blocks[m_marked.block];
    plot().graph(block.series)->setVisible(true);
    const auto start = static_cast<double>(block.start);
    const auto end = static_cast<double>(std::min(block.end, m_index->last + 1));
    const double margin = std::max(4.0, (end - start) / 4);
    showEvents(start - margin, end + margin);
    restack();
    if (m_marked.pieces.empty())
        return;
    const double reach = 10 * static_cast<double>(block.bytes);
    const double height = markedHeight().value_or(static_cast<double>(m_marked.pieces.front().base));
    showRanges({start - margin, height - reach}, {end + margin, height + reach});
}

std::optional<double> TimelinePlot::markedHeight() const
{
    const auto piece = std::ranges::upper_bound(m_marked.pieces, m_moment, {}, &BlockShape::Piece::end);
    if (piece == m_marked.pieces.end() || piece->start > m_moment)
        return std::nullopt;
    return static_cast<double>(piece->base) + static_cast<double>(m_index->blocks[m_marked.block].bytes) / 2;
}

QPoint TimelinePlot::positionOf(Moment moment, double bytes) const
{
    return {qFloor(plot().xAxis->coordToPixel(static_cast<double>(moment) + 0.5)),
            qRound(plot().yAxis->coordToPixel(bytes))};
}

void TimelinePlot::draw(Canvas& canvas, const QSize& size)
{
    m_isOnPaper = true;
    plot().toPainter(&canvas.plotPainter(), size.width(), size.height());
    m_isOnPaper = false;
}

int TimelinePlot::pageHeight(int) const
{
    return 210 + static_cast<int>(m_index->bands.size()) * StackPainter::bandHeight;
}

QRectF TimelinePlot::rangesOnView() const
{
    const QCPRange events = plot().xAxis->range();
    const QCPRange bytes = plot().yAxis->range();
    return {events.lower, bytes.lower, events.size(), bytes.size()};
}

void TimelinePlot::fitAxes()
{
    plot().xAxis->setRange(m_wholeRanges.left(), m_wholeRanges.right());
    plot().yAxis->setRange(m_wholeRanges.top(), m_wholeRanges.bottom());
}

void TimelinePlot::showRanges(const QPointF& corner, const QPointF& opposite)
{
    const QRectF& whole = m_wholeRanges;
    const QCPRange events = rangeWithin({corner.x(), opposite.x()}, whole.left(), whole.right(), 8);
    const QCPRange bytes = rangeWithin({corner.y(), opposite.y()}, whole.top(), whole.bottom(),
                                       std::max(16.0, 1e-12 * whole.height()));
    if (events.size() >= whole.width() && bytes.size() >= 0.99 * whole.height())
        resetZoom();
    else
        ZoomingChart::showRanges({events.lower, bytes.lower}, {events.upper, bytes.upper});
}

void TimelinePlot::showEvents(double start, double end)
{
    showRanges({start, plot().yAxis->range().lower}, {end, plot().yAxis->range().upper});
}

void TimelinePlot::zoomBy(double factor, const QPointF& centre)
{
    // Time needs far more magnification than size, so sizes are magnified only once single events show.
    const QRectF view = rangesOnView();
    const double sizeFactor = factor < 1 || view.width() <= plot().axisRect()->width() ? factor : 1;
    const QPointF pivot(plot().xAxis->pixelToCoord(centre.x()), plot().yAxis->pixelToCoord(centre.y()));
    const auto moved = [&](const QPointF& corner) {
        return pivot + QPointF((corner - pivot).x() / factor, (corner - pivot).y() / sizeFactor);
    };
    showRanges(moved(view.topLeft()), moved(view.bottomRight()));
}

/// Keeps the chosen moment in place, and its marked block or else the top of its stack.
void TimelinePlot::zoomAtMoment(double factor)
{
    restack();
    const QRectF area = plot().axisRect()->rect();
    const BlockStack::Column* column = m_stack.columnAt(m_moment);
    if (!column)
        return zoomBy(factor, area.center());
    const double height =
        plot().yAxis->coordToPixel(markedHeight().value_or(static_cast<double>(column->tops.back())));
    zoomBy(factor, {plot().xAxis->coordToPixel(static_cast<double>(m_moment) + 0.5),
                    height >= area.top() && height <= area.bottom() ? height : area.center().y()});
}

void TimelinePlot::restack()
{
    // Less detail on paper keeps the file small.
    const double leastPixels = m_isOnPaper ? 6 : 3;
    const QRectF view = rangesOnView();
    const QSize pixels = plot().axisRect()->size().expandedTo({50, 50});
    const double eventsInPixel = view.width() / pixels.width();
    StackWindow window{.start = std::max(m_index->first, static_cast<Moment>(std::floor(view.left()))),
                       .end = std::min(m_index->last + 1, static_cast<Moment>(std::ceil(view.right()))),
                       .step = static_cast<Moment>(std::ceil(eventsInPixel)),
                       .bottom = view.top(),
                       .top = view.bottom(),
                       .leastBytes = leastPixels * view.height() / pixels.height(),
                       .leastEvents = 2 * leastPixels * eventsInPixel};
    for (int series = 0; series < std::ssize(m_index->series); ++series)
        window.hidden[series] = !plot().graph(series)->visible();
    if (std::exchange(m_window, window) == window)
        return;
    m_stack = stackBlocks(*m_index, window);
    m_marked = shapeOfBlock(*m_index, m_stack, window.hidden, m_marked.block);
    m_hovered = {};
}

StackPainter TimelinePlot::painterOn(QPainter& painter) const
{
    // The axis's lowest pixel is the rectangle's last row.
    const QRectF area = QRectF(plot().axisRect()->rect()).translated(0, -1);
    // QCustomPlot shifts what is antialiased on the screen by half a pixel.
    static_cast<QCPPainter&>(painter).setAntialiasing(false);
    painter.setClipRect(area.adjusted(0, 0, 0, 1));
    return {painter, *m_index, colors(), area, rangesOnView()};
}

void TimelinePlot::paintTimeline(QPainter& painter)
{
    if (m_index->blocks.empty())
        return;
    restack();
    const StackPainter timeline = painterOn(painter);
    if (plot().graph()->visible())
        timeline.paintReserved(m_stack);
    timeline.paintStack(m_stack);
    if (!m_isFound.empty() && plot().graph(plot().graphCount() - 2)->visible())
        timeline.paintFound(m_stack, mostOfBlocks(*m_index, m_stack, m_window->hidden, m_isFound));
    painter.setClipping(false);
    timeline.paintBands();
}

void TimelinePlot::paintMarks(QPainter& painter) const
{
    if (m_index->blocks.empty())
        return;
    const StackPainter timeline = painterOn(painter);
    timeline.paintOutline(m_hovered, false);
    timeline.paintOutline(m_marked, true);
    painter.setClipping(false);
    if (const BlockStack::Column* column = m_stack.columnAt(m_moment))
        timeline.paintMoment(m_moment, column->tops.back());
}

TimelinePlot::Spot TimelinePlot::spotAt(const QPoint& position)
{
    const QRect area = plot().axisRect()->rect();
    if (m_index->blocks.empty() || position.x() < area.left() || position.x() > area.right() ||
        position.y() < area.top())
        return {};
    restack();
    const auto moment = static_cast<Moment>(std::floor(plot().xAxis->pixelToCoord(position.x() + 0.5)));
    if (position.y() > area.bottom()) {
        const auto band = static_cast<std::size_t>(std::max(0, position.y() - area.bottom() - 2) /
                                                   StackPainter::bandHeight);
        return {.span = band < m_index->bands.size() ? m_index->spanAt(band, moment) : nullptr};
    }
    const BlockStack::Column* column = m_stack.columnAt(moment);
    if (!column)
        return {};
    const int block =
        blockAtHeight(*m_index, column->fullest, plot().yAxis->pixelToCoord(position.y()), m_window->hidden);
    // A block that is too thin to see would be picked by chance.
    const bool isSeen = block != BlockIndex::none &&
                        3 * static_cast<double>(m_index->blocks[block].bytes) >= m_window->leastBytes;
    return {.column = column, .block = isSeen ? block : BlockIndex::none};
}

QString TimelinePlot::describeSpot(const Spot& spot) const
{
    if (spot.span) {
        return QString("%1\nEvents %2 to %3. Click to zoom in.")
            .arg(toQt(spot.span->label), QString::number(spot.span->start),
                 QString::number(spot.span->end - 1));
    }
    if (!spot.column)
        return {};
    if (spot.block != BlockIndex::none)
        return describeBlock(*m_index, spot.block);
    const Moment moment = spot.column->fullest;
    const std::vector<ByteCount>& tops = spot.column->tops;
    QStringList lines{m_window->hidden.none() ? describeMoment(*m_index, moment, tops.back())
                                              : QString("Event %1").arg(moment)};
    for (std::size_t series = tops.size(); tops.size() > 1 && series-- > 0;) {
        if (const ByteCount bytes = tops[series] - (series > 0 ? tops[series - 1] : 0); bytes > 0)
            lines << toQt(m_index->series[series].name) + ": " + bytesText(bytes);
    }
    return lines.join('\n');
}

void TimelinePlot::hover(const QPoint& position)
{
    const Spot spot = spotAt(position);
    if (spot.span)
        setCursor(Qt::PointingHandCursor);
    QToolTip::showText(mapToGlobal(position), plainToolTip(describeSpot(spot)), this);
    outline(m_hovered, spot.block);
}

void TimelinePlot::pick(const QPoint& position)
{
    const Spot spot = spotAt(position);
    if (spot.span) {
        showEvents(static_cast<double>(spot.span->start), static_cast<double>(spot.span->end));
        emit momentPicked(fullestMoment(*m_index, spot.span->start, spot.span->end, m_window->hidden));
    } else if (spot.column) {
        emit momentPicked(spot.column->fullest);
        emit blockPicked(spot.block);
    }
}

void TimelinePlot::stepMoment(int direction, bool byEvent)
{
    restack();
    const Moment step = byEvent ? 1 : m_window->step;
    const Moment start = (byEvent ? m_moment : m_window->columnStart(m_moment)) + direction * step;
    const Moment moment = step == 1 ? start : fullestMoment(*m_index, start, start + step, m_window->hidden);
    emit momentPicked(std::clamp(moment, m_index->first, m_index->last));
}

void TimelinePlot::keyPressEvent(QKeyEvent* event)
{
    if (m_index->blocks.empty())
        return event->ignore();
    switch (event->key()) {
    case Qt::Key_Left:
    case Qt::Key_Right:
        if (event->modifiers().testFlag(Qt::ShiftModifier))
            break;
        return stepMoment(event->key() == Qt::Key_Left ? -1 : 1,
                          event->modifiers().testFlag(Qt::ControlModifier));
    case Qt::Key_Home:
        return emit momentPicked(m_index->first);
    case Qt::Key_End:
        return emit momentPicked(m_index->last);
    case Qt::Key_P:
        return emit momentPicked(m_index->peak);
    case Qt::Key_Return:
    case Qt::Key_Enter:
        return zoomToMarkedBlock();
    case Qt::Key_Plus:
    case Qt::Key_Equal:
        return zoomAtMoment(2);
    case Qt::Key_Minus:
        return zoomAtMoment(0.5);
    default:
        break;
    }
    ZoomingChart::keyPressEvent(event);
}

void TimelinePlot::leaveEvent(QEvent*)
{
    outline(m_hovered, BlockIndex::none);
}

} // namespace tensorbench::ui
