// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/support/theme.h"

#include "ui/support/style_sheet.h"

#include <QApplication>
#include <QFontMetrics>
#include <QPalette>
#include <QStyle>

#include <algorithm>

namespace tensorbench::ui {
namespace {

const Theme& darkTheme()
{
    static const Theme dark{.window = QColor(0x16181d),
                            .sidebar = QColor(0x101216),
                            .surface = QColor(0x1f2229),
                            .border = QColor(0x363b46),
                            .grid = QColor(0x2b2f38),
                            .text = QColor(0xe7e9ee),
                            .muted = QColor(0x9ba3b2),
                            .accent = QColor(0x6ea3ff),
                            .good = QColor(0x3ecf9f),
                            .caution = QColor(0xf0b24a),
                            .bad = QColor(0xff8266),
                            .series = {QColor(0x56b4e9), QColor(0xe69f00), QColor(0x25be93), QColor(0xf0743a),
                                       QColor(0xd98bb8), QColor(0xe8dd55), QColor(0x8f8fff),
                                       QColor(0xa4abb8)}};
    return dark;
}

bool isDark(const QPalette& palette)
{
    return palette.color(QPalette::Window).lightness() < 128;
}

QPalette paletteOf(const Theme& colors)
{
    QPalette palette(colors.surface, colors.window);
    for (const auto role : {QPalette::WindowText, QPalette::Text, QPalette::ButtonText, QPalette::ToolTipText,
                            QPalette::HighlightedText}) {
        palette.setColor(role, colors.text);
        palette.setColor(QPalette::Disabled, role, blend(colors.muted, colors.surface, 0.35));
    }
    palette.setColor(QPalette::Base, colors.surface);
    palette.setColor(QPalette::AlternateBase, blend(colors.surface, colors.window, 0.55));
    palette.setColor(QPalette::ToolTipBase, colors.surface);
    palette.setColor(QPalette::PlaceholderText, colors.muted);
    palette.setColor(QPalette::Highlight, colors.tint(colors.accent, 0.25));
    palette.setColor(QPalette::Link, colors.accent);
    return palette;
}

} // namespace

QColor Theme::seriesColor(std::size_t index, std::size_t count) const
{
    if (count <= series.size())
        return series[index % series.size()];
    const std::array ramp{QColor(0x7b52c7), QColor(0x2f7fc9), QColor(0x1fa88c), QColor(0x8cc23e),
                          QColor(0xeba817)};
    const double position = static_cast<double>(index * (ramp.size() - 1)) / static_cast<double>(count - 1);
    const std::size_t below = std::min(static_cast<std::size_t>(position), ramp.size() - 2);
    return blend(ramp[below], ramp[below + 1], position - static_cast<double>(below));
}

QColor Theme::tint(const QColor& color, double strength) const
{
    return blend(surface, color, strength);
}

const Theme& lightTheme()
{
    static const Theme light{.window = QColor(0xf5f6f8),
                             .sidebar = QColor(0xebedf1),
                             .surface = QColor(0xffffff),
                             .border = QColor(0xd8dce3),
                             .grid = QColor(0xeceef2),
                             .text = QColor(0x1a1f29),
                             .muted = QColor(0x606a7b),
                             .accent = QColor(0x2563d9),
                             .good = QColor(0x007f5c),
                             .caution = QColor(0xb06f00),
                             .bad = QColor(0xc53d12),
                             .series = {QColor(0x0072b2), QColor(0xe69f00), QColor(0x009e73),
                                        QColor(0xd55e00), QColor(0xcc79a7), QColor(0x56b4e9),
                                        QColor(0x6a51a3), QColor(0x7b8494)}};
    return light;
}

const Theme& theme()
{
    return isDark(QApplication::palette()) ? darkTheme() : lightTheme();
}

void applyAppearance(Appearance appearance)
{
    // Qt 6.4 tells the desktop's choice only through the palette that the program starts with.
    static const bool desktopIsDark = isDark(QApplication::palette());
    const bool dark = appearance == Appearance::System ? desktopIsDark : appearance == Appearance::Dark;
    const Theme& colors = dark ? darkTheme() : lightTheme();
    if (qApp->styleSheet().isEmpty()) {
        QApplication::setStyle("Fusion");
        QApplication::setFont(textFont(13));
    }
    QApplication::setPalette(paletteOf(colors));
    qApp->setStyleSheet(styleSheetFor(colors));
}

QColor blend(const QColor& from, const QColor& to, double fraction)
{
    const auto mix = [&](int first, int second) { return qRound(first + (second - first) * fraction); };
    return {mix(from.red(), to.red()), mix(from.green(), to.green()), mix(from.blue(), to.blue())};
}

QFont textFont(int pixels, QFont::Weight weight)
{
    QFont font("Inter");
    // Inter's ligatures would turn the "->" and "8x8" that people type into other signs.
    font.setStyleHint(QFont::SansSerif,
                      weight == QFont::Normal ? QFont::PreferNoShaping : QFont::PreferDefault);
    font.setHintingPreference(QFont::PreferVerticalHinting);
    font.setPixelSize(pixels);
    font.setWeight(weight);
    return font;
}

QFont shrunkToFit(QFont font, const QString& text, int width)
{
    const int smallest = font.pixelSize() * 2 / 3;
    while (font.pixelSize() > smallest && QFontMetrics(font).horizontalAdvance(text) > width)
        font.setPixelSize(font.pixelSize() - 1);
    return font;
}

QFont codeFont(int pixels)
{
    QFont font("DejaVu Sans Mono");
    font.setStyleHint(QFont::Monospace);
    font.setPixelSize(pixels);
    return font;
}

} // namespace tensorbench::ui
