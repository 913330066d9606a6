// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/charts/plot.h"

#include "ui/support/strings.h"

namespace tensorbench::ui {
namespace {

constexpr int plotFontPixels = 11;
constexpr int legendRowHeight = 17;
constexpr int legendSwatchWidth = 22;

/// Lets a function paint on one of the plot's layers, on the screen and in exports alike.
class Overlay : public QCPLayerable {
public:
    Overlay(QCustomPlot* plot, const QString& layer, std::function<void(QPainter&)> paint)
        : QCPLayerable(plot, layer), m_paint(std::move(paint))
    {
    }

protected:
    void applyDefaultAntialiasingHint(QCPPainter* painter) const override { painter->setAntialiasing(true); }
    void draw(QCPPainter* painter) override { m_paint(*painter); }

private:
    std::function<void(QPainter&)> m_paint;
};

/// From the whole picture's size, as the axis's own is not known until its labels are.
int roughLength(const QCPAxis& axis)
{
    const QRect viewport = axis.parentPlot()->viewport();
    if (axis.orientation() == Qt::Vertical)
        return std::max(60, viewport.height() - 56);
    // Horizontal bars have their names on the left, on a reversed axis.
    const int names = axis.parentPlot()->yAxis->rangeReversed() ? viewport.width() / 4 : 0;
    return std::max(60, viewport.width() - 80 - names);
}

/// Breaks a title that is longer than its axis at the space nearest its middle.
void wrapTitle(QCPAxis& axis, int room)
{
    QString title = axis.label().replace('\n', ' ');
    const qsizetype middle = title.size() / 2;
    const qsizetype before = title.lastIndexOf(' ', middle);
    const qsizetype after = title.indexOf(' ', middle);
    const qsizetype space = after < 0 || (before >= 0 && middle - before < after - middle) ? before : after;
    if (space >= 0 && QFontMetrics(axis.labelFont()).horizontalAdvance(title) > room)
        title[space] = '\n';
    axis.setLabel(title);
}

class QuantityTicker : public QCPAxisTicker {
public:
    QuantityTicker(const QCPAxis& axis, Scale scale) : m_axis(axis), m_scale(std::move(scale)) {}

    void generate(const QCPRange& range, const QLocale&, QChar, int, QVector<double>& ticks,
                  QVector<double>* subTicks, QVector<QString>* labels) override
    {
        const int spacing = m_axis.orientation() == Qt::Horizontal ? 80 : 42;
        const auto values =
            roundTicks(m_scale, range.lower, range.upper, std::clamp(roughLength(m_axis) / spacing, 2, 12));
        ticks = QVector<double>(values.begin(), values.end());
        if (subTicks)
            subTicks->clear();
        if (!labels)
            return;
        labels->clear();
        for (const std::string& label : tickLabels(m_scale, values))
            labels->append(toQt(label));
    }

private:
    const QCPAxis& m_axis;
    Scale m_scale;
};

/// Names as many categories as there is room for.
class CategoryTicker : public QCPAxisTicker {
public:
    CategoryTicker(QCPAxis& axis, const std::vector<std::string>& names) : m_axis(axis)
    {
        for (const std::string& name : names)
            m_names << toQt(name);
    }

