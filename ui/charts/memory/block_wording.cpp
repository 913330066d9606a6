// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/charts/memory/block_wording.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "core/report/cells.h"
#include "ui/charts/chart_options.h"
#include "ui/support/strings.h"

#include <QStringList>

namespace tensorbench::ui {

std::vector<BlockColumn> blockColumns(const BlockIndex& index)
{
    using Kind = BlockColumn::Kind;
    const Table& table = index.table.get();
    const Chart& chart = index.chart;
    std::vector<BlockColumn> columns;
    if (const auto name = table.columnIndex("name"))
        columns.push_back({Kind::Name, table.columns[*name]});
    else if (!index.frames.empty())
        columns.push_back({Kind::Name, {.title = "Allocated by"}});
    columns.push_back({Kind::Size, {.unit = "B", .title = "Size"}});
    std::vector<std::string> listed = chart.y;
    listed.insert(listed.end(), {"name", chart.x, textOption(chart, "end")});
    for (const std::size_t source : withDetails({}, chart, table)) {
        if (std::ranges::count(listed, table.columns[source].name) == 0) {
            columns.push_back({Kind::Detail, table.columns[source], source});
            listed.push_back(table.columns[source].name);
        }
    }
    columns.push_back({Kind::Start, {.title = "From"}});
    columns.push_back({Kind::End, {.title = "Until"}});
    return columns;
}

Json blockCell(const BlockIndex& index, int block, const BlockColumn& column)
{
    const BlockIndex::Block& facts = index.blocks[block];
    switch (column.kind) {
    case BlockColumn::Kind::Name: {
        const std::string name = givenName(index, block);
        return name.empty() && facts.frame != BlockIndex::none ? index.frames[facts.frame].label : name;
    }
    case BlockColumn::Kind::Size:
        return facts.bytes;
    case BlockColumn::Kind::Start:
        return facts.start;
    case BlockColumn::Kind::End:
        return facts.end == BlockIndex::never ? Json("the end") : Json(facts.end);
    default:
        return index.table.cell(facts.row, column.source);
    }
}

std::string givenName(const BlockIndex& index, int block)
{
    return exactCell(index.table.cell(index.blocks[block].row, index.table.get().columnIndex("name")));
}

QColor colorOfSeries(const BlockIndex& index, std::size_t series, const Theme& colors)
{
    // The last colour is grey.
    const auto& [name, color] = index.series[series];
    const bool isGrey = (name == "unknown" || name == "Other") && index.colorCount < colors.series.size();
    return isGrey ? colors.series.back() : colors.seriesColor(color, index.colorCount);
}

QString bytesText(ByteCount bytes)
{
    return toQt(formatBytes(static_cast<double>(bytes)));
}

QString framesTitle(const BlockIndex& index)
{
    const std::string title = textOption(index.chart, "frames_title");
    return title.empty() ? "Stack" : toQt(shortened(title, 40));
}

QString describeFrames(const BlockIndex& index, int inner, int outer, int mostLines)
{
    QStringList lines;
    int omitted = 0;
    for (int frame = inner; frame != BlockIndex::none;
         frame = frame == outer ? BlockIndex::none : index.frames[frame].parent) {
        if (lines.size() < mostLines)
            lines << "  " + toQt(index.frames[frame].label);
        else
            ++omitted;
    }
    if (omitted > 0)
        lines << QString("  and %1 more").arg(omitted);
    return framesTitle(index) + ", innermost first:\n" + lines.join('\n');
}

QString describeBlock(const BlockIndex& index, int block, int mostFrames)
{
    QStringList lines;
    for (const BlockColumn& column : blockColumns(index)) {
        const std::string text = column.kind == BlockColumn::Kind::Name
                                     ? givenName(index, block)
                                     : displayCell(blockCell(index, block, column), column.heading.unit);
        if (!text.empty())
            lines << toQt(columnTitle(column.heading) + ": " + text);
    }
    if (const int frame = index.blocks[block].frame; frame != BlockIndex::none)
        lines << describeFrames(index, frame, BlockIndex::none, mostFrames);
    return lines.join('\n');
}

QString describeMoment(const BlockIndex& index, Moment moment, ByteCount allocated)
{
    QString text = QString(moment == index.peak ? "The peak, at event %1" : "Event %1").arg(moment);
    QStringList spans;
    for (std::size_t band = 0; band < index.bands.size(); ++band) {
        if (const BlockIndex::Span* span = index.spanAt(band, moment); span && !span->label.empty())
            spans << toQt(shortened(span->label, 60));
    }
    if (!spans.isEmpty())
        text += " (" + spans.join(", ") + ")";
    text += ": " + bytesText(allocated) + " allocated";
    if (const auto reserved = index.reservedIn(moment, moment + 1)) {
        text += ", " + bytesText(*reserved) + " reserved";
        if (*reserved > allocated)
            text += ", " + bytesText(*reserved - allocated) + " of it unused";
    }
    return text;
}

} // namespace tensorbench::ui
