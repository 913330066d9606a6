// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/machine.h"
#include "core/base/units.h"
#include "core/overfit/checks.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

namespace tensorbench::overfit {
namespace {

using Tensors = std::vector<std::size_t>;

constexpr double tensorTolerance = 1e-3;
/// Tighter, because a small tensor's error is only a small share of its layer's slope.
constexpr double layerTolerance = 1e-6;
/// The small step slips between the kinks of ReLU, and the large one rises above rounding.
constexpr std::array differenceSteps{1e-6, 1e-8, 1e-4};

struct Difference {
    double numeric = 0;
    double error = 0;    ///< Against the backward pass.
    double kink = 0;     ///< Between the slopes to either side.
    double relative = 0; ///< The error as a share of the gradient's norm.
};

enum class Verdict { Agrees, Disagrees, NotSmooth };

/// Every layer costs two passes in float64, so a large model gets few samples. A contrastive loss needs two.
models::Batch batchForDifferences(const Subject& subject)
{
    if (!subject.isSmall() && !subject.isLanguageModel())
        return {.rows = 2};
    return subject.unseenBatch(subject.isSmall() ? 2 : 1);
}

class Differencer {
public:
    explicit Differencer(const Subject& subject)
        : m_subject(subject),
          m_batch(batchForDifferences(subject)),
          m_pass(subject.model().gradients(m_batch))
    {
    }

    const models::Pass& pass() const { return m_pass; }

    Difference measure(const Tensors& tensors, double step) const
    {
        const models::Slope slope = m_subject.model().slope(m_batch, tensors, step, tensors.front());
        // The norm is the slope's typical size. The slope itself can be near zero by chance.
        double norm = 0;
        for (const std::size_t index : tensors)
            norm = std::hypot(norm, *m_pass.gradientNorms[index]);
        const double rounding = 1e-14 * std::max(1.0, std::abs(m_pass.loss)) / step;
        const double numeric = (slope.lossAbove - slope.lossBelow) / (2 * step);
        const double error = std::abs(numeric - slope.analytic);
        const bool atRounding = error < rounding && norm < rounding / tensorTolerance;
        return {.numeric = numeric,
                .error = error,
                .kink = std::abs(slope.lossAbove - 2 * m_pass.loss + slope.lossBelow) / step,
                .relative = atRounding ? 0 : error / std::max(norm, std::abs(numeric))};
    }

    /// The backward pass is blamed only where two step sizes agree with each other and not with it.
    std::pair<Verdict, double> judge(std::size_t tensor) const
    {
        std::vector<Difference> differences;
        for (const double step : differenceSteps) {
            differences.push_back(measure({tensor}, step));
            if (differences.back().relative <= tensorTolerance &&
                (step >= 1e-6 || differences.back().relative > 0))
                return {Verdict::Agrees, differences.back().relative};
        }
        const Difference& first = differences.front();
        const bool confirmed =
            std::any_of(differences.begin() + 1, differences.end(), [&](const Difference& other) {
                return std::abs(other.numeric - first.numeric) < first.error / 10;
            });
        return {confirmed && first.kink < first.error / 2 ? Verdict::Disagrees : Verdict::NotSmooth,
                first.relative};
    }

private:
    const Subject& m_subject;
    models::Batch m_batch;
    models::Pass m_pass;
};

/// Runs of tensors that share a layer, from the output towards the input.
std::vector<Tensors> layersInBackwardOrder(const Subject& subject, const Tensors& order)
{
    std::vector<Tensors> layers;
    std::string current;
    for (const std::size_t index : order) {
        std::string layer = layerOf(subject.parameters()[index].name);
        if (layers.empty() || layer != current)
            layers.emplace_back();
        layers.back().push_back(index);
        current = std::move(layer);
    }
    return layers;
}

/// A wrong gradient spoils all that lie before it, so the first on the way back locates the fault.
Finding blame(const Subject& subject, std::size_t wrong, std::optional<std::size_t> lastRight, double error)
{
    const std::string& name = subject.parameters()[wrong].name;
    const std::string after = lastRight ? subject.parameters()[*lastRight].name : "the loss";
    return {Result::Fail,
            fmt::format("The backward pass first goes wrong in {}: the gradient of {} has a relative error "
                        "of {:.2g} against its finite "
                        "difference{}",
                        layerOf(name), name, error, lastRight ? ", while " + after + " agrees" : ""),
            fmt::format("Look for a custom backward(), a detach() or a use of .data between {} and {}.", name,
                        after)};
}

Finding compareLayers(const Subject& subject, const Differencer& differencer)
{
    double largest = 0;
    std::size_t unsure = 0;
    std::optional<std::size_t> lastRight;
    const Tensors& order = differencer.pass().backwardOrder;
    for (const Tensors& layer : layersInBackwardOrder(subject, order)) {
        if (const double error = differencer.measure(layer, differenceSteps[0]).relative;
            error <= layerTolerance) {
            largest = std::max(largest, error);
            lastRight = layer.back();
            continue;
        }
        for (const std::size_t tensor : layer) {
            const auto [verdict, error] = differencer.judge(tensor);
            if (verdict == Verdict::Disagrees)
                return blame(subject, tensor, lastRight, error);
            if (verdict == Verdict::NotSmooth) {
                ++unsure;
                continue;
            }
            largest = std::max(largest, error);
            lastRight = tensor;
        }
    }
    if (2 * unsure > order.size()) {
        return {Result::Skipped,
                fmt::format("The loss is too rough or too random for finite differences in {} of {} "
                            "tensors",
                            unsure, order.size())};
    }
    return {
        Result::Pass,
        fmt::format("The gradients of {} tensors agree with float64 finite differences to {:.1g}{}",
                    order.size() - unsure, largest,
                    unsure == 0 ? "" : fmt::format("; the loss is too rough to tell in {} more", unsure))};
}

} // namespace

double gradientCheckPasses(const Subject& subject)
{
    std::set<std::string> layers;
    for (const models::Parameter& parameter : subject.parameters()) {
        if (parameter.trainable)
            layers.insert(layerOf(parameter.name));
    }
    const double share = subject.isLanguageModel() ? 1
                                                   : static_cast<double>(batchForDifferences(subject).rows) /
                                                         static_cast<double>(subject.batch().rows);
    return share * static_cast<double>(2 * layers.size() + 3);
}

Finding checkGradients(const Subject& subject, const Run& run)
{
    if (run.firstStaleStep) {
        return {
            Result::Fail,
            fmt::format("The gradients of step {} are added to those that the step before has already used",
                        *run.firstStaleStep),
            "Call zero_grad() once in every step, before backward() or after step()."};
    }
    // Weights and gradients in float64 take the room of the four float32 copies that training held.
    const double extraBytes = 8.0 * static_cast<double>(subject.parameterCount());
    if (subject.traits().device == "cpu" && extraBytes > static_cast<double>(availableMemoryBytes()))
        return {Result::Skipped,
                fmt::format("A float64 copy needs {}, which is more than is free", formatBytes(extraBytes))};

    subject.model().useFloat64();
    const Differencer differencer(subject);
    const models::Pass& pass = differencer.pass();
    if (pass.backwardOrder.empty())
        return {Result::Skipped, "No tensor has a gradient to compare"};
    const auto isFinite = [&](std::size_t index) { return std::isfinite(*pass.gradientNorms[index]); };
    if (!std::isfinite(pass.loss) || !std::ranges::all_of(pass.backwardOrder, isFinite))
        return {Result::Skipped, "The loss or its gradients are not finite"};
    return compareLayers(subject, differencer);
}

} // namespace tensorbench::overfit
