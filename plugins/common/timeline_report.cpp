// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/common/timeline_report.h"

#include <algorithm>

namespace tensorbench::memory {
namespace {

struct TextColumn {
    Column column;
    Timeline::TextId Timeline::Block::* member;
};

std::vector<TextColumn> textColumnsOf(const Timeline& timeline)
{
    using Block = Timeline::Block;
    std::vector<TextColumn> columns{{{"name", "", "Tensor"}, &Block::name},
                                    {{"shape", "", "Shape"}, &Block::shape},
                                    {{"dtype", "", "Type"}, &Block::dtype},
                                    {{"role", "", "Role"}, &Block::role},
                                    {{"operator", "", "Operator"}, &Block::operatorName}};
    std::erase_if(columns, [&](const TextColumn& column) {
        return std::ranges::all_of(timeline.blocks, [&](const Block& block) {
            return block.*column.member == Timeline::TextId::None;
        });
    });
    return columns;
}

Json frameCell(Timeline::FrameId frame)
{
    return frame == Timeline::FrameId::None ? Json() : Json(static_cast<std::int64_t>(frame));
}

/// Sends the rows in pieces, so that neither side holds a large table as one event.
/// `fill(item, cells)` appends an item's cells.
template <typename Item, typename Fill>
void sendTable(const Job& job, const std::string& name, const std::string& title,
               const std::vector<Column>& columns, const std::vector<Item>& items, Fill fill)
{
    constexpr std::size_t rowsPerEvent = 2000;
    job.table(name, title, columns);
    for (std::size_t first = 0; first < items.size(); first += rowsPerEvent) {
        job.throwIfStopped();
        Json::array_t rows;
        for (std::size_t index = first; index < std::min(first + rowsPerEvent, items.size()); ++index) {
            Json::array_t cells;
            cells.reserve(columns.size());
            fill(items[index], cells);
            rows.emplace_back(std::move(cells));
        }
        job.rows(name, std::move(rows));
    }
}

void sendBlocks(const Job& job, const Timeline& timeline, const std::vector<TextColumn>& texts,
                const std::string& framesTitle)
{
    std::vector<Column> columns{{"allocated_at", "", "Allocated at"},
                                {"freed_at", "", "Freed at"},
                                {"bytes", "B", "Size"},
                                {"frame", "", framesTitle}};
    for (const TextColumn& text : texts)
        columns.push_back(text.column);
    sendTable(job, "blocks", "Blocks", columns, timeline.blocks,
              [&](const Timeline::Block& block, Json::array_t& cells) {
                  cells.emplace_back(block.allocatedAt);
                  cells.push_back(block.freedAt == Timeline::never ? Json() : Json(block.freedAt));
                  cells.emplace_back(block.bytes);
                  cells.push_back(frameCell(block.frame));
                  for (const TextColumn& text : texts)
                      cells.emplace_back(timeline.text(block.*text.member));
              });
}

} // namespace

void sendTimeline(const Job& job, const Timeline& timeline, const TimelineView& view)
{
    const std::vector<TextColumn> texts = textColumnsOf(timeline);
    sendBlocks(job, timeline, texts, view.framesTitle);
    sendTable(job, "frames", "Frames", {{"id", "", "Id"}, {"parent", "", "Parent"}, {"label", "", "Label"}},
              timeline.frames(), [&](const Timeline::Frame& frame, Json::array_t& cells) {
                  cells = {&frame - timeline.frames().data(), frameCell(frame.parent),
                           timeline.text(frame.label)};
              });
    sendTable(job, "spans", "Spans",
              {{"level", "", "Level"}, {"start", "", "Start"}, {"end", "", "End"}, {"label", "", "Label"}},
              timeline.spans, [](const Timeline::Span& span, Json::array_t& cells) {
                  cells = {span.level, span.start, span.end, span.label};
              });
    sendTable(job, "reserved", "Reserved memory", {{"event", "", "Event"}, {"bytes", "B", "Reserved"}},
              timeline.reserved,
              [](const Timeline::Level& level, Json::array_t& cells) { cells = {level.event, level.bytes}; });

    std::vector<std::string> details;
    details.reserve(texts.size());
    for (const TextColumn& text : texts)
        details.push_back(text.column.name);
    job.chart({.id = view.id,
               .kind = "memory",
               .title = view.title,
               .table = "blocks",
               .x = "allocated_at",
               .y = {"bytes"},
               .series = std::ranges::count(details, "role") > 0 ? "role" : "",
               .options = {{"end", "freed_at"},
                           {"details", details},
                           // The roles keep the colours that they have in batch's other charts.
                           {"order", {"weights", "gradients", "optimizer", "activations", "temporaries"}},
                           {"frame", "frame"},
                           {"frames", "frames"},
                           {"frames_title", view.framesTitle},
                           {"spans", "spans"},
                           {"reserved", "reserved"},
                           {"guides", view.guides}}});
}

} // namespace tensorbench::memory
