// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/charts/memory/block_index.h"

#include "core/report/cells.h"
#include "ui/charts/chart_options.h"

#include <algorithm>
#include <map>
#include <unordered_map>

namespace tensorbench::ui {
namespace {

/// A whole number that a double holds exactly, with room to spare for the axis.
std::optional<std::int64_t> wholeCell(const Json& cell)
{
    const double number = cellNumber(cell);
    return std::abs(number) <= 1e15 ? std::optional<std::int64_t>(std::llround(number)) : std::nullopt;
}

/// Reads one column from the rows of a table. A column that is not there is all null.
class ColumnReader {
public:
    ColumnReader(const Table& table, const std::string& name)
        : m_column(name.empty() ? std::nullopt : table.columnIndex(name))
    {
    }

    bool exists() const { return m_column.has_value(); }
    const Json& operator()(const std::vector<Json>& row) const
    {
        static const Json null;
        return m_column ? row[*m_column] : null;
    }

private:
    std::optional<std::size_t> m_column;
};

class BlockIndexer {
public:
    BlockIndexer(const Chart& chart, const std::shared_ptr<const Report>& report)
        : m_index{.chart = chart, .table = {report, chart.table}}
    {
    }

    BlockIndex build() &&
    {
        readFrames();
        readBlocks();
        orderStack();
        listEvents();
        readSpans();
        readReservations();
        readGuides();
        return std::move(m_index);
    }

private:
    const Table& tableFor(const char* option) const
    {
        static const Table absent;
        const Table* table = m_index.table.report->findTable(textOption(m_index.chart, option));
        return table ? *table : absent;
    }

    void include(Moment moment)
    {
        m_index.first = std::min(m_index.first, moment);
        m_index.last = std::max(m_index.last, moment);
    }

    /// Knows only the frames read so far, so parents cannot form a cycle.
    int frameWithId(const Json& cell)
    {
        if (cell.is_null())
            return BlockIndex::none;
        const auto id = wholeCell(cell);
        if (const auto found = id ? m_frameOfId.find(*id) : m_frameOfId.end(); found != m_frameOfId.end())
            return found->second;
        ++m_index.faultyRows;
        return BlockIndex::none;
    }

    void readFrames()
    {
        const Table& table = tableFor("frames");
        const ColumnReader idOf(table, "id");
        const ColumnReader parentOf(table, "parent");
        const ColumnReader labelOf(table, "label");
        for (const std::vector<Json>& row : table.rows) {
            const auto id = wholeCell(idOf(row));
            if (!id || m_frameOfId.contains(*id)) {
                ++m_index.faultyRows;
                continue;
            }
            m_index.frames.push_back({frameWithId(parentOf(row)), exactCell(labelOf(row))});
            m_frameOfId[*id] = static_cast<int>(m_index.frames.size()) - 1;
        }
    }

    int seriesNamed(const std::string& name)
    {
        std::vector<BlockIndex::Series>& all = m_index.series;
        if (const auto known = std::ranges::find(all, name, &BlockIndex::Series::name); known != all.end())
            return static_cast<int>(known - all.begin());
        if (all.size() < BlockIndex::mostSeries)
            all.push_back({name, all.size()});
        else
            all.back().name = "All others";
        return static_cast<int>(all.size()) - 1;
    }

    void readBlocks()
    {
        const Chart& chart = m_index.chart;
        const Table& table = m_index.table.get();
        const ColumnReader startOf(table, chart.x);
        const ColumnReader endOf(table, textOption(chart, "end"));
        const ColumnReader bytesOf(table, chart.y.empty() ? "" : chart.y.front());
        const ColumnReader frameOf(table, m_index.frames.empty() ? "" : textOption(chart, "frame"));
        const ColumnReader seriesOf(table, chart.series);
        for (const Json& name : listOption(chart, "order"))
            seriesNamed(exactCell(name));
        const std::string unnamed = seriesOf.exists() ? "Other" : "Allocated";
        // All sizes together must not overflow.
        ByteCount room = std::numeric_limits<ByteCount>::max();
        m_index.blocks.reserve(table.rows.size());
        for (int number = 0; number < std::ssize(table.rows); ++number) {
            const std::vector<Json>& row = table.rows[number];
            const auto start = wholeCell(startOf(row));
            const auto end =
                endOf.exists() && endOf(row).is_null() ? BlockIndex::never : wholeCell(endOf(row));
            const auto bytes = wholeCell(bytesOf(row));
            if (!start || !end || !bytes || *end < *start || *bytes < 0 || *bytes > room) {
                ++m_index.faultyRows;
                continue;
            }
            room -= *bytes;
            const std::string name = exactCell(seriesOf(row));
            const int series = seriesNamed(name.empty() ? unnamed : name);
            m_index.blocks.push_back({*start, *end, *bytes, number, frameWithId(frameOf(row)), series});
        }
    }

    /// Also drops the series that `order` names but no block has.
    void orderStack()
    {
        std::vector<BlockIndex::Series>& series = m_index.series;
        m_index.colorCount = series.size();
        Moment latest = std::numeric_limits<Moment>::min();
        for (const BlockIndex::Block& block : m_index.blocks)
            latest = std::max(latest, block.end == BlockIndex::never ? block.start : block.end);
        std::vector<double> weights(series.size());
        std::vector<double> weightedLives(series.size());
        for (const BlockIndex::Block& block : m_index.blocks) {
            const auto weight = static_cast<double>(block.bytes + 1);
            weights[block.series] += weight;
            weightedLives[block.series] +=
                weight * static_cast<double>(std::min(block.end, latest) - block.start);
        }
        std::erase_if(series, [&](const BlockIndex::Series& each) { return weights[each.color] == 0; });
        std::ranges::stable_sort(series, {}, [&](const BlockIndex::Series& each) {
            return -weightedLives[each.color] / weights[each.color];
        });
        std::vector<int> placeOfColor(m_index.colorCount);
        for (int place = 0; place < std::ssize(series); ++place)
            placeOfColor[series[place].color] = place;
        for (BlockIndex::Block& block : m_index.blocks)
            block.series = placeOfColor[block.series];
        const auto isLower = [](const BlockIndex::Block& one, const BlockIndex::Block& other) {
            return std::tie(one.series, one.start, other.end) < std::tie(other.series, other.start, one.end);
        };
        std::ranges::stable_sort(m_index.blocks, isLower);
    }

