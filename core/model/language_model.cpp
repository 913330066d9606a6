// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/language_model.h"

#include "core/base/errors.h"
#include "core/base/machine.h"
#include "core/base/units.h"
#include "core/formats/checkpoints/checkpoint.h"
#include "core/model/native/device.h"
#include "core/model/native/optimizer.h"
#include "core/model/native/weights.h"
#include "core/model/python/script_model.h"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>
#include <ATen/core/grad_mode.h>

namespace tensorbench {
namespace {

class BuiltInLanguageModel final : public LanguageModel {
public:
    BuiltInLanguageModel(const ModelConfig& config, const NetworkOptions& options,
                         const WeightSource& weights)
        : m_network(config, options, weights)
    {
    }

    std::int64_t vocabulary() const override { return m_network.config().vocabulary; }
    std::string device() const override { return describeDevice(m_network.options().device); }
    std::vector<std::string> caveats() const override { return lossCaveats(m_network.config()); }

    void read(const at::Tensor& ids) override
    {
        const at::NoGradGuard noGradients;
        m_network.setTraining(false);
        m_hidden = m_network.hidden(ids.to(m_network.options().device)).flatten(0, 1);
    }

    at::Tensor logits(std::int64_t firstToken, std::int64_t count) override
    {
        return at::linear(m_hidden, m_network.headWeight().detach().narrow(0, firstToken, count));
    }

    void startTraining(Update update, double rate) override
    {
        const OptimizerKind kind = update == Update::Adam ? OptimizerKind::AdamW : OptimizerKind::Sgd;
        m_optimizer = std::make_unique<Optimizer>(
            m_network.parameterValues(),
            OptimizerOptions{.kind = kind, .learningRate = rate, .weightDecay = 0});
    }

    std::set<std::string> train(const at::Tensor& batch) override
    {
        m_network.setTraining(true);
        const at::Tensor ids = batch.to(m_network.options().device);
        m_network.loss(ids.slice(1, 0, -1), ids.slice(1, 1)).backward();
        std::set<std::string> idle;
        for (const auto& [name, value] : m_network.parameters()) {
            if (!value.grad().defined() || value.grad().count_nonzero().item<std::int64_t>() == 0)
                idle.insert(name);
        }
        m_optimizer->step();
        m_optimizer->clearGradients();
        return idle;
    }

private:
    Network m_network;
    std::unique_ptr<Optimizer> m_optimizer;
    at::Tensor m_hidden;
};

class ScriptLanguageModel final : public LanguageModel {
public:
    explicit ScriptLanguageModel(std::unique_ptr<scripts::Model> model) : m_model(std::move(model)) {}

    std::int64_t vocabulary() const override { return m_model->traits().vocabulary; }
    std::string device() const override { return m_model->traits().device; }

    std::vector<std::string> caveats() const override
    {
        const std::vector<std::string>& unused = m_model->traits().unusedWeights;
        if (unused.empty())
            return {};
        return {fmt::format("The script's model has no place for {} of the checkpoint's tensors, such as {}.",
                            unused.size(), unused.front())};
    }

    void read(const at::Tensor& ids) override
    {
        m_logits = m_model->logits(ids, scripts::Mode::Evaluation).flatten(0, 1);
    }

    at::Tensor logits(std::int64_t firstToken, std::int64_t count) override
    {
        return m_logits.narrow(1, firstToken, count).to(at::kFloat, false, true);
    }

    void startTraining(Update update, double rate) override
    {
        using scripts::Method;
        m_model->startTraining(update == Update::Adam ? Method::Adam : Method::GradientDescent, rate, false);
        m_parameters = m_model->parameters();
    }

    std::set<std::string> train(const at::Tensor& batch) override
    {
        const scripts::Pass pass = m_model->step({.tokens = batch, .rows = batch.size(0)});
        std::set<std::string> idle;
        for (std::size_t index = 0; index < m_parameters.size(); ++index) {
            if (m_parameters[index].trainable && pass.gradientNorms.at(index).value_or(0) == 0)
                idle.insert(m_parameters[index].name);
        }
        return idle;
    }

private:
    std::unique_ptr<scripts::Model> m_model;
    std::vector<scripts::Parameter> m_parameters;
    at::Tensor m_logits;
};

std::unique_ptr<LanguageModel> openBuiltInModel(const Job& job, const ModelSource& model, ModelUse use)
{
    const ModelConfig config = model.config();
    requireSequenceLength(config, job.get<std::int64_t>("seq"));
    const c10::Device device = chooseDevice(job.get<std::string>("device"));
    const double bytes = sizeof(float) * static_cast<double>(parameterCount(config));
    if (const auto available = static_cast<double>(availableMemoryBytes());
        device.is_cpu() && bytes > available)
        badInput("{} needs {} for its weights in fp32, and {} of memory is free. Use a larger machine.",
                 model.name, formatBytes(bytes), formatBytes(available));

    const auto seed = job.get<std::uint64_t>("seed");
    at::Generator dropoutGenerator = at::globalContext().defaultGenerator(device);
    dropoutGenerator.set_current_seed(seed);
    const NetworkOptions options{.device = device, .onEnter = [&job](const auto&) { job.throwIfStopped(); }};
    return std::make_unique<BuiltInLanguageModel>(
        config, options, use == ModelUse::Training ? weightsOf(model, seed) : readOnlyWeightsOf(model, seed));
}

} // namespace

std::unique_ptr<LanguageModel> openLanguageModel(const Job& job, const ModelSource& model, ModelUse use)
{
    if (!job.has("script"))
        return openBuiltInModel(job, model, use);

    const auto device = job.get<std::string>("device");
    const auto seed = job.get<std::uint64_t>("seed");
    scripts::ScriptSettings settings{.config = model.completedDocument(), .device = device, .seed = seed};
    if (!settings.config.contains("seq"))
        settings.config["seq"] = job.get<std::int64_t>("seq");
    if (model.checkpoint) {
        if (const auto reason = whyNotPlainWeights(*model.checkpoint))
            throw BadInput(*reason);
        settings.weights = model.checkpoint->weights();
        settings.weightsOrigin = model.name;
    }
    scripts::ProbeOptions probe = scripts::probeOptions(job);
    probe.threads = at::get_num_threads();
    return std::make_unique<ScriptLanguageModel>(
        scripts::openScriptModel(std::move(probe), std::move(settings)));
}

} // namespace tensorbench
