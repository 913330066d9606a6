// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/charts/chart_view.h"

#include <QImage>

// A chart under its title, always in the light theme.
namespace tensorbench::ui {

inline constexpr int chartTitleHeight = 24;

/// `place` includes the title.
void printChart(Canvas& canvas, ChartView& view, const QRect& place);
/// As it is zoomed, at twice the screen's resolution.
QImage chartImage(ChartView& view);
std::string chartPdf(ChartView& view);
std::string pngBytes(const QImage& image);
bool chartTitleFits(const ChartView& view, int width);

} // namespace tensorbench::ui
