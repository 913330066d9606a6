// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/charts/boxed_chart.h"

namespace tensorbench::ui {

/// A text whose pieces are marked right or wrong. Wrong ones are underlined too, for the colour-blind.
class TokensChart : public BoxedChart {
protected:
    std::vector<QRectF> placeRows(int width) const override;
    void paintRow(QPainter& painter, std::size_t row, const QRectF& box) const override;
    QString caption() const override;
    QString hoverText(std::size_t row) const override;

private:
    QString pieceOf(std::size_t row) const;
    /// Nothing for a piece that was not judged.
    std::optional<bool> isRight(std::size_t row) const;
};

} // namespace tensorbench::ui
