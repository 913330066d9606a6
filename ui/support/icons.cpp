// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/support/icons.h"

#include <QIconEngine>
#include <QPainter>
#include <QPainterPath>

#include <algorithm>
#include <sstream>

namespace tensorbench::ui {
namespace {

constexpr double iconGrid = 24;

struct Drawing {
    std::string_view name;
    /// M, L, C and Z as in SVG; "O x y radius" is a circle, "R x y width height" a rounded box.
    const char* strokes;
};

constexpr std::array drawings{
    Drawing{"plugin", "R 4 4 7 7 R 4 13 7 7 R 13 13 7 7 M 16.5 4 L 16.5 10 M 13.5 7 L 19.5 7"},
    Drawing{"home", "M 4 11 L 12 4 L 20 11 L 20 20 L 14.5 20 L 14.5 14 L 9.5 14 L 9.5 20 L 4 20 Z"},
    Drawing{"clock", "O 12 12 8.5 M 12 7 L 12 12 L 15.5 14"},
    Drawing{"grid", "R 4 4 7 7 R 13 4 7 7 R 4 13 7 7 M 13.5 17 L 16 19.5 L 20.5 13.8"},
    Drawing{"memory", "M 3 4 L 21 4 M 6 20 L 6 16 M 10 20 L 10 13.5 M 14 20 L 14 11 M 18 20 L 18 8"},
    Drawing{"flame", "M 4 19.5 L 20 19.5 M 4 14.5 L 11 14.5 M 14.5 14.5 L 20 14.5 M 4 9.5 L 9 9.5 M 14.5 9.5 "
                     "L 17 9.5 M 4 4.5 L 6 4.5"},
    Drawing{"table", "R 3.5 4.5 17 15 M 3.5 9.5 L 20.5 9.5 M 3.5 14.5 L 20.5 14.5 M 9 4.5 L 9 19.5"},
    Drawing{"tree",
            "O 12 5.5 2.5 O 5.5 18.5 2.5 O 18.5 18.5 2.5 M 10.8 7.8 L 6.7 16.2 M 13.2 7.8 L 17.3 16.2"},
    Drawing{"curve", "M 4 4 L 4 20 L 20 20 M 8 5 C 9 13 12 16 20 16"},
    Drawing{"layers",
            "M 12 3.5 L 21 8 L 12 12.5 L 3 8 Z M 3 12.3 L 12 16.8 L 21 12.3 M 3 16.5 L 12 21 L 21 16.5"},
    Drawing{"gauge", "M 5 19 C -0.5 12 5 5 12 5 C 19 5 24.5 12 19 19 M 13 13 L 16 9.5 O 12 14.3 1.4"},
    Drawing{"box",
            "M 12 3 L 20 7.5 L 20 16.5 L 12 21 L 4 16.5 L 4 7.5 Z M 4 7.5 L 12 12 L 20 7.5 M 12 12 L 12 21"},
    Drawing{"play", "M 8 5 L 19 12 L 8 19 Z"},
    Drawing{"folder", "M 3.5 6 L 9.5 6 L 11.5 8.5 L 20.5 8.5 L 20.5 19 L 3.5 19 Z"},
    Drawing{"file", "M 6 3.5 L 14 3.5 L 18.5 8 L 18.5 20.5 L 6 20.5 Z M 13.5 3.5 L 13.5 8.5 L 18.5 8.5"},
    Drawing{"download", "M 12 4 L 12 15 M 7.5 10.5 L 12 15 L 16.5 10.5 M 4 15 L 4 20 L 20 20 L 20 15"},
    Drawing{"terminal", "M 5 7 L 10 12 L 5 17 M 13 17.5 L 19 17.5"},
    Drawing{"more", "O 5.5 12 0.8 O 12 12 0.8 O 18.5 12 0.8"},
    Drawing{"down", "M 7 10 L 12 15 L 17 10"},
    Drawing{"up", "M 7 14 L 12 9 L 17 14"},
    Drawing{"right", "M 10 7 L 15 12 L 10 17"},
    Drawing{"close", "M 7 7 L 17 17 M 17 7 L 7 17"},
    Drawing{"expand", "M 14 5 L 19 5 L 19 10 M 19 5 L 13.5 10.5 M 10 19 L 5 19 L 5 14 M 5 19 L 10.5 13.5"},
    Drawing{"search", "O 10.5 10.5 6 M 15 15 L 20 20"},
    Drawing{"info", "O 12 12 9 M 12 11.5 L 12 16.5 M 12 7.8 L 12 8"},
    Drawing{"warning", "M 12 3.5 L 21.5 20 L 2.5 20 Z M 12 10 L 12 14 M 12 16.9 L 12 17"},
    Drawing{"pass", "O 12 12 9 M 8 12.3 L 11 15.3 L 16.3 9.3"},
    Drawing{"fail", "O 12 12 9 M 9 9 L 15 15 M 15 9 L 9 15"},
    Drawing{"skipped", "O 12 12 9 M 8.5 12 L 15.5 12"}};

QPainterPath pathOf(std::string_view name)
{
    const auto drawing = std::ranges::find(drawings, name, &Drawing::name);
    std::istringstream words((drawing == drawings.end() ? drawings.front() : *drawing).strokes);
    const auto number = [&] {
        double value = 0;
        words >> value;
        return value;
    };
    const auto point = [&] { return QPointF{number(), number()}; };
    QPainterPath path;
    for (char command = 0; words >> command;) {
        if (command == 'Z') {
            path.closeSubpath();
            continue;
        }
        const QPointF first = point();
        if (command == 'M') {
            path.moveTo(first);
        } else if (command == 'L') {
            path.lineTo(first);
        } else if (command == 'C') {
            const QPointF second = point();
            path.cubicTo(first, second, point());
        } else if (command == 'O') {
            const double radius = number();
            path.addEllipse(first, radius, radius);
        } else {
            path.addRoundedRect(QRectF(first, first + point()), 1.8, 1.8);
        }
    }
    return path;
}

class LineIconEngine : public QIconEngine {
public:
    LineIconEngine(std::string_view name, QColor Theme::* color) : m_name(name), m_color(color) {}

    void paint(QPainter* painter, const QRect& area, QIcon::Mode mode, QIcon::State) override
    {
        QColor color =
            mode == QIcon::Selected && m_color == &Theme::muted ? theme().accent : theme().*m_color;
        if (mode == QIcon::Disabled)
            color.setAlpha(110);
        paintIcon(*painter, m_name, area, color);
    }
    QPixmap pixmap(const QSize& size, QIcon::Mode mode, QIcon::State state) override
    {
        QPixmap picture(size);
        picture.fill(Qt::transparent);
        QPainter painter(&picture);
        paint(&painter, picture.rect(), mode, state);
        return picture;
    }
    QIconEngine* clone() const override { return new LineIconEngine(m_name, m_color); }

private:
    std::string m_name;
    QColor Theme::* m_color;
};

} // namespace

QIcon lineIcon(std::string_view name, QColor Theme::* color)
{
    return QIcon(new LineIconEngine(name, color));
}

void paintIcon(QPainter& painter, std::string_view name, const QRectF& area, const QColor& color)
{
    const double scale = std::min(area.width(), area.height()) / iconGrid;
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    painter.translate(area.center());
    painter.scale(scale, scale);
    painter.translate(-iconGrid / 2, -iconGrid / 2);
    painter.strokePath(pathOf(name), QPen(color, 1.8, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin));
    painter.restore();
}

} // namespace tensorbench::ui
