// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <QColor>
#include <QFont>

#include <array>

namespace tensorbench::ui {

enum class Appearance { System, Light, Dark };

struct Theme {
    QColor window;
    QColor sidebar;
    QColor surface;
    QColor border;
    QColor grid;
    QColor text;
    QColor muted;
    QColor accent;
    QColor good;
    QColor caution;
    QColor bad;
    /// After Okabe and Ito, so that colour-blind readers can tell them apart.
    std::array<QColor, 8> series;

    /// More series than there are colours get a ramp, which suits ordered ones such as layers.
    QColor seriesColor(std::size_t index, std::size_t count) const;
    /// A faint wash of a colour over the surface.
    QColor tint(const QColor& color, double strength = 0.13) const;
};

const Theme& lightTheme();
/// The theme that the application now wears.
const Theme& theme();
void applyAppearance(Appearance appearance);

QColor blend(const QColor& from, const QColor& to, double fraction);
QFont textFont(int pixels, QFont::Weight weight = QFont::Normal);
QFont codeFont(int pixels);
/// The font, made up to a third smaller if the text is wider than this.
QFont shrunkToFit(QFont font, const QString& text, int width);

} // namespace tensorbench::ui
