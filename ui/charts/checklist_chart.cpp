// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/report/cells.h"
#include "ui/charts/boxed_chart.h"
#include "ui/charts/chart_options.h"
#include "ui/support/icons.h"
#include "ui/support/strings.h"

namespace tensorbench::ui {
namespace {

constexpr std::size_t mostChecks = 200;
constexpr double checkPadding = 6;

struct CheckPlaces {
    QRectF name;
    QRectF text;
};

CheckPlaces checkPlaces(const QRectF& box)
{
    const double nameEnd = std::min(190.0, box.width() * 0.4);
    return {
        {box.left() + 32, box.top() + checkPadding, nameEnd - 38, box.height()},
        {box.left() + nameEnd, box.top() + checkPadding, box.width() - nameEnd - checkPadding, box.height()}};
}

/// Checks with their results, and the text that goes with each.
class ChecklistChart : public BoxedChart {
protected:
    std::vector<QRectF> placeRows(int width) const override
    {
        const CheckPlaces places = checkPlaces(QRectF(0, 0, width, 1e4));
        const QFontMetricsF nameMetrics(textFont(12, QFont::DemiBold));
        const QFontMetricsF textMetrics(textFont(12));
        std::vector<QRectF> boxes;
        for (std::size_t row = 0; row < std::min(table().get().rows.size(), mostChecks); ++row) {
            const double height =
                std::max(nameMetrics.boundingRect(places.name, Qt::TextWordWrap, nameOf(row)).height(),
                         textMetrics.boundingRect(places.text, Qt::TextWordWrap, textOf(row)).height());
            boxes.emplace_back(0, boxes.empty() ? 0 : boxes.back().bottom(), width,
                               std::ceil(height) + 2 * checkPadding + 1);
        }
        return boxes;
    }

    void paintRow(QPainter& painter, std::size_t row, const QRectF& box) const override
    {
        const std::string result = resultOf(row);
        const bool failed = result == "fail";
        const bool skipped = !failed && result != "pass";
        const QColor verdict = failed ? colors().bad : colors().good;
        if (failed)
            painter.fillRect(box, colors().tint(verdict, 0.1));
        painter.fillRect(QRectF(box.left(), box.bottom() - 1, box.width(), 1), colors().grid);
        paintIcon(painter, skipped ? "skipped" : result,
                  QRectF(box.left() + 6, box.top() + checkPadding - 1, 17, 17),
                  skipped ? colors().muted : verdict);

        const CheckPlaces places = checkPlaces(box);
        painter.setFont(textFont(12, QFont::DemiBold));
        painter.setPen(skipped ? colors().muted : colors().text);
        painter.drawText(places.name, Qt::TextWordWrap, nameOf(row));
        painter.setFont(textFont(12));
        painter.setPen(failed ? colors().text : colors().muted);
        painter.drawText(places.text, Qt::TextWordWrap, textOf(row));
    }

    QString caption() const override
    {
        const std::size_t total = table().get().rows.size();
        std::size_t passed = 0;
        std::size_t failed = 0;
        for (std::size_t row = 0; row < total; ++row) {
            const std::string result = resultOf(row);
            passed += result == "pass" ? 1 : 0;
            failed += result == "fail" ? 1 : 0;
        }
        return QString("%1 passed, %2 failed, %3 skipped")
                   .arg(passed)
                   .arg(failed)
                   .arg(total - passed - failed) +
               (total > mostChecks ? QString(". The first %1 are shown.").arg(mostChecks) : "");
    }

    QString hoverText(std::size_t row) const override
    {
        return describeCells(row, columnsNamed(table().get(), chart().y));
    }

private:
    std::string resultOf(std::size_t row) const
    {
        return chart().y.empty() ? "" : exactCell(cellIn(row, chart().y.front()));
    }

    QString nameOf(std::size_t row) const { return toQt(columnTitle({exactCell(cellIn(row, chart().x))})); }

    QString textOf(std::size_t row) const
    {
        // What follows the first text is advice, which only a failed check needs.
        const std::size_t end =
            std::min<std::size_t>(chart().y.size(), resultOf(row) == "fail" ? SIZE_MAX : 2);
        QStringList lines;
        for (std::size_t index = 1; index < end; ++index)
            lines << toQt(exactCell(cellIn(row, chart().y[index])));
        lines.removeAll(QString(""));
        return lines.join('\n');
    }
};

} // namespace

std::unique_ptr<ChartView> makeChecklistChart()
{
    return std::make_unique<ChecklistChart>();
}

} // namespace tensorbench::ui
