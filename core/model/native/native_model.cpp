// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/native/device.h"
#include "core/model/native/native_sizer.h"
#include "core/model/native/optimizer.h"
#include "core/model/native/scoring_linear.h"
#include "core/model/native/weights.h"
#include "core/model/open_model.h"
#include "core/model/shallow_config.h"

#include <ATen/ATen.h>
#include <ATen/CPUGeneratorImpl.h>
#include <ATen/core/grad_mode.h>

#include <limits>

namespace tensorbench::models {
namespace {

double normOf(const at::Tensor& gradient)
{
    const auto norm = at::linalg_vector_norm(gradient).item<double>();
    // The squares of tiny gradients underflow in float32.
    return norm == 0 ? at::linalg_vector_norm(gradient.to(at::kDouble)).item<double>() : norm;
}

class NativeModel final : public Model {
public:
    NativeModel(ModelSource source, ModelOptions options)
        : m_source(std::move(source)),
          m_options(std::move(options)),
          m_config(m_options.shallow ? shallowConfig(m_source.config(), m_options.seq) : m_source.config()),
          m_traits(nativeTraits(m_config))
    {
        m_traits.pretrained = m_source.checkpoint != nullptr;
        if (m_options.shallow)
            m_traits.shallowCopy = {parameterCount(m_source.config()),
                                    sizeChanges(m_source.config(), m_config)};
        requireRoom(m_source.name, m_traits, m_options);
        m_device = chooseDevice(m_options.device, m_options.context.warn);
        m_traits.device = m_device.str();
        if (m_traits.parameterCount <= m_options.singleThreadedUpTo)
            useThreads(1);
        build();
    }

    const Traits& traits() const override { return m_traits; }

    std::vector<Parameter> parameters() override
    {
        std::vector<Parameter> result;
        for (const auto& [name, value] : m_network->parameters()) {
            const at::Tensor values = value.detach().flatten();
            double checksum = 0;
            for (const at::Tensor& part : values.split(1 << 20)) {
                const at::Tensor precise = part.to(at::kDouble);
                checksum += (precise.sum() + precise.dot(precise)).item<double>();
            }
            result.push_back({.name = name,
                              .count = values.numel(),
                              .rate = m_rate,
                              .epsilon = std::numeric_limits<float>::epsilon(),
                              .largest = values.abs().max().item<double>(),
                              .checksum = checksum});
        }
        return result;
    }

    at::Tensor logits(const at::Tensor& ids, Mode mode) override
    {
        const at::NoGradGuard noGradients;
        enter(mode, m_options.seed);
        return m_network->logits(ids.to(m_device)).cpu();
    }

    LogitColumns logitColumns(const at::Tensor& ids, const at::Tensor& places) override
    {
        const at::NoGradGuard noGradients;
        m_network->setTraining(false);
        const at::Tensor all = m_network->hidden(ids.to(m_device)).flatten(0, 1);
        return [hidden = places.defined() ? all.index_select(0, places.to(m_device)) : all,
                head = m_network->headWeight().detach()](std::int64_t firstToken, std::int64_t count) {
            return scoringLinear(hidden, head.narrow(0, firstToken, count));
        };
    }

    at::Tensor outputs(const Batch& batch, Mode mode) override
    {
        return logits(batch.tokens.slice(1, 0, -1), mode);
    }

    std::optional<double> loss(const Batch& batch) override
    {
        const at::NoGradGuard noGradients;
        enter(Mode::Evaluation, m_options.seed);
        return lossOf(batch).item<double>();
    }

    // The native families are fixed code. They read only their parameters, and their loss takes logits.
    Wiring wiring(const Batch& /*batch*/) override { return {.crossEntropy = "cross_entropy"}; }
    std::optional<std::string> orderBlindLayer(const Batch& /*batch*/) override { return std::nullopt; }

    EvaluationNoise evaluationNoise(const Batch& batch) override
    {
        const at::NoGradGuard noGradients;
        const auto logitsWith = [&](std::uint64_t seed) {
            enter(Mode::Evaluation, seed);
            return m_network->logits(batch.tokens.slice(1, 0, -1).to(m_device)).nan_to_num(0, 0, 0);
        };
        const at::Tensor first = logitsWith(1);
        const auto change = ((logitsWith(2) - first).abs().max() / first.abs().max()).item<double>();
        return {.change = change > 1e-5 ? change : 0};
    }

