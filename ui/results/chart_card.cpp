// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/results/chart_card.h"

#include "core/base/atomic_output.h"
#include "ui/export/chart_pictures.h"
#include "ui/export/saving.h"
#include "ui/support/strings.h"
#include "ui/support/wrap_layout.h"

#include <QApplication>
#include <QClipboard>
#include <QMenu>

namespace tensorbench::ui {

ChartCard::ChartCard(std::unique_ptr<ChartView> view, Notice& outcome)
    : m_outcome(outcome),
      m_view(view.release()),
      m_title(makeParagraph({}, "strong")),
      m_usage(new ElidedLabel({}, "small"))
{
    setRole(this, "card");
    WrapLayout::setWide(this, m_view->isWide());
    QVBoxLayout* column = makeColumn(this, 0, 4);
    column->setContentsMargins(12, 7, 8, 8);
    QHBoxLayout* header = makeRow(nullptr, 0, 4);
    column->addLayout(header);
    column->addWidget(m_view, 1);
    column->addWidget(m_usage);
    m_usage->hide();

    QPushButton* reset = makeButton("Reset zoom", "link", [this] { m_view->resetZoom(); });
    header->addWidget(m_title, 1);
    header->addWidget(reset);
    reset->hide();
    connect(m_view, &ChartView::zoomChanged, reset, &QWidget::setVisible);
    for (QWidget* control : m_view->makeControls())
        header->addWidget(control);
    if (!m_view->hasHeightForWidth()) {
        QPushButton* larger = makeIconButton("expand", "Enlarge", {});
        larger->setCheckable(true);
        connect(larger, &QPushButton::toggled, this, &ChartCard::enlarge);
        header->addWidget(larger);
    }
    if (m_view->isPicture()) {
        addPictureActions();
        QPushButton* more = makeIconButton("more", "Copy or save this chart", {});
        more->setMenu(new QMenu(more));
        more->menu()->addActions(actions());
        header->addWidget(more);
    }
}

void ChartCard::display(const Chart& chart, const TableRef& table)
{
    m_title->setText(toQt(chart.title));
    m_view->display(chart, table);
    m_view->setStatusTip(m_view->usage());
    m_usage->setText(m_view->usage());
    m_usage->setVisible(!m_view->isPicture() && !m_usage->text().isEmpty());
}

void ChartCard::addPictureActions()
{
    const auto save = [this](const QString& suffix, const std::function<std::string()>& encode) {
        askAndSave(m_outcome,
                   {PathQuestion::Kind::SaveFile, "Save the chart", fileNameFor(m_title->text(), suffix)},
                   [encode](const std::filesystem::path& path) { writeFileAtomically(path, encode()); });
    };
    setContextMenuPolicy(Qt::ActionsContextMenu);
    addAction("Copy picture", QKeySequence::Copy, this, [this] {
        QApplication::clipboard()->setImage(chartImage(*m_view));
    })->setShortcutContext(Qt::WidgetWithChildrenShortcut);
    addAction("Save as PNG…", this,
              [this, save] { save("png", [image = chartImage(*m_view)] { return pngBytes(image); }); });
    addAction("Save as PDF…", this,
              [this, save] { save("pdf", [bytes = chartPdf(*m_view)] { return bytes; }); });
}

void ChartCard::enlarge(bool large)
{
    constexpr int largeHeight = 470;
    m_view->setMinimumHeight(large ? largeHeight : 0);
    WrapLayout::setWide(this, large || m_view->isWide());
}

} // namespace tensorbench::ui
