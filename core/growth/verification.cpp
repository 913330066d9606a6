// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/growth/verification.h"

#include <algorithm>
#include <array>
#include <random>

namespace tensorbench::growth {
namespace {

double validationLoss(LanguageModel& model, const ValidationSet& set, WorkMeter& meter)
{
    double sum = 0;
    for (std::size_t window = 0; window < set.windows.starts.size(); ++window)
        sum += scoreWindow(std::array{&model}, set, window, [&](std::int64_t) {
                   meter.advance(0);
               }).losses.front();
    return sum / static_cast<double>(set.windows.starts.size());
}

} // namespace

std::set<std::string> findDeadTensors(LanguageModel& model, const ValidationSet& set, const Job& job)
{
    // A zeroed writer moves in the first step, and lets gradients through to what feeds it in the second.
    constexpr std::size_t steps = 4;
    constexpr double rate = 1e-2;
    constexpr std::int64_t longest = 64;
    const Windows& windows = set.windows;
    model.startTraining(LanguageModel::Update::GradientDescent, rate);

    std::set<std::string> dead;
    for (std::size_t step = 0; step < steps && (step == 0 || !dead.empty()); ++step) {
        job.throwIfStopped();
        const std::int64_t start = windows.starts[step % windows.starts.size()];
        const std::int64_t length = std::min(longest, windows.length);
        const std::int64_t other = std::min(start + length, set.data.size() - length - 1);
        const std::set<std::string> idle = model.train(readRows(set.data, {start, other}, length));
        if (step == 0)
            dead = idle;
        std::erase_if(dead, [&](const std::string& name) { return !idle.contains(name); });
    }
    return dead;
}

void trainAndValidate(LanguageModel& model, const TrainingPlan& plan, const ModelData& data,
                      const ValidationSet& validation, WorkMeter& steps,
                      const std::function<void(const TrainingPoint&)>& onPoint)
{
    constexpr std::int64_t mostPoints = 10;
    const std::int64_t interval = (plan.steps + mostPoints - 1) / mostPoints;
    const auto startCount = static_cast<std::uint64_t>(data.size() - plan.length);
    std::mt19937_64 random(plan.seed);
    std::vector<std::int64_t> starts(static_cast<std::size_t>(plan.rows));
    model.startTraining(LanguageModel::Update::Adam, plan.rate);

    TrainingPoint point{.loss = validationLoss(model, validation, steps)};
    onPoint(point);
    for (point.step = 1; point.step <= plan.steps; ++point.step) {
        std::ranges::generate(starts, [&] { return static_cast<std::int64_t>(random() % startCount); });
        const Stopwatch stopwatch;
        model.train(readRows(data, starts, plan.length));
        point.seconds += stopwatch.seconds();
        steps.advance(1);
        if (point.step % interval == 0 || point.step == plan.steps) {
            point.loss = validationLoss(model, validation, steps);
            onPoint(point);
        }
    }
}

} // namespace tensorbench::growth
