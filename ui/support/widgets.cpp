// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/support/widgets.h"

#include "ui/support/icons.h"
#include "ui/support/strings.h"

#include <QAbstractItemView>
#include <QPainter>
#include <QStyledItemDelegate>
#include <QWheelEvent>

namespace tensorbench::ui {
namespace {

template <typename Layout>
Layout* makeBox(QWidget* parent, int margin, int spacing)
{
    auto* layout = new Layout(parent);
    layout->setContentsMargins(margin, margin, margin, margin);
    layout->setSpacing(spacing);
    return layout;
}

/// Body text is not shaped (see textFont), and in large text the missing kerning shows.
void kernHeadings(QLabel& label)
{
    if (QStringList{"strong", "heading", "figure", "title"}.contains(label.property("role").toString()))
        label.setFont(textFont(13, QFont::DemiBold));
}

} // namespace

void setRole(QWidget* widget, const char* role)
{
    widget->setProperty("role", role);
    if (widget->testAttribute(Qt::WA_WState_Polished)) {
        widget->style()->unpolish(widget);
        widget->style()->polish(widget);
    }
}

void describe(QWidget* widget, const QString& name, const QString& help)
{
    widget->setAccessibleName(name);
    widget->setAccessibleDescription(help);
    widget->setToolTip(plainToolTip(help.isEmpty() ? name : help));
}

QLabel* makeLabel(const QString& text, const char* role)
{
    auto* label = new QLabel;
    label->setTextFormat(Qt::PlainText);
    label->setText(text);
    setRole(label, role);
    kernHeadings(*label);
    return label;
}

QLabel* makeParagraph(const QString& text, const char* role)
{
    QLabel* label = makeLabel(text, role);
    label->setWordWrap(true);
    label->setMinimumWidth(1);
    label->setTextInteractionFlags(Qt::TextSelectableByMouse);
    return label;
}

QPushButton* makeButton(const QString& text, const char* role, const Continuation& onClick)
{
    auto* button = new QPushButton(withoutMnemonic(text));
    setRole(button, role);
    button->setAccessibleName(text);
    button->setFocusPolicy(Qt::TabFocus);
    button->setCursor(Qt::PointingHandCursor);
    if (onClick)
        QObject::connect(button, &QPushButton::clicked, button, onClick);
    return button;
}

QPushButton* makeIconButton(std::string_view icon, const QString& name, const Continuation& onClick)
{
    QPushButton* button = makeButton({}, "icon", onClick);
    button->setIcon(lineIcon(icon));
    button->setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Fixed);
    describe(button, name);
    return button;
}

QFrame* makeFrame(const char* role)
{
    auto* frame = new QFrame;
    setRole(frame, role);
    return frame;
}

QLineEdit* makeSearchBox(const QString& placeholder)
{
    auto* box = new QLineEdit;
    box->setPlaceholderText(placeholder);
    box->setAccessibleName(placeholder);
    box->setAcceptDrops(false);
    box->addAction(lineIcon("search"), QLineEdit::LeadingPosition);
    box->setMaximumWidth(190);
    return box;
}

QScrollArea* makeScrollArea(QWidget* content)
{
    auto* area = new QScrollArea;
    area->setWidgetResizable(true);
    area->setFocusPolicy(Qt::NoFocus);
    area->setWidget(content);
    return area;
}

QVBoxLayout* makeColumn(QWidget* parent, int margin, int spacing)
{
    return makeBox<QVBoxLayout>(parent, margin, spacing);
}

QHBoxLayout* makeRow(QWidget* parent, int margin, int spacing)
{
    return makeBox<QHBoxLayout>(parent, margin, spacing);
}

void clearLayout(QLayout* layout)
{
    while (const std::unique_ptr<QLayoutItem> item{layout->takeAt(0)}) {
        if (QWidget* widget = item->widget()) {
            widget->hide();
            widget->deleteLater();
        }
    }
}

ElidedLabel::ElidedLabel(const QString& text, const char* role)
{
    setTextFormat(Qt::PlainText);
    setText(text);
    setRole(this, role);
    kernHeadings(*this);
    setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Fixed);
}

QSize ElidedLabel::minimumSizeHint() const
{
    return {0, fontMetrics().height()};
}

void ElidedLabel::paintEvent(QPaintEvent*)
{
    const QString whole = text().replace('\n', ' ');
    QPainter painter(this);
    if (property("role") == "figure")
        painter.setFont(shrunkToFit(font(), whole, width()));
    const QString shown = painter.fontMetrics().elidedText(whole, Qt::ElideRight, width() + 1);
    setToolTip(shown == whole ? QString() : plainToolTip(text()));
    painter.drawText(rect(), static_cast<int>(alignment()) | Qt::TextSingleLine, shown);
}

IconLabel::IconLabel(std::string_view name, int size, QColor Theme::* color) : m_name(name), m_color(color)
{
    setFixedSize(size, size);
}

void IconLabel::setIcon(std::string_view name, QColor Theme::* color)
{
    m_name = name;
    m_color = color;
    update();
}

void IconLabel::paintEvent(QPaintEvent*)
{
    QPainter painter(this);
    paintIcon(painter, m_name, rect(), theme().*m_color);
}

DropDown::DropDown()
{
    setFocusPolicy(Qt::StrongFocus);
    setSizeAdjustPolicy(AdjustToMinimumContentsLengthWithIcon);
    setMaxVisibleItems(16);
    setItemDelegate(new QStyledItemDelegate(this));
}

void DropDown::showPopup()
{
    constexpr int padding = 24;
    view()->setMinimumWidth(view()->sizeHintForColumn(0) + padding);
    QComboBox::showPopup();
}

void DropDown::paintEvent(QPaintEvent* event)
{
    QComboBox::paintEvent(event);
    QPainter painter(this);
    paintIcon(painter, "down", QRectF(width() - 21, 0, 16, height()), theme().muted);
}

void DropDown::wheelEvent(QWheelEvent* event)
{
    event->ignore();
}

Switch::Switch()
{
    setFixedSize(38, 24);
    setCursor(Qt::PointingHandCursor);
}

void Switch::paintEvent(QPaintEvent*)
{
    const Theme& colors = theme();
    const QRectF track = QRectF(rect()).adjusted(3, 3, -3, -3);
    const double radius = track.height() / 2;
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    if (hasFocus()) {
        painter.setPen(colors.accent);
        painter.drawRoundedRect(track.adjusted(-2, -2, 2, 2), radius + 2, radius + 2);
    }
    painter.setPen(Qt::NoPen);
    painter.setBrush(isChecked() ? colors.accent : blend(colors.border, colors.muted, 0.3));
    painter.drawRoundedRect(track, radius, radius);
    painter.setBrush(Qt::white);
    const double knob = isChecked() ? track.right() - radius : track.left() + radius;
    painter.drawEllipse(QPointF(knob, track.center().y()), radius - 2, radius - 2);
}

bool Switch::hitButton(const QPoint& position) const
{
    return rect().contains(position);
}

} // namespace tensorbench::ui
