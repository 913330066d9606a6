// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/report/cells.h"
#include "ui/charts/boxed_chart.h"
#include "ui/charts/chart_options.h"
#include "ui/support/strings.h"

namespace tensorbench::ui {
namespace {

constexpr std::size_t mostTokens = 1024;
constexpr int tokenFontPixels = 13;

/// A text whose pieces are marked right or wrong. Wrong ones are underlined too, for the colour-blind.
class TokensChart : public BoxedChart {
protected:
    std::vector<QRectF> placeRows(int width) const override
    {
        constexpr double lineHeight = 28;
        const QFontMetricsF metrics(codeFont(tokenFontPixels));
        std::vector<QRectF> boxes;
        QPointF next;
        for (std::size_t row = 0; row < std::min(table().get().rows.size(), mostTokens); ++row) {
            const double needed =
                std::min<double>(width, std::ceil(metrics.horizontalAdvance(pieceOf(row))) + 8);
            if (next.x() + needed > width)
                next = {0, next.y() + lineHeight};
            boxes.emplace_back(next, QSizeF(needed, lineHeight - 4));
            next.rx() += needed + 2;
        }
        return boxes;
    }

    void paintRow(QPainter& painter, std::size_t row, const QRectF& box) const override
    {
        const std::optional<bool> right = isRight(row);
        const QColor verdict = right == true ? colors().good : colors().bad;
        painter.setPen(Qt::NoPen);
        painter.setBrush(colors().tint(right ? verdict : colors().muted, 0.18));
        painter.drawRoundedRect(box, 3, 3);
        if (right == false)
            painter.fillRect(QRectF(box.left(), box.bottom() - 2.5, box.width(), 2.5), verdict);
        painter.setFont(codeFont(tokenFontPixels));
        painter.setPen(colors().text);
        painter.drawText(box, Qt::AlignCenter | Qt::TextIncludeTrailingSpaces, pieceOf(row));
    }

    QString caption() const override
    {
        const std::size_t total = table().get().rows.size();
        std::size_t right = 0;
        std::size_t wrong = 0;
        for (std::size_t row = 0; row < total; ++row) {
            if (const auto verdict = isRight(row))
                ++(*verdict ? right : wrong);
        }
        return QString("%1 right, %2 wrong").arg(right).arg(wrong) + (wrong > 0 ? " (underlined)" : "") +
               (total > mostTokens ? QString(". The first %1 are shown.").arg(mostTokens) : "");
    }

    QString hoverText(std::size_t row) const override
    {
        const auto columns = withDetails(columnsNamed(table().get(), chart().y), chart(), table().get());
        return describeCells(row, columns);
    }

private:
    QString pieceOf(std::size_t row) const
    {
        return toQt(exactCell(cellIn(row, chart().x))).replace('\n', "↵").replace('\t', "→");
    }

    /// Nothing for a piece that was not judged.
    std::optional<bool> isRight(std::size_t row) const
    {
        const double verdict = chart().y.empty() ? NAN : cellNumber(cellIn(row, chart().y.front()));
        return std::isnan(verdict) ? std::nullopt : std::optional(verdict != 0);
    }
};

} // namespace

std::unique_ptr<ChartView> makeTokensChart()
{
    return std::make_unique<TokensChart>();
}

} // namespace tensorbench::ui
