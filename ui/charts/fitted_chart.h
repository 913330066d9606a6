// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/charts/chart_view.h"

namespace tensorbench::ui {

/// A chart that is as tall as its width makes it, and whose parts respond to the pointer.
class FittedChart : public ChartView {
public:
    bool hasHeightForWidth() const override { return true; }
    int heightForWidth(int width) const override { return pageHeight(width); }
    QSize sizeHint() const override { return {400, 30}; }

protected:
    FittedChart()
    {
        setMouseTracking(true);
        QSizePolicy policy(QSizePolicy::Expanding, QSizePolicy::Expanding);
        policy.setHeightForWidth(true);
        setSizePolicy(policy);
    }
};

} // namespace tensorbench::ui
