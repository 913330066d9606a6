// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/tables/pages.h"
#include "core/embedding/tables/row_format.h"
#include "core/embedding/tables/shapes.h"

#include <functional>

namespace tensorbench::embedding {

/// Called often during long work. It throws to stop the work.
using Heartbeat = std::function<void()>;

inline constexpr int cpuRowAlignment = 1;
inline constexpr int gpuRowAlignment = 16;

struct Table {
    std::int64_t rows = 0;
    int dim = 0;
    int stride = 0;          ///< Bytes from one row to the next.
    std::int64_t offset = 0; ///< Of the first row, in bytes.
    int firstColumn = 0;     ///< In a pooled output row.

    std::int64_t bytes() const { return rows * stride; }
};

/// Where FBGEMM puts each table in the one buffer that holds them all.
struct Layout {
    Layout(const Shapes& shapes, RowFormat rowFormat, int rowAlignment);

    RowFormat format;
    std::vector<Table> tables;
    std::int64_t bytes = 0;
    int totalDim = 0;
};

/// Tables of quantised normal values.
class Tables {
public:
    Tables(Layout layout, PageSize pageSize, std::uint64_t seed, const Heartbeat& heartbeat);

    const Layout& layout() const { return m_layout; }
    const Pages& memory() const { return m_memory; }
    PageSize pageSize() const { return m_pageSize; }
    const std::uint8_t* row(const Table& table, std::int64_t index) const
    {
        return m_memory.data() + table.offset + index * table.stride;
    }

private:
    Layout m_layout;
    PageSize m_pageSize;
    Pages m_memory;
};

} // namespace tensorbench::embedding
