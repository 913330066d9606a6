// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/charts/memory/live_pane.h"

#include "ui/charts/memory/block_wording.h"
#include "ui/charts/memory/live_flame.h"
#include "ui/charts/memory/live_list.h"
#include "ui/support/strings.h"
#include "ui/support/widgets.h"

#include <QHeaderView>

#include <numeric>

namespace tensorbench::ui {
namespace {

QString describeLiveTotals(const BlockIndex& index, const LiveBlocks& live, bool isSearched)
{
    const QString all = QString(live.count == 1 ? "%1 block" : "%1 blocks").arg(live.count);
    const ByteCount matched = std::accumulate(live.seriesBytes.begin(), live.seriesBytes.end(), ByteCount{0});
    QStringList parts{isSearched
                          ? QString("%1 of %2, with %3").arg(live.matches.size()).arg(all, bytesText(matched))
                          : all};
    for (std::size_t series = 0; index.series.size() > 1 && series < index.series.size(); ++series) {
        if (live.seriesBytes[series] > 0)
            parts << QString(toQt(index.series[series].name).left(60) + " " +
                             bytesText(live.seriesBytes[series]))
                         .replace(' ', QChar::Nbsp);
    }
    return parts.join("\u00A0\u00A0·  ");
}

} // namespace

struct LivePane::Answer {
    explicit Answer(Question asked)
        : question(std::move(asked)),
          live(findLiveBlocks(*question.index, question.query)),
          tree(growLiveTree(*question.index, live.matches))
    {
    }

    Question question;
    LiveBlocks live;
    LiveTree tree;
};

LivePane::LivePane()
    : m_caption(new ElidedLabel({}, "strong")),
      m_totals(makeParagraph({}, "small")),
      m_faults(makeParagraph({}, "problem")),
      m_listTab(makeButton("List", "tab", {})),
      m_flameTab(makeButton("Flame graph", "tab", {})),
      m_list(new LiveList),
      m_flame(new LiveFlame)
{
    // Two lines at any moment, so that the views under it stay still.
    m_totals->setFixedHeight(32);
    QLineEdit* search = makeSearchBox("Find blocks");
    search->setObjectName("findBlocks");
    search->setFixedWidth(130);
    QHBoxLayout* header = makeRow(nullptr, 0, 2);
    header->addWidget(m_totals, 1);
    for (QPushButton* tab : {m_listTab, m_flameTab}) {
        tab->setCheckable(true);
        header->addWidget(tab);
        connect(tab, &QPushButton::clicked, this, [this, tab] {
            m_prefersFlame = tab == m_flameTab;
            arrange();
        });
    }
    header->addSpacing(6);
    header->addWidget(search);
    QHBoxLayout* views = makeRow(nullptr, 0, 12);
    for (QWidget* view : std::initializer_list<QWidget*>{m_list, m_flame}) {
        view->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
        views->addWidget(view, 1);
    }
    QVBoxLayout* column = makeColumn(this, 0, 2);
    column->addWidget(m_caption);
    column->addLayout(header);
    column->addLayout(views, 1);
    column->addWidget(m_faults);
    m_faults->hide();
    arrange();

    connect(search, &QLineEdit::textChanged, this, [this](const QString& text) {
        m_wanted.query.text = text.trimmed();
        ask();
        emit searchChanged();
    });
    connect(m_list->horizontalHeader(), &QHeaderView::sortIndicatorChanged, this,
            [this](int section, Qt::SortOrder order) {
                m_wanted.query.sortColumn = section;
                m_wanted.query.descending = order == Qt::DescendingOrder;
                ask();
            });
    // Until a new index has been answered, the views number the blocks of the old one.
    const auto pick = [this](int block) {
        if (m_shown.index != m_wanted.index)
            return false;
        m_marked = block;
        emit blockPicked(block);
        return true;
    };
    connect(m_list, &LiveList::blockPicked, this, [this, pick](int block) {
        if (pick(block))
            m_flame->markBlock(block);
    });
    connect(m_flame, &ChartView::rowPicked, this, [this, pick](int node) {
        if (pick(m_flame->blockOf(node)))
            m_list->markBlock(m_marked);
    });
    connect(m_list, &LiveList::zoomRequested, this, &LivePane::zoomRequested);
}

void LivePane::showMoment(std::shared_ptr<const BlockIndex> index, Moment moment)
{
    if (index != m_wanted.index)
        m_marked = BlockIndex::none;
    m_wanted.index = std::move(index);
    m_wanted.query.moment = moment;
    ask();
}

void LivePane::markBlock(int block)
{
    if (std::exchange(m_marked, block) == block || m_shown.index != m_wanted.index)
        return;
    m_list->markBlock(block);
    m_flame->markBlock(block);
}

void LivePane::catchUp()
{
    if (m_wanted.index && m_shown != m_wanted)
        present(Answer(m_wanted));
}

QString LivePane::caption() const
{
    return m_caption->text();
}

QString LivePane::totals() const
{
    return m_totals->text() + (m_faults->text().isEmpty() ? "" : "  ·  " + m_faults->text());
}

LiveFlame* LivePane::flame() const
{
    return m_shown.index && !m_shown.index->frames.empty() ? m_flame : nullptr;
}

void LivePane::ask()
{
    if (m_isAsking || !m_wanted.index || m_shown == m_wanted)
        return;
    m_isAsking = true;
    inBackground(
        this,
        [this, question = m_wanted]() -> Continuation {
            return [this, answer = std::make_shared<Answer>(question)] {
                m_isAsking = false;
                // An answer that is a little late is still shown, so that the views follow a key that is
                // held.
                if (m_shown != m_wanted && answer->question.index == m_wanted.index)
                    present(std::move(*answer));
                ask();
            };
        },
        [this](const QString& message) {
            m_isAsking = false;
            m_caption->setText("The blocks of this moment could not be listed: " + message);
        });
}

void LivePane::present(Answer answer)
{
    m_shown = answer.question;
    const BlockIndex& index = *m_shown.index;
    m_caption->setText(index.blocks.empty() ? QString()
                                            : describeMoment(index, m_shown.query.moment, answer.live.bytes));
    m_totals->setText(describeLiveTotals(index, answer.live, !m_shown.query.text.isEmpty()));
    m_totals->setToolTip(plainToolTip(m_totals->text()));
    m_faults->setText(index.faultyRows == 0
                          ? QString()
                          : QString("Rows left out for an impossible time or size, or drawn without "
                                    "their unknown frame: %1")
                                .arg(index.faultyRows));
    m_faults->setVisible(index.faultyRows > 0);
    describe(m_flameTab, "Flame graph", "Group the blocks by: " + framesTitle(index));
    m_list->showBlocks(m_shown.index, std::move(answer.live.matches));
    m_flame->showTree(m_shown.index, std::move(answer.tree));
    m_list->markBlock(m_marked);
    m_flame->markBlock(m_marked);
    arrange();
}

void LivePane::arrange()
{
    constexpr int widthForBoth = 1300;
    const bool hasChoice = flame() && width() < widthForBoth;
    m_listTab->setVisible(hasChoice);
    m_flameTab->setVisible(hasChoice);
    m_listTab->setChecked(!m_prefersFlame);
    m_flameTab->setChecked(m_prefersFlame);
    m_list->setVisible(!hasChoice || !m_prefersFlame);
    m_flame->setVisible(hasChoice ? m_prefersFlame : flame() != nullptr);
}

void LivePane::resizeEvent(QResizeEvent*)
{
    arrange();
}

} // namespace tensorbench::ui
