// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/embed/cache_report.h"

#include "core/embedding/names.h"
#include "core/embedding/requests/hit_curve.h"
#include "plugins/embed/shapes_report.h"

#include <fmt/format.h>

#include <numeric>
#include <set>

namespace tensorbench::embedding {
namespace {

constexpr std::array hitPercentages{90, 99};
/// More curves than this cannot be told apart.
constexpr std::size_t mostHitCurves = 8;

/// The powers of two, and the sizes at which the curve reaches each percentage and its top.
std::set<std::int64_t> reportedCacheSizes(const HitCurve& curve)
{
    std::set<std::int64_t> sizes{curve.distinctRows(), curve.rowsForPercentOfHits(100)};
    for (std::int64_t rows = 1; rows < curve.distinctRows(); rows *= 2)
        sizes.insert(rows);
    for (const int percent : hitPercentages)
        sizes.insert(curve.rowsForPercentOfHits(percent));
    sizes.erase(0);
    return sizes;
}

std::set<std::size_t> busiestTables(const Trace& trace, std::size_t tableCount)
{
    std::vector<std::size_t> tables(tableCount);
    std::iota(tables.begin(), tables.end(), 0);
    std::ranges::stable_sort(tables, std::greater(),
                             [&](std::size_t table) { return trace.lookupsOf(table).size(); });
    tables.resize(std::min(tableCount, mostHitCurves));
    return {tables.begin(), tables.end()};
}

void declareCacheTables(const Job& job, const std::string& precision, std::size_t tableCount)
{
    std::vector<Column> columns{{"table", "", "Table"},
                                {"lookups", "", "Lookups"},
                                {"distinct_rows", "", "Distinct rows"},
                                {"best_hit_rate", "", "Best hit rate"}};
    for (const int percent : hitPercentages) {
        columns.push_back(
            {fmt::format("rows_{}", percent), "", fmt::format("Rows for {}% of hits", percent)});
        columns.push_back({fmt::format("bytes_{}", percent), "B", fmt::format("Memory for {}%", percent)});
    }
    job.table("cache_sizes", fmt::format("Cache that most hits need ({})", precision), columns);
    job.table("cache", fmt::format("Hit rates of LRU caches ({}; a row's first lookup is a miss)", precision),
              {{"table", "", "Table"},
               {"rows", "", "Cached rows"},
               {"hit_rate", "", "Hit rate"},
               {"bytes", "B", "Cache size"},
               {"charted_percent", "%", "Hit rate"}});
    job.chart(
        {.id = "cache",
         .kind = "line",
         .title = tableCount > mostHitCurves
                      ? fmt::format("Hit rate against cache size, in the {} busiest tables", mostHitCurves)
                      : "Hit rate against cache size",
         .table = "cache",
         .x = "bytes",
         .y = {"charted_percent"},
         .series = "table",
         .options = {{"x_log", true}}});
}

} // namespace

void reportCaching(const Job& job, const Experiment& experiment)
{
    if (!experiment.trace)
        return;
    job.progress(-1, "Finding the hit rates");
    const Layout layout = experiment.layout(experiment.precisions.front());
    const std::string precision = nameOf(layout.format.type);
    const std::vector<Json> labels = tableLabels(experiment.shapes);
    const std::set<std::size_t> charted = busiestTables(*experiment.trace, labels.size());
    declareCacheTables(job, precision, labels.size());

    std::array<std::int64_t, hitPercentages.size()> totalBytes{};
    Json needs = Json::array();
    for (std::size_t table = 0; table < labels.size(); ++table) {
        const HitCurve curve(experiment.trace->lookupsOf(table), [&] { job.throwIfStopped(); });
        const std::int64_t stride = layout.tables[table].stride;
        const auto hitRate = [&](std::int64_t rows) {
            return static_cast<double>(curve.hits(rows)) / static_cast<double>(curve.lookups());
        };
        Json points = Json::array();
        for (const std::int64_t rows : reportedCacheSizes(curve))
            points.push_back({labels[table], rows, hitRate(rows), rows * stride,
                              charted.contains(table) ? Json(100 * hitRate(rows)) : Json()});
        job.rows("cache", std::move(points));

        needs.push_back({labels[table], curve.lookups(), curve.distinctRows(),
                         curve.lookups() > 0 ? Json(hitRate(curve.distinctRows())) : Json()});
        for (std::size_t level = 0; level < hitPercentages.size(); ++level) {
            const std::int64_t rows = curve.rowsForPercentOfHits(hitPercentages.at(level));
            needs.back().push_back(rows);
            needs.back().push_back(rows * stride);
            totalBytes.at(level) += rows * stride;
        }
    }
    job.rows("cache_sizes", std::move(needs));
    for (std::size_t level = 0; level < hitPercentages.size(); ++level)
        job.headline({fmt::format("cache_bytes_{}", hitPercentages.at(level)), "B",
                      fmt::format("Cache for {}% of hits ({})", hitPercentages.at(level), precision)},
                     totalBytes.at(level));
}

} // namespace tensorbench::embedding
