// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/support/style_sheet.h"

namespace tensorbench::ui {
namespace {

constexpr auto styleRules = R"(
QLabel[role="muted"] { color: @muted; }
QLabel[role="small"] { color: @muted; font-size: 12px; }
QLabel[role="problem"] { color: @bad; font-size: 12px; }
QLabel[role="note"] { color: @accent; font-size: 12px; font-weight: 600; }
QLabel[role="group"] { color: @accent; font-size: 12px; font-weight: 600; padding-top: 7px; qproperty-indent: 0; }
QLabel[role]:disabled { color: @faint; }
QLabel[role="strong"] { font-weight: 600; }
QLabel[role="heading"] { font-size: 17px; font-weight: 600; }
QLabel[role="figure"] { font-size: 20px; font-weight: 600; }
QLabel[role="title"] { font-size: 24px; font-weight: 700; }

QFrame[role="card"] { background: @surface; border: 1px solid @border; border-radius: 8px; }
QFrame[role="dropZone"] { border: 2px dashed @border; border-radius: 10px; }
QFrame[role="dropVeil"] { background: @veil; border: 2px dashed @accent; border-radius: 10px; }
QFrame[role="column"] { background: @surface; border-right: 1px solid @border; }
QFrame[role="footer"] { border-top: 1px solid @border; }
QFrame[role="bar"] { background: @sidebar; border-top: 1px solid @border; }
QFrame[role="info"] { background: @washAccent; border-radius: 6px; }
QFrame[role="success"] { background: @washGood; border-radius: 6px; }
QFrame[role="warning"] { background: @washCaution; border-radius: 6px; }
QFrame[role="error"] { background: @washBad; border-radius: 6px; }
QScrollArea, QScrollArea > QWidget, QScrollArea > QWidget > QWidget { background: transparent; border: none; }
QSplitter::handle { background: transparent; }

QPushButton { background: @surface; border: 1px solid @border; border-radius: 6px; padding: 5px 12px; outline: 0; }
QPushButton:hover { background: @hover; }
QPushButton:pressed, QPushButton:checked { background: @washAccent; color: @accent; }
QPushButton::menu-indicator { image: none; width: 0; }
QPushButton[role="primary"] { background: @accent; border-color: @accent; color: @surface; font-weight: 600; }
QPushButton[role="primary"]:hover, QPushButton[role="primary"]:pressed { background: @strongAccent; }
QPushButton[role="quiet"], QPushButton[role="link"], QPushButton[role="tab"], QPushButton[role="icon"] {
    background: transparent; border-color: transparent; padding: 4px 8px; color: @muted; }
QPushButton[role="icon"] { padding: 4px; }
QPushButton[role="link"] { color: @accent; text-align: left; padding: 3px 4px; }
QPushButton[role="offer"] { color: @accent; padding: 5px 10px 5px 6px; }
QPushButton[role="chip"] { padding: 3px 8px; font-size: 12px; }
QPushButton[role="quiet"]:hover, QPushButton[role="link"]:hover, QPushButton[role="tab"]:hover,
QPushButton[role="icon"]:hover { background: @hover; }
QPushButton[role="tab"]:checked, QPushButton[role="icon"]:checked { background: @washAccent; color: @accent; }
QPushButton:focus, QPushButton[role]:focus { border-color: @accent; }
QPushButton[role="primary"]:focus { border-color: @text; }
QPushButton:disabled, QPushButton[role]:disabled { color: @faint; }

QLineEdit, QComboBox, QPlainTextEdit { background: @surface; border: 1px solid @border; border-radius: 6px; }
QLineEdit { padding: 4px 5px; }
QComboBox { padding: 4px 0 4px 7px; combobox-popup: 0; }
QComboBox::drop-down { border: none; width: 22px; }
QComboBox QAbstractItemView { border: 1px solid @border; }
QComboBox QAbstractItemView::item { padding: 4px 6px; }
QLineEdit:focus, QComboBox:focus, QPlainTextEdit:focus { border-color: @accent; }
QPlainTextEdit[role="plain"] { border: none; }
QAbstractItemView QLineEdit { padding: 0 2px; border-radius: 0; }

QAbstractItemView { background: @surface; border: none; gridline-color: @grid;
    selection-background-color: @selected; selection-color: @text; }
QTableView[role="grid"] { border: 1px solid @border; }
QTableView::item { padding: 0 5px; border: none; }
QTableView::item:selected, QTreeView::item:selected { background: @selected; color: @text; }
QTreeView::item { height: 24px; padding: 0 4px; }
QHeaderView::section, QTableCornerButton::section { background: @surface; color: @muted; border: none;
    border-bottom: 1px solid @border; padding: 5px 8px; font-size: 12px; }
QHeaderView::section:vertical { border-bottom-color: @grid; padding: 0 4px; }
QListView[role="sidebar"] { background: @sidebar; border-right: 1px solid @border; padding: 8px; outline: 0; }
QListView[role="sidebar"]::item { padding-left: 6px; margin: 1px 0; border-radius: 6px;
    border: 1px solid transparent; }
QListView[role="sidebar"]::item:hover { background: @hover; }
QListView[role="sidebar"]::item:selected { background: @selected; color: @text; }
QListView[role="sidebar"]::item:focus { border-color: @accent; }

QScrollBar { background: transparent; border: none; }
QScrollBar:vertical { width: 10px; }
QScrollBar:horizontal { height: 10px; }
QScrollBar::handle { background: @thumb; border-radius: 3px; margin: 2px; }
QScrollBar::handle:vertical { min-height: 28px; }
QScrollBar::handle:horizontal { min-width: 28px; }
QScrollBar::handle:hover { background: @muted; }
QScrollBar::handle:disabled { background: transparent; }
QScrollBar::add-line, QScrollBar::sub-line { width: 0; height: 0; }
QScrollBar::add-page, QScrollBar::sub-page, QAbstractScrollArea::corner { background: transparent; }
QSlider { min-height: 16px; }
QSlider::groove:horizontal { background: @border; height: 4px; border-radius: 2px; }
QSlider::sub-page:horizontal { background: @accent; border-radius: 2px; }
QSlider::handle:horizontal { background: @accent; width: 14px; margin: -5px 0; border-radius: 7px; }
QProgressBar { background: @border; border: none; border-radius: 3px; max-height: 6px; }
QProgressBar::chunk { background: @accent; border-radius: 3px; }

QMenuBar { background: @sidebar; border-bottom: 1px solid @border; padding: 1px 4px; }
QMenuBar::item { padding: 4px 9px; border-radius: 4px; }
QMenu { background: @surface; border: 1px solid @border; padding: 4px; }
QMenu::item { padding: 5px 22px 5px 12px; border-radius: 4px; }
QMenu::item:disabled { color: @faint; }
QMenuBar::item:selected, QMenu::item:selected { background: @selected; }
QMenu::separator { height: 1px; background: @grid; margin: 4px 6px; }
QToolTip { background: @surface; color: @text; border: 1px solid @border; padding: 4px 6px; }
)";

} // namespace

