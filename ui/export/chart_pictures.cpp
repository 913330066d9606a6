// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/export/chart_pictures.h"

#include "ui/export/pdf_file.h"
#include "ui/support/strings.h"

namespace tensorbench::ui {
namespace {

constexpr int pictureMargin = 14;

QFont pictureTitleFont()
{
    return textFont(12, QFont::DemiBold);
}

QRect pictureArea(ChartView& view)
{
    const int width = std::max(view.width(), 640);
    const int height =
        std::max(view.printHeight(width), view.hasHeightForWidth() ? 0 : std::max(view.height(), 340));
    return {pictureMargin, pictureMargin, width, chartTitleHeight + height};
}

QSize pictureSize(const QRect& area)
{
    return area.size() + QSize(2 * pictureMargin, 2 * pictureMargin);
}

} // namespace

bool chartTitleFits(const ChartView& view, int width)
{
    return QFontMetrics(pictureTitleFont()).horizontalAdvance(toQt(view.chart().title)) < width;
}

void printChart(Canvas& canvas, ChartView& view, const QRect& place)
{
    QPainter& painter = canvas.painter();
    painter.save();
    painter.setFont(pictureTitleFont());
    painter.setPen(lightTheme().text);
    painter.drawText(
        place, Qt::AlignTop,
        painter.fontMetrics().elidedText(toQt(view.chart().title), Qt::ElideRight, place.width()));
    painter.translate(place.left(), place.top() + chartTitleHeight);
    view.print(canvas, place.size() - QSize(0, chartTitleHeight));
    painter.restore();
}

QImage chartImage(ChartView& view)
{
    constexpr int density = 2;
    const QRect area = pictureArea(view);
    QImage image(pictureSize(area) * density, QImage::Format_RGB32);
    image.fill(lightTheme().surface);
    Canvas canvas(image);
    canvas.painter().scale(density, density);
    printChart(canvas, view, area);
    return image;
}

std::string chartPdf(ChartView& view)
{
    const QRect area = pictureArea(view);
    PdfFile file(toQt(view.chart().title), pictureSize(area));
    printChart(file.canvas(), view, area);
    return file.finish();
}

std::string pngBytes(const QImage& image)
{
    QBuffer buffer;
    if (!image.save(&buffer, "PNG"))
        throw std::runtime_error("The picture could not be encoded as PNG.");
    return buffer.data().toStdString();
}

} // namespace tensorbench::ui
