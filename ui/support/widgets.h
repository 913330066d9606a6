// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/support/background.h"
#include "ui/support/theme.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QComboBox>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QScrollArea>

#include <string_view>

// The small parts that every page is made of. None of them takes text for markup.
namespace tensorbench::ui {

/// Picks one of the style sheet's looks.
void setRole(QWidget* widget, const char* role);
/// Sets the tooltip and what a screen reader says.
void describe(QWidget* widget, const QString& name, const QString& help = {});

QLabel* makeLabel(const QString& text, const char* role = "");
/// Wraps, and can be selected with the mouse.
QLabel* makeParagraph(const QString& text, const char* role = "");
QPushButton* makeButton(const QString& text, const char* role, const Continuation& onClick);
QPushButton* makeIconButton(std::string_view icon, const QString& name, const Continuation& onClick);
QFrame* makeFrame(const char* role);
QLineEdit* makeSearchBox(const QString& placeholder);
QScrollArea* makeScrollArea(QWidget* content);
/// With a parent, the layout is installed on it.
QVBoxLayout* makeColumn(QWidget* parent, int margin, int spacing);
QHBoxLayout* makeRow(QWidget* parent, int margin, int spacing);
/// Removes a layout's widgets, also from within one of their signals.
void clearLayout(QLayout* layout);

/// One line that shortens its text to fit, and then shows the whole as its tooltip.
class ElidedLabel : public QLabel {
public:
    explicit ElidedLabel(const QString& text = {}, const char* role = "");
    QSize minimumSizeHint() const override;

protected:
    void paintEvent(QPaintEvent* event) override;
};

class IconLabel : public QWidget {
public:
    IconLabel(std::string_view name, int size, QColor Theme::* color);
    void setIcon(std::string_view name, QColor Theme::* color);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    std::string m_name;
    QColor Theme::* m_color;
};

/// Leaves the wheel to the page, so that scrolling a form changes no value.
class DropDown : public QComboBox {
public:
    DropDown();
    void showPopup() override;

protected:
    void paintEvent(QPaintEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
};

class Switch : public QCheckBox {
public:
    Switch();

protected:
    void paintEvent(QPaintEvent* event) override;
    bool hitButton(const QPoint& position) const override;
};

} // namespace tensorbench::ui