QString styleSheetFor(const Theme& colors)
{
    QColor veil = colors.tint(colors.accent);
    veil.setAlpha(90);
    const std::initializer_list<std::pair<const char*, QColor>> names{
        {"@surface", colors.surface},
        {"@sidebar", colors.sidebar},
        {"@border", colors.border},
        {"@grid", colors.grid},
        {"@text", colors.text},
        {"@muted", colors.muted},
        {"@accent", colors.accent},
        {"@bad", colors.bad},
        {"@veil", veil},
        {"@faint", blend(colors.muted, colors.surface, 0.45)},
        {"@thumb", blend(colors.border, colors.muted, 0.25)},
        {"@hover", colors.tint(colors.muted, 0.12)},
        {"@selected", colors.tint(colors.accent, 0.2)},
        {"@strongAccent", blend(colors.accent, colors.text, 0.2)},
        {"@washAccent", colors.tint(colors.accent)},
        {"@washGood", colors.tint(colors.good)},
        {"@washCaution", colors.tint(colors.series[1], 0.17)},
        {"@washBad", colors.tint(colors.bad)}};
    QString sheet = styleRules;
    for (const auto& [name, color] : names)
        sheet.replace(name, color.name(QColor::HexArgb));
    return sheet;
}

} // namespace tensorbench::ui
