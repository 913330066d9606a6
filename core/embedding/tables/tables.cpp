// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/tables/tables.h"

#include "core/embedding/tables/quantisation.h"

#include <algorithm>
#include <map>

namespace tensorbench::embedding {
namespace {

constexpr std::int64_t tableAlignment = 128;

std::int64_t roundUp(std::int64_t value, std::int64_t multiple)
{
    return (value + multiple - 1) / multiple * multiple;
}

/// Quantised rows from which tables of one width are filled, at the speed of a copy.
class RowPool {
public:
    RowPool(const Table& like, std::int64_t rowsToFill, RowFormat format, Random& random)
        : m_rows(std::min<std::int64_t>(4 * rowsToFill, std::max(16, 65'536 / like.dim))),
          m_bytes(m_rows * like.stride)
    {
        std::vector<float> values(like.dim);
        for (std::int64_t row = 0; row < m_rows; ++row) {
            drawNormalValues(random, values);
            encodeRow(values, format, &m_bytes[row * like.stride]);
        }
    }

    void fill(const Table& table, std::uint8_t* start, Random& random, const Heartbeat& heartbeat) const
    {
        for (std::int64_t row = 0; row < table.rows;) {
            heartbeat();
            const std::int64_t first = random.below(m_rows);
            const std::int64_t count = std::min(m_rows - first, table.rows - row);
            std::copy_n(&m_bytes[first * table.stride], count * table.stride, start + row * table.stride);
            row += count;
        }
    }

private:
    std::int64_t m_rows;
    std::vector<std::uint8_t> m_bytes;
};

} // namespace

Layout::Layout(const Shapes& shapes, RowFormat rowFormat, int rowAlignment) : format(rowFormat)
{
    for (const Shape& shape : shapes) {
        const auto stride = static_cast<int>(roundUp(rowBytes(format.type, shape.dim), rowAlignment));
        tables.push_back({shape.rows, shape.dim, stride, bytes, totalDim});
        bytes += roundUp(tables.back().bytes(), tableAlignment);
        totalDim += shape.dim;
    }
}

Tables::Tables(Layout layout, PageSize pageSize, std::uint64_t seed, const Heartbeat& heartbeat)
    : m_layout(std::move(layout)), m_pageSize(pageSize), m_memory(m_layout.bytes + readableSlack, pageSize)
{
    std::map<int, std::vector<Table>> byWidth;
    for (const Table& table : m_layout.tables)
        byWidth[table.dim].push_back(table);
    Random random(seed);
    for (const auto& [dim, tables] : byWidth) {
        const RowPool pool(tables.front(), std::ranges::max(tables, {}, &Table::rows).rows, m_layout.format,
                           random);
        for (const Table& table : tables)
            pool.fill(table, m_memory.data() + table.offset, random, heartbeat);
    }
}

} // namespace tensorbench::embedding
