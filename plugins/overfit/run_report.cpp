// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/overfit/run_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace tensorbench {

std::string describeOptimizer(const models::OptimizerChoice& optimizer)
{
    return optimizer.rate ? fmt::format("{} at {:g}", optimizer.name, *optimizer.rate)
                          : "the script's train_step";
}

Json lossAxes(std::optional<double> threshold, bool logarithmic)
{
    Json options = {{"y_log", logarithmic}, {"x_title", "Step"}, {"y_title", "Loss"}};
    if (threshold && std::isfinite(*threshold))
        options["guides"] =
            Json::array({{{"label", fmt::format("threshold {:.3g}", *threshold)}, {"y", *threshold}}});
    return options;
}

std::vector<Column> runColumns()
{
    return {{"optimizer", "", "Optimizer"},
            {"lr", "", "Learning rate"},
            {"steps", "", "Steps"},
            {"final_loss", "", "Final loss"},
            {"threshold_step", "", "Under the threshold at step"}};
}

std::vector<Json> runRow(const overfit::Run& run, Json rate)
{
    const auto under =
        std::ranges::find_if(run.losses, [&](double loss) { return loss < run.fit.threshold; });
    return {run.optimizer.name, std::move(rate), run.losses.size(), run.fit.loss,
            under == run.losses.end() ? Json() : Json(under - run.losses.begin())};
}

} // namespace tensorbench
