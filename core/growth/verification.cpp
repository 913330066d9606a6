// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/growth/verification.h"

#include "core/base/stopwatch.h"

#include <algorithm>
#include <array>
#include <random>

namespace tensorbench::growth {
namespace {

double validationLoss(models::Model& model, const ValidationSet& set, const StepCounter& onSteps)
{
    double sum = 0;
    for (std::size_t window = 0; window < set.windows.starts.size(); ++window)
        sum += scoreWindow(std::array{&model}, set, window, [&](std::int64_t) { onSteps(0); }).losses.front();
    return sum / static_cast<double>(set.windows.starts.size());
}

} // namespace

std::set<std::string> findDeadTensors(models::Model& model, const ValidationSet& set)
{
    // An output projection that starts at zero moves in the first step. The tensors before it get a gradient
    // from the second step on.
    constexpr std::size_t steps = 4;
    constexpr double rate = 1e-2;
    constexpr std::int64_t longest = 64;
    const Windows& windows = set.windows;
    model.startTraining(models::Method::GradientDescent, rate, false);

    const std::vector<models::Parameter> parameters = model.parameters();
    std::set<std::string> dead;
    for (const models::Parameter& parameter : parameters) {
        if (parameter.trainable)
            dead.insert(parameter.name);
    }
    for (std::size_t step = 0; step < steps && !dead.empty(); ++step) {
        const std::int64_t start = windows.starts[step % windows.starts.size()];
        const std::int64_t length = std::min(longest, windows.length);
        const std::int64_t other = std::min(start + length, set.data.size() - length - 1);
        const models::Pass pass = model.step({.tokens = readRows(set.data, {start, other}, length)});
        for (std::size_t index = 0; index < parameters.size(); ++index) {
            if (pass.gradientNorms.at(index).value_or(0) != 0)
                dead.erase(parameters[index].name);
        }
    }
    return dead;
}

void trainAndValidate(models::Model& model, const TrainingPlan& plan, const ModelData& data,
                      const ValidationSet& validation, const StepCounter& onSteps,
                      const std::function<void(const TrainingPoint&)>& onPoint)
{
    constexpr std::int64_t mostPoints = 10;
    const std::int64_t interval = (plan.steps + mostPoints - 1) / mostPoints;
    const auto startCount = static_cast<std::uint64_t>(data.size() - plan.length);
    std::mt19937_64 random(plan.seed);
    std::vector<std::int64_t> starts(static_cast<std::size_t>(plan.rows));
    model.startTraining(models::Method::Adam, plan.rate, false);

    TrainingPoint point{.loss = validationLoss(model, validation, onSteps)};
    onPoint(point);
    for (point.step = 1; point.step <= plan.steps; ++point.step) {
        std::ranges::generate(starts, [&] { return static_cast<std::int64_t>(random() % startCount); });
        const Stopwatch stopwatch;
        model.step({.tokens = readRows(data, starts, plan.length)});
        point.seconds += stopwatch.seconds();
        onSteps(1);
        if (point.step % interval == 0 || point.step == plan.steps) {
            point.loss = validationLoss(model, validation, onSteps);
            onPoint(point);
        }
    }
}

} // namespace tensorbench::growth
