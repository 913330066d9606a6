// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/charts/boxed_chart.h"

namespace tensorbench::ui {

/// Checks with their results, and the text that goes with each.
class ChecklistChart : public BoxedChart {
protected:
    std::vector<QRectF> placeRows(int width) const override;
    void paintRow(QPainter& painter, std::size_t row, const QRectF& box) const override;
    QString caption() const override;
    QString hoverText(std::size_t row) const override;

private:
    std::string resultOf(std::size_t row) const;
    QString nameOf(std::size_t row) const;
    QString textOf(std::size_t row) const;
};

} // namespace tensorbench::ui
