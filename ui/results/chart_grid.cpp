// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/results/chart_grid.h"

#include "ui/results/chart_card.h"
#include "ui/runs/wording.h"
#include "ui/support/wrap_layout.h"

namespace tensorbench::ui {

namespace {

/// A plot that would be alone in its row is joined by the next one, ahead of any wide chart between them.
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
        if (&card->view() != source && card->view().chart().table == table)
            card->view().markRow(row);
    }
}

} // namespace tensorbench::ui
