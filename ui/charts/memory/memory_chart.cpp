// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/charts/chart_view.h"
#include "ui/charts/memory/block_loader.h"
#include "ui/charts/memory/live_flame.h"
#include "ui/charts/memory/live_pane.h"
#include "ui/charts/memory/timeline_plot.h"
#include "ui/support/widgets.h"

namespace tensorbench::ui {
namespace {

constexpr int printedCaptionHeight = 38;

/// A timeline of blocks above what is alive at one moment. It keeps the moment and the marked block.
class MemoryChart : public ChartView {
public:
    MemoryChart() : m_timeline(new TimelinePlot), m_live(new LivePane)
    {
        setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
        for (QWidget* part : std::initializer_list<QWidget*>{m_timeline, m_live})
            part->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
        QVBoxLayout* column = makeColumn(this, 0, 4);
        column->addWidget(m_timeline, 8);
        column->addWidget(m_live, 7);
        connect(m_timeline, &ChartView::zoomChanged, this, &ChartView::zoomChanged);
        connect(m_timeline, &TimelinePlot::momentPicked, this, &MemoryChart::goTo);
        connect(m_timeline, &TimelinePlot::blockPicked, this, &MemoryChart::pick);
        connect(m_live, &LivePane::blockPicked, this, &MemoryChart::pick);
        connect(m_live, &LivePane::zoomRequested, m_timeline, &TimelinePlot::zoomToMarkedBlock);
        connect(m_live, &LivePane::searchChanged, this, &MemoryChart::searchTimeline);
    }

    QString usage() const override { return m_timeline->usage(); }

    std::vector<QWidget*> makeControls() override
    {
        m_peakButton = makeButton("Go to the peak", "link", [this] { goTo(m_index->peak); });
        m_peakButton->setEnabled(false);
        return {m_peakButton};
    }

    void markRow(int row) override
    {
        const int block = blockOfRow(row);
        if (block != BlockIndex::none && !m_index->blocks[block].isAliveAt(m_moment))
            goTo(m_index->blocks[block].start);
        mark(block);
    }

    void resetZoom() override { m_timeline->resetZoom(); }

    QSize sizeHint() const override { return {600, 560}; }
    /// Its labels wrap, but must not decide its height.
    bool hasHeightForWidth() const override { return false; }

protected:
    std::size_t progressOf(const Chart& chart, const TableRef& table) const override
    {
        // The end counts too, in case a table was replaced by one of the same length.
        std::size_t rows = table.report && table.report->status != Status::Running ? 1 : 0;
        for (const std::string& name : memoryTables(chart))
            rows += TableRef{table.report, name}.get().rows.size();
        return rows;
    }

    bool refresh(Change change) override
    {
        constexpr std::size_t slowToIndex = 50'000;
        if (change != Change::RowsAdded) {
            m_loader.reset();
            m_keepsPlace = false;
            if (table().get().rows.size() > slowToIndex)
                present(std::make_shared<BlockIndex>(), "Reading the blocks…");
        }
        if (!m_loader) {
            m_loader.emplace(chart(), table().report);
            m_loadedProgress = progressOf(chart(), table());
        }
        const auto index = m_loader->poll();
        if (!index)
            return false;
        m_loader.reset();
        present(index, table().get().rows.empty() ? "Waiting for results" : "No blocks to draw");
        m_keepsPlace = true;
        return m_loadedProgress == progressOf(chart(), table());
    }

    void draw(Canvas& canvas, const QSize& size) override
    {
        m_live->catchUp();
        QPainter& painter = canvas.painter();
        const int flameHeight = printedFlameHeight(size.width());
        const int plotHeight = size.height() - flameHeight - printedCaptionHeight;
        m_timeline->print(canvas, {size.width(), plotHeight});
        painter.translate(0, plotHeight);
        const auto printLine = [&](int top, const QString& text, const QFont& font, const QColor& color) {
            painter.setFont(shrunkToFit(font, text, size.width()));
            painter.setPen(color);
            painter.drawText(QRect(0, top, size.width(), 16), Qt::AlignVCenter | Qt::TextSingleLine,
                             painter.fontMetrics().elidedText(text, Qt::ElideRight, size.width()));
        };
        printLine(2, m_live->caption(), textFont(11, QFont::DemiBold), colors().text);
        printLine(18, m_live->totals(), textFont(10), colors().muted);
        painter.translate(0, printedCaptionHeight);
        if (LiveFlame* flame = m_live->flame())
            flame->print(canvas, {size.width(), flameHeight});
    }

    int pageHeight(int width) const override
    {
        m_live->catchUp();
        return m_timeline->printHeight(width) + printedCaptionHeight + printedFlameHeight(width);
    }

private:
    int printedFlameHeight(int width) const
    {
        constexpr int tallest = 260;
        return m_live->flame() ? std::min(m_live->flame()->printHeight(width), tallest) : 0;
    }

    int blockOfRow(int row) const
    {
        return row >= 0 && row < std::ssize(m_index->blockOfRow) ? m_index->blockOfRow[row]
                                                                 : BlockIndex::none;
    }

    void present(const std::shared_ptr<const BlockIndex>& index, const QString& whyEmpty)
    {
        const bool followsPeak = !m_keepsPlace || m_moment == m_index->peak;
        if (!m_keepsPlace) {
            m_markedRow = BlockIndex::none;
            resetZoom();
        }
        m_index = index;
        m_timeline->showIndex(index, whyEmpty);
        goTo(followsPeak ? index->peak : std::clamp(m_moment, index->first, index->last));
        mark(blockOfRow(m_markedRow));
        searchTimeline();
    }

    void searchTimeline()
    {
        if (m_live->searchText().isEmpty())
            return m_timeline->showFound({});
        if (std::exchange(m_isSearching, true))
            return;
        inBackground(
            this,
            [this, index = m_index, text = m_live->searchText()]() -> Continuation {
                return [this, index, text, isFound = searchAllBlocks(*index, text)] {
                    m_isSearching = false;
                    if (index == m_index && text == m_live->searchText())
                        m_timeline->showFound(isFound);
                    else
                        searchTimeline();
                };
            },
            [this](const QString&) { m_isSearching = false; });
    }

    void goTo(Moment moment)
    {
        m_moment = moment;
        m_timeline->setMoment(moment);
        m_live->showMoment(m_index, moment);
        if (m_peakButton)
            m_peakButton->setEnabled(moment != m_index->peak);
    }

    void mark(int block)
    {
        m_markedRow = block == BlockIndex::none ? block : m_index->blocks[block].row;
        m_timeline->markBlock(block);
        m_live->markBlock(block);
    }

    void pick(int block)
    {
        const int earlier = m_markedRow;
        mark(block);
        if (m_markedRow != earlier)
            emit rowPicked(m_markedRow);
    }

    TimelinePlot* m_timeline;
    LivePane* m_live;
    QPushButton* m_peakButton = nullptr;
    std::optional<BlockLoader> m_loader;
    std::size_t m_loadedProgress = 0;
    std::shared_ptr<const BlockIndex> m_index = std::make_shared<BlockIndex>();
    bool m_keepsPlace = false; ///< The next index only adds rows to this one.
    bool m_isSearching = false;
    Moment m_moment = 0;
    int m_markedRow = BlockIndex::none;
};

} // namespace

std::unique_ptr<ChartView> makeMemoryChart()
{
    return std::make_unique<MemoryChart>();
}

} // namespace tensorbench::ui
