// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/tree/trade_off.h"

#include "core/base/units.h"
#include "core/contraction/memory_profile.h"
#include "core/contraction/search/memory_curve.h"
#include "plugins/tree/cost_report.h"
#include "plugins/tree/optimization.h"

#include <fmt/format.h>

namespace tensorbench::contraction {
namespace {

constexpr double shareOfSearchTime = 0.1;

} // namespace

TradeOff::TradeOff(const Job& job, Tree tree, const Aim& aim, double searchSeconds)
    : m_job(job), m_aim(aim), m_best(std::move(tree))
{
    if (!job.has("max_memory") || job.stopRequested())
        return;
    job.progress(-1, "trying other limits on memory");
    SearchSettings settings = searchSettings(job, aim.goal);
    settings.seconds = shareOfSearchTime * searchSeconds;
    if (settings.moves)
        settings.moves = settings.seconds * SearchClock::movesPerSecond;
    double bestCost = log10Cost(m_best, aim.goal);
    exploreMemoryLimits(Tree(m_best), settings, [&](const Tree& variant) {
        const Point& point = m_points.emplace_back(pointOf(variant));
        if (point.cost < bestCost - 1e-9 && point.peakBytes <= job.get<std::int64_t>("max_memory")) {
            m_best = variant;
            bestCost = point.cost;
        }
        return !job.stopRequested();
    });
}

TradeOff::Point TradeOff::pointOf(const Tree& tree) const
{
    const Analysis analysis(tree);
    return {log10Cost(tree, m_aim.goal),
            MemoryProfile(tree, analysis).peak * m_aim.type.bytes,
            analysis.slices,
            logarithm(analysis.totalFlops(), 10),
            logarithm(analysis.written * analysis.slices, 10),
            predictedSeconds(tree, m_aim.goal.rates)};
}

void TradeOff::report(const Tree& chosen)
{
    if (!m_job.has("max_memory"))
        return;
    m_points.insert(m_points.begin(), pointOf(chosen))->isChosen = true;
    std::ranges::stable_sort(m_points, [](const Point& a, const Point& b) {
        return a.peakBytes != b.peakBytes ? a.peakBytes < b.peakBytes : a.cost < b.cost - 1e-9;
    });
    m_job.table("trade_off", "Memory against cost",
                {{"peak_bytes", "B", "Peak memory"},
                 costColumn(Objective::Flops),
                 costColumn(Objective::Write),
                 costColumn(Objective::Time),
                 {"slices", "", "Slices"},
                 {"chosen", "", "Chosen"}});
    std::string text = "\nmemory_against_cost\n";
    double lowest = unlimited;
    for (const Point& point : m_points) {
        // More memory for no less cost is no choice.
        if (!point.isChosen && point.cost > lowest - 1e-9)
            continue;
        lowest = std::min(lowest, point.cost);
        const bool hasTime = !m_aim.device.empty() && std::isfinite(point.seconds);
        m_job.row("trade_off",
                  {countCell(point.peakBytes), point.log10Flops, point.log10Write,
                   hasTime ? Json(point.seconds) : Json(), countCell(point.slices), point.isChosen});
        text += fmt::format("peak_bytes={} log10_flops={:.3f}{} slices={}{}\n", decimal(point.peakBytes),
                            point.log10Flops,
                            hasTime ? fmt::format(" predicted_seconds={:.3e}", point.seconds) : "",
                            decimal(point.slices), point.isChosen ? " chosen" : "");
    }
    m_job.print(text);
    const Json limit{{"label", "Limit"}, {"x", m_job.get<double>("max_memory")}};
    m_job.chart({"trade_off",
                 "line",
                 "Memory against total cost",
                 "trade_off",
                 "peak_bytes",
                 {costColumn(m_aim.goal.objective).name},
                 "",
                 {{"x_log", true},
                  {"y_log", m_aim.goal.objective == Objective::Time},
                  {"guides", Json::array({limit})}}});
}

} // namespace tensorbench::contraction
