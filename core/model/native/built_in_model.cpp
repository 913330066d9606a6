// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/native/built_in_model.h"

#include "core/model/native/optimizer.h"

#include <ATen/ATen.h>
#include <ATen/CPUGeneratorImpl.h>
#include <ATen/core/grad_mode.h>

#include <limits>

namespace tensorbench::scripts {
namespace {

class BuiltInModel final : public Model {
public:
    explicit BuiltInModel(BuiltInSettings settings)
        : m_settings(std::move(settings)),
          m_traits{.device = m_settings.device.str(),
                   .vocabulary = m_settings.config.vocabulary,
                   .pretrained = m_settings.pretrained}
    {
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
        enter(mode, m_settings.seed);
        return m_network->logits(ids.to(m_settings.device)).cpu();
    }

    at::Tensor outputs(const Batch& batch, Mode mode) override
    {
        return logits(batch.tokens.slice(1, 0, -1), mode);
    }

    std::optional<double> loss(const Batch& batch) override
    {
        const at::NoGradGuard noGradients;
        enter(Mode::Evaluation, m_settings.seed);
        return lossOf(batch).item<double>();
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
        enter(Mode::Training, m_settings.seed + ++m_steps);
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
        ModelConfig config = m_settings.config;
        config.paddingToken = -1; // Its row gets no gradient on purpose, though the loss depends on it.
        m_network.emplace(config, NetworkOptions{.device = m_settings.device, .precision = Precision::Fp64},
                          widened);
    }

    Pass gradients(const Batch& batch) override
    {
        enter(Mode::Training, m_settings.seed);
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
            enter(Mode::Training, m_settings.seed);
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
        m_network.emplace(m_settings.config, NetworkOptions{.device = m_settings.device},
                          m_settings.weights());
        m_steps = 0;
    }

    void enter(Mode mode, std::uint64_t dropoutSeed)
    {
        m_network->setTraining(mode == Mode::Training);
        at::Generator generator = at::globalContext().defaultGenerator(m_settings.device);
        const std::scoped_lock lock(generator.mutex());
        generator.set_current_seed(dropoutSeed);
    }

    at::Tensor lossOf(const Batch& batch) const
    {
        const at::Tensor tokens = batch.tokens.to(m_settings.device);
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
                pass.gradientNorms[index] = at::linalg_vector_norm(gradient).item<double>();
                pass.backwardOrder.push_back(index);
            }
        }
        return pass;
    }

    BuiltInSettings m_settings;
    Traits m_traits;
    std::optional<Network> m_network;
    std::optional<Optimizer> m_optimizer;
    double m_rate = 0;
    std::uint64_t m_steps = 0;
};

} // namespace

std::unique_ptr<Model> openBuiltInModel(BuiltInSettings settings)
{
    return std::make_unique<BuiltInModel>(std::move(settings));
}

} // namespace tensorbench::scripts
