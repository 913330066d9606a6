// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/results/chart_grid.h"

#include "core/base/atomic_output.h"
#include "ui/charts/chart_view.h"
#include "ui/export/chart_pictures.h"
#include "ui/export/saving.h"
#include "ui/runs/wording.h"
#include "ui/support/strings.h"
#include "ui/support/wrap_layout.h"

#include <QApplication>
#include <QClipboard>
#include <QMenu>

namespace tensorbench::ui {

/// A chart under its title, with buttons to enlarge, copy and save it.
class ChartCard : public QFrame {
public:
    ChartCard(std::unique_ptr<ChartView> view, Notice& outcome)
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

    void display(const Chart& chart, const TableRef& table)
    {
        m_title->setText(toQt(chart.title));
        m_view->display(chart, table);
        m_view->setStatusTip(m_view->usage());
        m_usage->setText(m_view->usage());
        m_usage->setVisible(!m_view->isPicture() && !m_usage->text().isEmpty());
    }

    ChartView& view() const { return *m_view; }

private:
    void addPictureActions()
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

    void enlarge(bool large)
    {
        constexpr int largeHeight = 470;
        m_view->setMinimumHeight(large ? std::max(largeHeight, m_view->sizeHint().height() * 4 / 3) : 0);
        WrapLayout::setWide(this, large || m_view->isWide());
    }

    Notice& m_outcome;
    ChartView* m_view;
    QLabel* m_title;
    QLabel* m_usage;
};

namespace {

/// Moves narrow charts ahead of wide ones where needed, so that they fill their rows in pairs.
void pairUp(std::vector<ChartCard*>& cards)
{
    const auto isNarrow = [](const ChartCard* card) { return !card->view().isWide(); };
    for (auto first = std::ranges::find_if(cards, isNarrow); first != cards.end();) {
        const auto second = std::find_if(first + 1, cards.end(), isNarrow);
        if (second == cards.end())
            return;
        std::rotate(first + 1, second, second + 1);
        first = std::find_if(first + 2, cards.end(), isNarrow);
    }
}

} // namespace

ChartGrid::ChartGrid(Notice& outcome) : m_outcome(outcome), m_layout(new WrapLayout(12, 360))
{
    setLayout(m_layout);
}

ChartCard* ChartGrid::cardFor(const Chart& chart)
{
    for (ChartCard* card : m_cards) {
        if (card->view().chart().id == chart.id && card->view().chart().kind == chart.kind)
            return card;
    }
    std::unique_ptr<ChartView> view = ChartView::create(chart.kind);
    if (!view)
        return nullptr;
    connect(view.get(), &ChartView::rerunRequested, this, &ChartGrid::rerunRequested);
    connect(view.get(), &ChartView::toolRequested, this, &ChartGrid::toolRequested);
    connect(view.get(), &ChartView::rowPicked, this, [this, source = view.get()](int row) {
        markRow(source->chart().table, row, source);
        emit rowPicked(source->chart().table, row);
    });
    auto* card = new ChartCard(std::move(view), m_outcome);
    m_newest = m_newest ? m_newest : card;
    return card;
}

void ChartGrid::display(const Run& run)
{
    m_newest = nullptr;
    std::vector<ChartCard*> cards;
    for (const Chart& chart : partsShown(run.report().charts)) {
        const TableRef table = run.table(chart.table);
        if (run.isDone() && table.get().rows.empty())
            continue;
        if (ChartCard* card = cardFor(chart); card && std::ranges::count(cards, card) == 0) {
            card->display(chart, table);
            cards.push_back(card);
        }
    }
    pairUp(cards);
    if (cards != m_cards) {
        for (ChartCard* card : m_cards) {
            m_layout->removeWidget(card);
            if (std::ranges::count(cards, card) == 0) {
                card->hide();
                card->deleteLater();
            }
        }
        for (ChartCard* card : cards) {
            m_layout->addWidget(card);
            card->show();
        }
        m_cards = std::move(cards);
    }
    setVisible(!m_cards.empty());
}

void ChartGrid::markRow(const std::string& table, int row, const QWidget* source)
{
    for (const ChartCard* card : m_cards) {
        if (card->view().chart().table != table)
            card->view().followRow(table, row);
        else if (&card->view() != source)
            card->view().markRow(row);
    }
}

} // namespace tensorbench::ui