    void listEvents()
    {
        std::vector<BlockIndex::Event>& events = m_index.events;
        events.reserve(2 * m_index.blocks.size());
        m_index.blockOfRow.assign(m_index.table.get().rows.size(), BlockIndex::none);
        for (int number = 0; number < std::ssize(m_index.blocks); ++number) {
            const BlockIndex::Block& block = m_index.blocks[number];
            m_index.blockOfRow[block.row] = number;
            events.push_back({block.start, block.bytes, number, block.series});
            if (block.end != BlockIndex::never)
                events.push_back({block.end, -block.bytes, number, block.series});
        }
        if (events.empty())
            return;
        std::ranges::stable_sort(
            events, [](const auto& one, const auto& other) { return one.moment < other.moment; });
        m_index.first = m_index.peak = events.front().moment;
        m_index.last = events.back().moment;
        ByteCount total = 0;
        for (std::size_t place = 0; place < events.size(); ++place) {
            total += events[place].change;
            const bool endsMoment =
                place + 1 == events.size() || events[place + 1].moment > events[place].moment;
            if (endsMoment && total > m_index.peakBytes) {
                m_index.peakBytes = total;
                m_index.peak = events[place].moment;
            }
        }
    }

    void readSpans()
    {
        constexpr std::int64_t levels = 4;
        const Table& table = tableFor("spans");
        const ColumnReader levelOf(table, "level");
        const ColumnReader startOf(table, "start");
        const ColumnReader endOf(table, "end");
        const ColumnReader labelOf(table, "label");
        std::map<std::int64_t, std::vector<BlockIndex::Span>> bands;
        for (const std::vector<Json>& row : table.rows) {
            const auto level = wholeCell(levelOf(row));
            const auto start = wholeCell(startOf(row));
            const auto end = wholeCell(endOf(row));
            if (!level || !start || !end || *level < 0 || *level >= levels || *end < *start) {
                ++m_index.faultyRows;
            } else if (*end > *start) {
                bands[*level].push_back({*start, *end, exactCell(labelOf(row))});
                include(*start);
                include(*end - 1);
            }
        }
        for (auto& [level, spans] : bands) {
            std::ranges::stable_sort(spans, {}, &BlockIndex::Span::start);
            m_index.bands.push_back(std::move(spans));
        }
    }

    void readReservations()
    {
        const Table& table = tableFor("reserved");
        const ColumnReader momentOf(table, "event");
        const ColumnReader bytesOf(table, "bytes");
        std::map<Moment, ByteCount> steps;
        for (const std::vector<Json>& row : table.rows) {
            const auto moment = wholeCell(momentOf(row));
            const auto bytes = wholeCell(bytesOf(row));
            if (moment && bytes && *bytes >= 0)
                steps[*moment] = *bytes;
            else
                ++m_index.faultyRows;
        }
        for (const auto& [moment, bytes] : steps) {
            m_index.reservations.push_back({moment, bytes});
            include(moment);
        }
    }

    void readGuides()
    {
        for (const Json& guide : listOption(m_index.chart, "guides")) {
            for (const bool isMoment : {true, false}) {
                const char* key = isMoment ? "x" : "y";
                const auto value = guide.contains(key) ? wholeCell(guide.at(key)) : std::nullopt;
                if (value)
                    m_index.guides.push_back(
                        {exactCell(guide.value("label", Json())), isMoment, static_cast<double>(*value)});
                if (value && isMoment)
                    include(*value);
            }
        }
    }

    BlockIndex m_index;
    std::unordered_map<std::int64_t, int> m_frameOfId;
};

} // namespace

std::optional<ByteCount> BlockIndex::reservedIn(Moment start, Moment end) const
{
    auto step = std::ranges::upper_bound(reservations, start, {}, &Reservation::moment);
    if (step != reservations.begin())
        --step;
    std::optional<ByteCount> most;
    for (; step != reservations.end() && step->moment < end; ++step)
        most = std::max(most.value_or(0), step->bytes);
    return most;
}

const BlockIndex::Span* BlockIndex::spanAt(std::size_t band, Moment moment) const
{
    // Where spans overlap, the one that starts last is drawn on top.
    const std::vector<Span>& spans = bands[band];
    const auto later = std::ranges::upper_bound(spans, moment, {}, &Span::start);
    const auto found = std::find_if(std::make_reverse_iterator(later), spans.rend(),
                                    [&](const Span& span) { return span.end > moment; });
    return found == spans.rend() ? nullptr : &*found;
}

std::vector<std::string> memoryTables(const Chart& chart)
{
    std::vector<std::string> names{chart.table};
    std::ranges::transform(tableOptions, std::back_inserter(names),
                           [&](const char* option) { return textOption(chart, option); });
    return names;
}

BlockIndex indexBlocks(const Chart& chart, const std::shared_ptr<const Report>& report)
{
    return BlockIndexer(chart, report).build();
}

} // namespace tensorbench::ui
