// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/pages/page.h"

#include <QSplitter>

namespace tensorbench::ui {

Page::Page() : m_notice(new Notice(true))
{
    m_notice->setObjectName("notice");
}

void Page::split(QWidget* side, QWidget* main)
{
    m_splitter = new QSplitter;
    m_splitter->setChildrenCollapsible(false);
    m_splitter->setHandleWidth(1);
    side->setMinimumWidth(280);
    m_splitter->addWidget(side);
    m_splitter->addWidget(underNotice(main));
    m_splitter->setStretchFactor(1, 1);
    makeColumn(this, 0, 0)->addWidget(m_splitter);
    restoreSplit();
}

void Page::restoreSplit()
{
    constexpr int sideWidth = 316;
    if (m_splitter)
        m_splitter->setSizes({sideWidth, std::max(width() - sideWidth, 400)});
}

QWidget* Page::underNotice(QWidget* content)
{
    auto* area = new QWidget;
    QVBoxLayout* column = makeColumn(area, 0, 0);
    QHBoxLayout* padded = makeRow(nullptr, 0, 0);
    padded->addWidget(m_notice);
    column->addLayout(padded);
    column->addWidget(content, 1);
    m_notice->setStyleSheet("#notice { margin: 12px 24px 0 20px; }");
    return area;
}

QWidget* makeEmptyState(std::string_view icon, const QString& title, const QString& text, QLayout* buttons)
{
    constexpr int textWidth = 460;
    QFrame* zone = makeFrame("dropZone");
    QVBoxLayout* inside = makeColumn(zone, 24, 12);
    inside->addStretch(2);
    inside->addWidget(new IconLabel(icon, 44, &Theme::accent), 0, Qt::AlignHCenter);
    for (QLabel* label : {makeParagraph(title, "heading"), makeParagraph(text, "muted")}) {
        label->setAlignment(Qt::AlignCenter);
        label->setMaximumWidth(textWidth);
        QHBoxLayout* centred = makeRow(nullptr, 0, 0);
        centred->addStretch();
        centred->addWidget(label, 1);
        centred->addStretch();
        inside->addLayout(centred);
    }
    if (buttons)
        inside->addLayout(buttons);
    inside->addStretch(3);
    auto* area = new QWidget;
    makeColumn(area, 20, 0)->addWidget(zone);
    return area;
}

} // namespace tensorbench::ui
