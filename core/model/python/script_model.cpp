// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/python/script_model.h"

#include "core/base/errors.h"
#include "core/model/python/exchange_file.h"
#include "core/model/python/weight_matching.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/tensor.h>

#include <map>

namespace tensorbench::scripts {
namespace {

Json idsToJson(const at::Tensor& ids)
{
    const at::Tensor values = ids.to(at::kCPU, at::kLong).contiguous();
    const std::int64_t* first = values.const_data_ptr<std::int64_t>();
    Json rows = Json::array();
    for (std::int64_t row = 0; row < values.size(0); ++row)
        rows.push_back(std::vector(first + row * values.size(1), first + (row + 1) * values.size(1)));
    return rows;
}

at::Tensor idsFromJson(const Json& rows)
{
    if (rows.empty())
        return {};
    std::vector<std::int64_t> values;
    for (const Json& row : rows)
        values.insert(values.end(), row.begin(), row.end());
    return at::tensor(values).view({std::ssize(rows), std::ssize(rows.front())});
}

Json batchToJson(const Batch& batch)
{
    if (batch.tokens.defined())
        return {{"tokens", idsToJson(batch.tokens)}, {"rows", batch.tokens.size(0)}};
    return {{"rows", batch.rows}, {"altered_row", batch.alteredRow ? Json(*batch.alteredRow) : Json()}};
}

std::optional<double> optionalNumber(const Json& value)
{
    return value.is_null() ? std::nullopt : std::optional(probeNumber(value));
}

const char* taskName(Task task)
{
    if (task == Task::Detect)
        return "detect";
    return task == Task::Language ? "language" : "other";
}

class ScriptModel final : public Model {
public:
    ScriptModel(ProbeOptions probe, ScriptSettings settings)
        : m_script(probe.script.string()), m_settings(std::move(settings)), m_probe(std::move(probe))
    {
        build();
    }

    const Traits& traits() const override { return m_traits; }

    std::vector<Parameter> parameters() override
    {
        std::vector<Parameter> result;
        for (const Json& item : m_probe.call("model.parameters")) {
            result.push_back({.name = item.at("name"),
                              .count = item.at("count"),
                              .trainable = item.at("trainable"),
                              .rate = optionalNumber(item.at("rate")),
                              .epsilon = item.at("epsilon"),
                              .largest = probeNumber(item.at("largest")),
                              .checksum = probeNumber(item.at("checksum"))});
        }
        return result;
    }

    at::Tensor logits(const at::Tensor& ids, Mode mode) override
    {
        return receive(
            m_probe.call("model.logits", {{"ids", idsToJson(ids)}, {"training", mode == Mode::Training}}));
    }

    at::Tensor outputs(const Batch& batch, Mode mode) override
    {
        return receive(m_probe.call("model.outputs",
                                    {{"batch", batchToJson(batch)}, {"training", mode == Mode::Training}}));
    }

    std::optional<double> loss(const Batch& batch) override
    {
        return optionalNumber(m_probe.call("model.loss", {{"batch", batchToJson(batch)}}));
    }

    OptimizerChoice startTraining(Method method, double rate, bool overrideOwnRate) override
    {
        const Json reply =
            m_probe.call("model.start_training",
                         {{"adam", method == Method::Adam}, {"rate", rate}, {"override", overrideOwnRate}});
        return {.name = reply.at("name"), .rate = optionalNumber(reply.at("rate"))};
    }

    Pass step(const Batch& batch) override
    {
        return toPass(m_probe.call("model.step", {{"batch", batchToJson(batch)}}));
    }

    void reset() override { build(); }
    void useFloat64() override { m_probe.call("model.use_float64"); }

    Pass gradients(const Batch& batch) override
    {
        return toPass(m_probe.call("model.gradients", {{"batch", batchToJson(batch)}}));
    }

    Slope slope(const Batch& batch, const std::vector<std::size_t>& tensors, double step,
                std::uint64_t seed) override
    {
        const Json reply = m_probe.call(
            "model.slope",
            {{"batch", batchToJson(batch)}, {"tensors", tensors}, {"step", step}, {"seed", seed}});
        return {probeNumber(reply.at(0)), probeNumber(reply.at(1)), probeNumber(reply.at(2))};
    }

private:
    void build()
    {
        const Json reply = m_probe.call("model.open", {{"config", m_settings.config},
                                                       {"device", m_settings.device},
                                                       {"seed", m_settings.seed},
                                                       {"task", taskName(m_settings.task)},
                                                       {"exchange", m_exchange.path()}});
        m_traits = {.device = reply.at("device"),
                    .notLanguageModel = reply.at("not_language_model"),
                    .vocabulary = reply.at("vocabulary"),
                    .pretrained = reply.at("pretrained").get<bool>() || !m_settings.weights.empty(),
                    .ownOptimizer = reply.at("own_optimizer"),
                    .batchStatisticsLayer = reply.at("batch_statistics_layer")};
        if (reply.at("parameter_count") <= m_settings.singleThreadedUpTo)
            m_probe.call("model.use_one_thread");
        if (!m_settings.weights.empty())
            loadWeights();
    }

    void loadWeights()
    {
        std::vector<WeightSlot> slots;
        for (const Json& item : m_probe.call("model.state"))
            slots.push_back({item.at("name"), item.at("shape"), item.at("identity"), item.at("required")});
        const WeightMatch match = matchWeights(slots, m_settings.weights, m_script, m_settings.weightsOrigin);
        for (const auto& [name, tensor] : match.assignments) {
            m_exchange.write(*tensor);
            m_probe.call("model.assign", {{"name", name}, {"dtype", dtypeName(tensor->dtype)}});
        }
        m_traits.unusedWeights = match.unused;
    }

    at::Tensor receive(const Json& description) const
    {
        static const std::map<std::string, at::ScalarType> types{{"float64", at::kDouble},
                                                                 {"float32", at::kFloat},
                                                                 {"bfloat16", at::kBFloat16},
                                                                 {"float16", at::kHalf}};
        if (description.is_null())
            return {};
        const std::string type = description.at("dtype");
        if (!types.contains(type))
            badInput("{}: the model's output has the type {}. Return floating-point logits.", m_script, type);
        at::Tensor tensor =
            at::empty(description.at("shape").get<std::vector<std::int64_t>>(), types.at(type));
        m_exchange.read({static_cast<std::byte*>(tensor.data_ptr()), tensor.nbytes()});
        return tensor;
    }

    Pass toPass(const Json& reply) const
    {
        Pass pass{.loss = probeNumber(reply.at("loss")),
                  .backwardOrder = reply.at("backward_order"),
                  .staleGradients = reply.at("stale_gradients"),
                  .firstNonFinite = reply.value("first_non_finite", ""),
                  .inputs = idsFromJson(reply.value("inputs", Json())),
                  .logitGradient = receive(reply.value("logit_gradient", Json()))};
        for (const Json& norm : reply.at("gradient_norms"))
            pass.gradientNorms.push_back(optionalNumber(norm));
        return pass;
    }

    std::string m_script;
    ScriptSettings m_settings;
    ExchangeFile m_exchange;
    Probe m_probe;
    Traits m_traits;
};

} // namespace

std::unique_ptr<Model> openScriptModel(ProbeOptions probe, ScriptSettings settings)
{
    // A compiled graph hides its layers from hooks, and would be compiled again for each shape.
    probe.environment.emplace("TORCHDYNAMO_DISABLE", "1");
    return std::make_unique<ScriptModel>(std::move(probe), std::move(settings));
}

} // namespace tensorbench::scripts