    OptimizerChoice startTraining(Method method, double rate, bool /*overrideOwnRate*/) override
    {
        const bool adam = method == Method::Adam;
        m_rate = rate;
        m_optimizer.emplace(m_network->parameterValues(),
                            OptimizerOptions{.kind = adam ? OptimizerKind::AdamW : OptimizerKind::Sgd,
                                             .learningRate = rate,
                                             .weightDecay = 0});
        return {.name = adam ? "Adam" : "SGD", .rate = rate};
    }

    Pass step(const Batch& batch) override
    {
        enter(Mode::Training, m_options.seed + ++m_steps);
        Pass pass = backward(batch);
        m_optimizer.value().step();
        m_optimizer->clearGradients();
        return pass;
    }

    void reset() override { build(); }

    void useFloat64() override
    {
        m_optimizer.reset();
        const Network trained = std::move(*m_network);
        const WeightSource widened = [&](const ParameterSpec& spec, const at::TensorOptions&) {
            return trained.parameter(spec.name).detach().to(at::kDouble);
        };
        ModelConfig config = m_config;
        config.paddingToken = -1; // Its row gets no gradient on purpose, though the loss depends on it.
        m_network.emplace(config, NetworkOptions{.device = m_device, .precision = Precision::Fp64}, widened);
    }

    Pass gradients(const Batch& batch) override
    {
        enter(Mode::Training, m_options.seed);
        return backward(batch);
    }

    Slope slope(const Batch& batch, const std::vector<std::size_t>& tensors, double step,
                std::uint64_t seed) override
    {
        struct Move {
            at::Tensor weights, original, direction;
        };
        const at::NoGradGuard noGradients;
        const at::Generator generator = at::detail::createCPUGenerator(seed);
        std::vector<Move> moves;
        Slope result;
        for (const std::size_t index : tensors) {
            const at::Tensor& weights = m_network->parameters().at(index).value;
            const at::Tensor direction =
                at::randn(weights.sizes(), generator).to(weights.device(), at::kDouble);
            result.analytic += weights.grad().flatten().dot(direction.flatten()).item<double>();
            moves.push_back({weights, weights.clone(), direction});
        }
        const auto lossAt = [&](double distance) {
            for (Move& move : moves)
                at::add_out(move.weights, move.original, move.direction, distance);
            enter(Mode::Training, m_options.seed);
            return lossOf(batch).item<double>();
        };
        result.lossBelow = lossAt(-step);
        result.lossAbove = lossAt(step);
        for (const Move& move : moves)
            move.weights.copy_(move.original);
        return result;
    }

private:
    void build()
    {
        m_optimizer.reset();
        m_network.reset();
        const auto weightsFor = m_options.use == Use::Training ? weightsOf : readOnlyWeightsOf;
        m_network.emplace(
            m_config,
            NetworkOptions{.device = m_device,
                           .scoresOnly = m_options.use == Use::Scoring,
                           .onEnter = [this](const auto&) { m_options.context.throwIfStopped(); }},
            m_options.freshWeights ? m_options.freshWeights(m_config) : weightsFor(m_source, m_options.seed));
        m_steps = 0;
    }

    void enter(Mode mode, std::uint64_t dropoutSeed)
    {
        m_network->setTraining(mode == Mode::Training);
        at::Generator generator = at::globalContext().defaultGenerator(m_device);
        const std::scoped_lock lock(generator.mutex());
        generator.set_current_seed(dropoutSeed);
    }

    at::Tensor lossOf(const Batch& batch) const
    {
        const at::Tensor tokens = batch.tokens.to(m_device);
        return m_network->loss(tokens.slice(1, 0, -1), tokens.slice(1, 1));
    }

    Pass backward(const Batch& batch) const
    {
        const auto& parameters = m_network->parameters();
        for (const NamedParameter& parameter : parameters)
            parameter.value.mutable_grad().reset();
        const at::Tensor loss = lossOf(batch);
        loss.backward();

        Pass pass{.loss = loss.item<double>()};
        pass.gradientNorms.resize(parameters.size());
        for (std::size_t index = parameters.size(); index-- > 0;) {
            if (const at::Tensor& gradient = parameters[index].value.grad(); gradient.defined()) {
                pass.gradientNorms[index] = normOf(gradient);
                pass.backwardOrder.push_back(index);
            }
        }
        return pass;
    }

    ModelSource m_source;
    ModelOptions m_options;
    ModelConfig m_config;
    Traits m_traits;
    c10::Device m_device = c10::kCPU;
    std::optional<Network> m_network;
    std::optional<Optimizer> m_optimizer;
    double m_rate = 0;
    std::uint64_t m_steps = 0;
};

} // namespace

std::unique_ptr<Model> openNativeModel(const ModelSource& source, const ModelOptions& options)
{
    return std::make_unique<NativeModel>(source, options);
}

} // namespace tensorbench::models