    void generate(const QCPRange& range, const QLocale&, QChar, int, QVector<double>& ticks,
                  QVector<double>* subTicks, QVector<QString>* labels) override
    {
        const auto count = static_cast<double>(m_names.size());
        const auto first = static_cast<int>(std::clamp(std::ceil(range.lower), 0.0, count));
        const auto last = static_cast<int>(std::clamp(std::floor(range.upper), -1.0, count - 1));
        const QFontMetrics metrics(m_axis.tickLabelFont());
        const double slot = roughLength(m_axis) / range.size();
        double needed = metrics.height() - 1;
        int longest = m_axis.parentPlot()->viewport().width() * 2 / 5;
        if (m_axis.orientation() == Qt::Horizontal) {
            int widest = 0;
            for (int index = first; index <= last; index += 1 + (last - first) / 50)
                widest = std::max(widest, metrics.horizontalAdvance(m_names[index]));
            const bool slants = widest > 36 && widest + 8 > slot;
            m_axis.setTickLabelRotation(slants ? -40 : 0);
            needed = slants ? 1.5 * metrics.height() : widest + 8;
            longest = slants ? 96 : widest + 8;
        }
        const auto stride = static_cast<int>(std::clamp(std::ceil(needed / slot), 1.0, count + 1));
        ticks.clear();
        if (subTicks)
            subTicks->clear();
        QVector<QString> texts;
        for (int index = (first + stride - 1) / stride * stride; index <= last; index += stride) {
            ticks.append(index);
            texts.append(metrics.elidedText(m_names[index], Qt::ElideMiddle, longest));
        }
        if (labels)
            *labels = texts;
    }

private:
    QCPAxis& m_axis;
    QStringList m_names;
};

} // namespace

Plot::Plot()
{
    setFocusPolicy(Qt::NoFocus);
    setAttribute(Qt::WA_TransparentForMouseEvents);
    setPlottingHint(QCP::phFastPolylines);
    setNotAntialiasedElement(QCP::aeGrid);
    for (QCPAxis* axis : {xAxis, yAxis}) {
        axis->setTickLabelFont(textFont(plotFontPixels));
        axis->setLabelFont(textFont(plotFontPixels, QFont::Medium));
        axis->setSubTicks(false);
        axis->setTickLength(0, 0);
        axis->setTickLabelPadding(6);
        axis->setLabelPadding(6);
        axis->setPadding(2);
        axis->setNumberFormat("g");
        axis->grid()->setZeroLinePen(Qt::NoPen);
    }
    addPainter("legend", [this](QPainter& painter) {
        painter.setFont(textFont(plotFontPixels));
        drawGuides(painter);
        drawLegend(painter);
        painter.setPen(m_colors->muted);
        painter.drawText(axisRect()->rect(), Qt::AlignCenter, m_emptyText);
    });
    addPainter("overlay", [this](QPainter& painter) { drawMarks(painter); });
    setColors(theme());
}

void Plot::addPainter(const QString& layer, std::function<void(QPainter&)> paint)
{
    new Overlay(this, layer, std::move(paint));
}

void Plot::setColors(const Theme& colors)
{
    m_colors = &colors;
    setBackground(colors.surface);
    for (QCPAxis* axis : {xAxis, yAxis}) {
        axis->setBasePen(axis == xAxis ? QPen(colors.border) : QPen(Qt::NoPen));
        axis->setTickPen(Qt::NoPen);
        axis->setTickLabelColor(colors.muted);
        axis->setLabelColor(colors.muted);
        axis->grid()->setPen(QPen(colors.grid));
    }
}

void Plot::setScale(QCPAxis* axis, const Scale& scale)
{
    axis->setScaleType(scale.logarithmic ? QCPAxis::stLogarithmic : QCPAxis::stLinear);
    axis->setTicker(QSharedPointer<QuantityTicker>::create(*axis, scale));
    axis->setTickLabelRotation(0);
    axis->setRangeReversed(false);
    axis->grid()->setVisible(true);
}

void Plot::setCategories(QCPAxis* axis, const std::vector<std::string>& names)
{
    axis->setScaleType(QCPAxis::stLinear);
    axis->setTicker(QSharedPointer<CategoryTicker>::create(*axis, names));
    axis->setRangeReversed(axis == yAxis);
    axis->grid()->setVisible(false);
}

void Plot::setMarks(std::vector<QPointF> marks)
{
    if (std::exchange(m_marks, std::move(marks)) != m_marks)
        layer("overlay")->replot();
}

void Plot::setRubberBand(const QRect& band)
{
    m_rubberBand = band;
    layer("overlay")->replot();
}

QCPAbstractPlottable* Plot::legendEntryAt(const QPoint& position) const
{
    for (std::size_t index = 0; index < std::min(m_legend.size(), m_legendPlaces.size()); ++index) {
        if (m_legendPlaces[index].contains(position))
            return m_legend[index].plottable;
    }
    return nullptr;
}

void Plot::updateLayout()
{
    placeLegend();
    for (QCPAxis* axis : {xAxis, yAxis})
        wrapTitle(*axis, roughLength(*axis) - (axis == yAxis ? axisRect()->minimumMargins().top() - 10 : 0));
    QCustomPlot::updateLayout();
}

void Plot::paintEvent(QPaintEvent* event)
{
    // QCustomPlot 2.1.0 does not notice a move to a screen of another density.
    if (!qFuzzyCompare(bufferDevicePixelRatio(), devicePixelRatioF())) {
        setBufferDevicePixelRatio(devicePixelRatioF());
        replot(rpQueuedRefresh);
    }
    QCustomPlot::paintEvent(event);
}

void Plot::placeLegend()
{
    const QFontMetrics metrics(textFont(plotFontPixels));
    const int width = viewport().width();
    const int mostHeight = std::max(2 * legendRowHeight, viewport().height() / 4);
    int bottom = 0;
    // A long legend names every second series, or every third, until it fits.
    for (std::size_t stride = 1; stride == 1 || (bottom > mostHeight && stride <= m_legend.size());
         ++stride) {
        m_legendPlaces.assign(m_legend.size(), {});
        QPoint next(2, 0);
        for (std::size_t index = 0; index < m_legend.size(); index += stride) {
            const int needed =
                std::min(width, legendSwatchWidth + metrics.horizontalAdvance(m_legend[index].name) + 12);
            if (next.x() > 2 && next.x() + needed > width)
                next = {2, next.y() + legendRowHeight};
            m_legendPlaces[index] = {next, QSize(needed, legendRowHeight)};
            next.rx() += needed;
            bottom = next.y() + legendRowHeight;
        }
    }
    axisRect()->setMinimumMargins({0, bottom + 10, 20, 0});
}

void Plot::drawLegend(QPainter& painter) const
{
    for (std::size_t index = 0; index < m_legend.size(); ++index) {
        const LegendEntry& entry = m_legend[index];
        const QRectF place = m_legendPlaces[index];
        if (place.isEmpty())
            continue;
        painter.setOpacity(entry.plottable->visible() ? 1 : 0.35);
        const QPointF middle(place.left() + 9, place.center().y());
        painter.setPen(QPen(entry.color, entry.isLine ? 2 : 1.3,
                            entry.dashed && entry.isLine ? Qt::DotLine : Qt::SolidLine));
        painter.setBrush(entry.dashed ? m_colors->surface : entry.color);
        if (entry.isLine)
            painter.drawLine(middle - QPointF(7, 0), middle + QPointF(7, 0));
        else
            painter.drawEllipse(middle, 3.8, 3.8);
        const QRectF words = place.adjusted(legendSwatchWidth, 0, 0, 0);
        painter.setPen(m_colors->text);
        painter.drawText(
            words, Qt::AlignVCenter,
            painter.fontMetrics().elidedText(entry.name, Qt::ElideMiddle, qRound(words.width())));
    }
    painter.setOpacity(1);
}

void Plot::drawGuides(QPainter& painter) const
{
    const QRectF area = axisRect()->rect();
    std::vector<QRectF> taken;
    for (const Guide& guide : m_guides) {
        if (!guide.axis->range().contains(guide.value))
            continue;
        const double pixel = guide.axis->coordToPixel(guide.value);
        const bool level = guide.axis == yAxis;
        painter.setPen(QPen(m_colors->muted, 1.2, Qt::DashLine));
        painter.drawLine(level ? QLineF(area.left(), pixel, area.right(), pixel)
                               : QLineF(pixel, area.top(), pixel, area.bottom()));
        if (guide.label.isEmpty())
            continue;
        QRectF words(0, 0, painter.fontMetrics().horizontalAdvance(guide.label) + 8, 15);
        words.moveTopLeft(level ? QPointF(area.left() + 2, pixel - 17) : QPointF(pixel + 2, area.top()));
        if (words.top() < area.top() - 9)
            words.moveTop(pixel + 2);
        if (!level && words.right() > viewport().right())
            words.moveRight(pixel - 2);
        for (const QRectF& other : taken) {
            if (other.intersects(words))
                words.moveTopLeft(level ? QPointF(other.right(), words.top())
                                        : QPointF(words.left(), other.bottom()));
        }
        taken.push_back(words);
        QColor backdrop = m_colors->surface;
        backdrop.setAlpha(215);
        painter.fillRect(words, backdrop);
        painter.setPen(m_colors->text);
        painter.drawText(words, Qt::AlignCenter, guide.label);
    }
}

void Plot::drawMarks(QPainter& painter) const
{
    painter.setClipRect(axisRect()->rect().adjusted(-7, -7, 7, 7));
    painter.setPen(QPen(m_colors->text, 1.6));
    painter.setBrush(Qt::NoBrush);
    for (const QPointF& mark : m_marks)
        painter.drawEllipse(QPointF(xAxis->coordToPixel(mark.x()), yAxis->coordToPixel(mark.y())), 5.5, 5.5);
    if (m_rubberBand.isEmpty())
        return;
    QColor wash = m_colors->accent;
    wash.setAlpha(40);
    painter.setPen(m_colors->accent);
    painter.setBrush(wash);
    painter.drawRect(m_rubberBand);
}

} // namespace tensorbench::ui
