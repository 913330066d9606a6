// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/embed/size_report.h"

#include "core/embedding/names.h"
#include "core/embedding/tables/quantisation.h"
#include "plugins/embed/shapes_report.h"
#include "plugins/embed/sweep.h"

#include <fmt/format.h>

namespace tensorbench::embedding {

void reportSizes(const Job& job, const Experiment& experiment)
{
    reportTables(job, experiment, experiment.configurations().front(), {});
    job.chart({.id = "table_bytes",
               .kind = "bar",
               .title = "Bytes per table",
               .table = "tables",
               .x = "name",
               .y = {"table_bytes", "bytes_per_batch"},
               .options = {{"y_log", true}}});

    job.table("precisions", "Size and error of each precision",
              {{"precision", "", "Precision"},
               {"table_bytes", "B", "Size of the tables"},
               {"relative_error", "", "Relative RMS error"}});
    for (const std::string_view name : weightTypeNames) {
        const Layout layout = experiment.layout(named<WeightType>(weightTypeNames, name).value());
        job.row("precisions", {name, layout.bytes, quantisationError(experiment.shapes, layout.format)});
    }
    job.chart({.id = "precisions",
               .kind = "scatter",
               .title = "Size against quantisation error",
               .table = "precisions",
               .x = "table_bytes",
               .y = {"relative_error"},
               .series = "precision"});
}

void reportTables(const Job& job, const Experiment& experiment, const Configuration& configuration,
                  const std::vector<double>& seconds)
{
    job.table("tables", fmt::format("Tables ({})", configurationLabel(experiment, configuration)),
              {{"table", "", "Table"},
               {"rows", "", "Rows"},
               {"dim", "", "Width"},
               {"bag_size", "", "Bag size"},
               {"table_bytes", "B", "Size"},
               {"bytes_per_batch", "B", "Bytes per batch"},
               {"seconds_per_batch", "s", "Time on one thread"},
               {"bags_per_batch", "", "Bags per batch"},
               {"name", "", "Name"}});
    const std::vector<Json> labels = tableLabels(experiment.shapes);
    Json rows = Json::array();
    const Layout layout = experiment.layout(configuration.precision);
    for (std::size_t index = 0; index < layout.tables.size(); ++index) {
        const Table& table = layout.tables[index];
        rows.push_back({index, table.rows, table.dim, plainNumber(configuration.bagSizes[index]),
                        table.bytes(), plainNumber(experiment.tableBytesPerBatch(configuration, index)),
                        seconds.empty() ? Json() : Json(seconds[index]),
                        plainNumber(configuration.bagCounts[index]), labels[index]});
    }
    job.rows("tables", std::move(rows));
}

} // namespace tensorbench::embedding
