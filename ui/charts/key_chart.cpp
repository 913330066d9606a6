// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/report/cells.h"
#include "ui/charts/boxed_chart.h"
#include "ui/support/strings.h"

namespace tensorbench::ui {
namespace {

constexpr std::size_t mostKeyRows = 200;
constexpr double keyPadding = 6;
constexpr double keyIndent = 24;

/// A coloured mark and a few paragraphs for each row. The colours are those of the option `color`.
class KeyChart : public BoxedChart {
protected:
    std::vector<QRectF> placeRows(int width) const override
    {
        std::vector<QRectF> boxes;
        for (std::size_t row = 0; row < std::min(table().get().rows.size(), mostKeyRows); ++row) {
            double height = 2 * keyPadding;
            for (const Paragraph& paragraph : paragraphsOf(row))
                height += paragraph.heightIn(width - keyIndent);
            boxes.emplace_back(0, boxes.empty() ? 0 : boxes.back().bottom(), width, height);
        }
        return boxes;
    }

    void paintRow(QPainter& painter, std::size_t row, const QRectF& box) const override
    {
        painter.setPen(Qt::NoPen);
        painter.setBrush(colors().seriesColor(row, table().get().rows.size()));
        painter.drawRoundedRect(
            QRectF(box.left() + 6, box.top() + keyPadding, 7, box.height() - 2 * keyPadding), 3, 3);
        QRectF room = box.adjusted(keyIndent, keyPadding, 0, 0);
        for (const Paragraph& paragraph : paragraphsOf(row)) {
            painter.setFont(paragraph.font);
            painter.setPen(paragraph.color);
            painter.drawText(room, Qt::TextWordWrap, paragraph.text);
            room.setTop(room.top() + paragraph.heightIn(room.width()));
        }
    }

    QString caption() const override
    {
        return table().get().rows.size() > mostKeyRows ? QString("The first %1 are shown.").arg(mostKeyRows)
                                                       : "";
    }

    QString hoverText(std::size_t) const override { return {}; }

private:
    struct Paragraph {
        QString text;
        QFont font;
        QColor color;

        double heightIn(double width) const
        {
            return std::ceil(QFontMetricsF(font)
                                 .boundingRect({0, 0, width, 1e4}, Qt::TextWordWrap, text)
                                 .height()) +
                   2;
        }
    };

    std::vector<Paragraph> paragraphsOf(std::size_t row) const
    {
        const auto textIn = [&](const std::string& column) {
            return boundedText(toQt(exactCell(cellIn(row, column))), 1200);
        };
        const auto textAt = [&](std::size_t index) {
            return index < chart().y.size() ? textIn(chart().y[index]) : QString();
        };
        std::vector<Paragraph> paragraphs{
            {textIn(chart().x) + "    " + textAt(0), textFont(12, QFont::DemiBold), colors().text},
            {textAt(1), textFont(12), colors().text},
            {textAt(2), textFont(11), colors().muted}};
        std::erase_if(paragraphs, [](const Paragraph& paragraph) { return paragraph.text.isEmpty(); });
        return paragraphs;
    }
};

} // namespace

std::unique_ptr<ChartView> makeKeyChart()
{
    return std::make_unique<KeyChart>();
}

} // namespace tensorbench::ui
