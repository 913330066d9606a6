// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/charts/memory/block_loader.h"

#include "core/base/stopwatch.h"
#include "ui/runs/run.h"

#include <QThreadPool>

namespace tensorbench::ui {

BlockLoader::BlockLoader(Chart chart, std::shared_ptr<const Report> report)
    : m_chart(std::move(chart)), m_report(std::move(report))
{
}

std::shared_ptr<const BlockIndex> BlockLoader::poll()
{
    if (!m_index.valid()) {
        const bool mayChange = m_report->status == Status::Running;
        if (mayChange && !copySlice())
            return nullptr;
        // A run frees a large report on another thread.
        const auto fixed = mayChange ? Run(std::move(m_copy)).sharedReport() : m_report;
        const auto task = std::make_shared<std::packaged_task<BlockIndex()>>(
            [chart = m_chart, fixed] { return indexBlocks(chart, fixed); });
        m_index = task->get_future();
        QThreadPool::globalInstance()->start([task] { (*task)(); });
    }
    if (m_index.wait_for(std::chrono::milliseconds(4)) != std::future_status::ready)
        return nullptr;
    return std::make_shared<const BlockIndex>(m_index.get());
}

bool BlockLoader::copySlice()
{
    constexpr double sliceSeconds = 0.008;
    const Stopwatch slice;
    for (const std::string& name : memoryTables(m_chart)) {
        const Table* table = m_report->findTable(name);
        if (!table)
            continue;
        if (!m_copy.findTable(name))
            m_copy.tables.push_back({.name = name, .columns = table->columns});
        Table& copy = *std::ranges::find(m_copy.tables, name, &Table::name);
        copy.rows.reserve(table->rows.size());
        while (copy.rows.size() < table->rows.size()) {
            // A table that was started again meanwhile may have other columns.
            copy.rows.emplace_back(table->rows[copy.rows.size()]).resize(copy.columns.size());
            if (copy.rows.size() % 256 == 0 && slice.seconds() > sliceSeconds)
                return false;
        }
    }
    return true;
}

} // namespace tensorbench::ui
