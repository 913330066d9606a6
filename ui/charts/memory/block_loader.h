// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/charts/memory/block_index.h"

#include <future>

namespace tensorbench::ui {

/// Indexes a memory chart's tables on another thread. Those of a running job are first copied, a
/// slice at a time, because the GUI thread may still change them.
class BlockLoader {
public:
    BlockLoader(Chart chart, std::shared_ptr<const Report> report);

    /// Works or waits for a few milliseconds. Null until the index is ready, which it returns once.
    std::shared_ptr<const BlockIndex> poll();

private:
    bool copySlice();

    Chart m_chart;
    std::shared_ptr<const Report> m_report;
    Report m_copy;
    std::future<BlockIndex> m_index;
};

} // namespace tensorbench::ui
