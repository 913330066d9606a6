// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/formats/checkpoints/checkpoint.h"
#include "core/model/open_model.h"
#include "core/model/python/description.h"
#include "core/model/python/exchange_file.h"
#include "core/model/python/python_device.h"
#include "core/model/python/weight_matching.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/tensor.h>

#include <map>

namespace tensorbench::models {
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
    return value.is_null() ? std::nullopt : std::optional(replyNumber(value));
}

const char* taskName(Task task)
{
    if (task == Task::Detect)
        return "detect";
    return task == Task::Language ? "language" : "other";
}

/// A user's script, or else a class of transformers.
class PythonModel final : public Model {
public:
    PythonModel(ModelSource source, ModelOptions options, const PythonLaunch& launch)
        : m_source(std::move(source)),
          m_options(std::move(options)),
          m_subject(launch.subject),
          m_process(launch)
    {
        const auto described = m_options.script
                                   ? describeScript(m_source, m_options, launch)
                                   : describeLibraryModel(m_source, m_options, launch, m_process);
        m_config = described.config;
        m_traits = described.traits;
        if (!m_traits.isScript) {
            m_task = described.reply.at("task");
            requireRoom(m_source.name, m_traits, m_options);
        }
        if (m_options.shallow && !m_traits.isScript)
            m_settingsCut = m_traits.shallowCopy;
        build();
    }

    const Traits& traits() const override { return m_traits; }

    std::vector<Parameter> parameters() override
    {
        std::vector<Parameter> result;
        for (const Json& item : m_process.call("model.parameters")) {
            result.push_back({.name = item.at("name"),
                              .count = item.at("count"),
                              .trainable = item.at("trainable"),
                              .rate = optionalNumber(item.at("rate")),
                              .epsilon = item.at("epsilon"),
                              .largest = replyNumber(item.at("largest")),
                              .checksum = replyNumber(item.at("checksum"))});
        }
        return result;
    }

    at::Tensor logits(const at::Tensor& ids, Mode mode) override
    {
        return receive(
            m_process.call("model.logits", {{"ids", idsToJson(ids)}, {"training", mode == Mode::Training}}));
    }

    LogitColumns logitColumns(const at::Tensor& ids, const at::Tensor& places) override
    {
        return [all = logits(ids, Mode::Evaluation).flatten(0, 1), places](std::int64_t firstToken,
                                                                           std::int64_t count) {
            const at::Tensor block = all.narrow(1, firstToken, count);
            return places.defined() ? block.index_select(0, places).to(at::kFloat)
                                    : block.to(at::kFloat, false, true);
        };
    }

    at::Tensor outputs(const Batch& batch, Mode mode) override
    {
        return receive(m_process.call("model.outputs",
                                      {{"batch", batchToJson(batch)}, {"training", mode == Mode::Training}}));
    }

    std::optional<double> loss(const Batch& batch) override
    {
        return optionalNumber(m_process.call("model.loss", {{"batch", batchToJson(batch)}}));
    }

    Wiring wiring(const Batch& batch) override
    {
        using Kind = UnregisteredTensor::Kind;
        static const std::map<std::string, Kind> kinds{
            {"trainable", Kind::Trainable}, {"random", Kind::Random}, {"foreign", Kind::Foreign}};
        const Json reply = m_process.call("model.wiring", {{"batch", batchToJson(batch)}});
        Wiring found{.crossEntropy = reply.at("cross_entropy"),
                     .squashing = reply.at("squashing"),
                     .constantLabels = reply.at("constant_labels")};
        for (const Json& tensor : reply.at("unregistered"))
            found.unregistered.push_back({tensor.at("name"), kinds.at(tensor.at("kind"))});
        for (const Json& layer : reply.at("reused_layers"))
            found.reusedLayers.push_back({layer.at("name"), layer.at("calls")});
        return found;
    }

    EvaluationNoise evaluationNoise(const Batch& batch) override
    {
        const Json reply = m_process.call("model.evaluation_noise", {{"batch", batchToJson(batch)}});
        return {replyNumber(reply.at("change")), reply.at("layer"), reply.at("is_gaussian"),
                reply.at("follows_seed")};
    }

    std::optional<std::string> orderBlindLayer(const Batch& batch) override
    {
        const Json reply = m_process.call("model.order_blind_layer", {{"batch", batchToJson(batch)}});
        return reply.is_null() ? std::nullopt : std::optional(reply.get<std::string>());
    }

    OptimizerChoice startTraining(Method method, double rate, bool overrideOwnRate) override
    {
        const Json reply =
            m_process.call("model.start_training",
                           {{"adam", method == Method::Adam}, {"rate", rate}, {"override", overrideOwnRate}});
        return {.name = reply.at("name"), .rate = optionalNumber(reply.at("rate"))};
    }

    Pass step(const Batch& batch) override
    {
        return toPass(m_process.call("model.step", {{"batch", batchToJson(batch)}}));
    }

    void reset() override { build(); }
    void useFloat64() override { m_process.call("model.use_float64"); }

    Pass gradients(const Batch& batch) override
    {
        return toPass(m_process.call("model.gradients", {{"batch", batchToJson(batch)}}));
    }

    Slope slope(const Batch& batch, const std::vector<std::size_t>& tensors, double step,
                std::uint64_t seed) override
    {
        const Json reply = m_process.call(
            "model.slope",
            {{"batch", batchToJson(batch)}, {"tensors", tensors}, {"step", step}, {"seed", seed}});
        return {replyNumber(reply.at(0)), replyNumber(reply.at(1)), replyNumber(reply.at(2))};
    }

private:
    void build()
    {
        m_process.call("model.clear", {{"exchange", m_exchange.path()}});
        const std::vector<TensorView> weights =
            m_source.checkpoint ? m_source.checkpoint->weights() : std::vector<TensorView>();
        if (!m_traits.isScript) {
            for (const TensorView& tensor : weights)
                sendTensor("model.offer", tensor.path, tensor);
        }
        const std::string device = choosePythonDevice(m_process, m_options.device, m_options.context);
        const Json reply = m_process.call(
            "model.open",
            {{"config", m_config},
             {"device", device},
             {"seed", m_options.seed},
             {"cuts_stacks", m_options.shallow && (m_traits.isScript || libraryOf(m_source) == "timm")},
             {"task", taskName(m_traits.isScript       ? m_options.task
                               : m_task == "causal-lm" ? Task::Language
                                                       : Task::Other)}});
        m_traits.parameterCount = reply.at("parameter_count");
        m_traits.device = reply.at("device");
        if (m_traits.device == "cpu")
            warnIfCudaDidNotStart(m_process, device, m_options.context);
        m_traits.notLanguageModel = reply.at("not_language_model");
        if (!m_traits.isScript && !m_traits.notLanguageModel.empty())
            m_traits.notLanguageModel = "its task is " + m_task;
        m_traits.shallowCopy =
            m_settingsCut.value_or(ShallowCopy{.fullParameterCount = reply.at("uncut_parameter_count")});
        for (const Json& cut : reply.at("cuts"))
            m_traits.shallowCopy.changes.push_back(cut);
        m_traits.vocabulary = reply.at("vocabulary");
        m_traits.pretrained = reply.at("pretrained").get<bool>() || m_source.checkpoint;
        m_traits.ownOptimizer = reply.at("own_optimizer");
        m_traits.batchStatisticsLayer = reply.at("batch_statistics_layer");
        reply.at("unused_weights").get_to(m_traits.unusedWeights);
        if (m_traits.parameterCount <= m_options.singleThreadedUpTo)
            m_process.call("model.use_one_thread");
        if (m_traits.isScript && m_source.checkpoint)
            fillScriptModel(weights);
    }

    void fillScriptModel(const std::vector<TensorView>& weights)
    {
        std::vector<WeightSlot> slots;
        for (const Json& item : m_process.call("model.state"))
            slots.push_back({item.at("name"), item.at("shape"), item.at("identity"), item.at("required")});
        // Adapters and quantised weights are right only in a model that has a place for each of their
        // tensors.
        const std::optional<std::string> notPlain = whyNotPlainWeights(*m_source.checkpoint);
        WeightMatch match;
        try {
            match = matchWeights(slots, weights, m_subject, m_source.name);
        } catch (const BadInput& mismatch) {
            throw BadInput(notPlain.value_or(mismatch.what()));
        }
        if (notPlain && (!match.unused.empty() || m_source.checkpoint->hasQuantisedTensors))
            throw BadInput(*notPlain);
        for (const auto& [name, tensor] : match.assignments)
            sendTensor("model.assign", name, *tensor);
        m_traits.unusedWeights = match.unused;
    }

    void sendTensor(const std::string& method, const std::string& name, const TensorView& tensor)
    {
        m_exchange.write(tensor);
        m_process.call(method, {{"name", name}, {"dtype", dtypeName(tensor.dtype)}, {"shape", tensor.shape}});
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
            badInput("{}: the model's output has the type {}. Return floating-point logits.", m_subject,
                     type);
        at::Tensor tensor =
            at::empty(description.at("shape").get<std::vector<std::int64_t>>(), types.at(type));
        m_exchange.read({static_cast<std::byte*>(tensor.data_ptr()), tensor.nbytes()});
        return tensor;
    }

    Pass toPass(const Json& reply) const
    {
        Pass pass{.loss = replyNumber(reply.at("loss")),
                  .backwardOrder = reply.at("backward_order"),
                  .staleGradients = reply.at("stale_gradients"),
                  .firstNonFinite = reply.value("first_non_finite", ""),
                  .inputs = idsFromJson(reply.value("inputs", Json())),
                  .logitGradient = receive(reply.value("logit_gradient", Json()))};
        for (const Json& norm : reply.at("gradient_norms"))
            pass.gradientNorms.push_back(optionalNumber(norm));
        return pass;
    }

    ModelSource m_source;
    ModelOptions m_options;
    std::string m_subject;
    Json m_config; ///< What the source's build() gets.
    std::optional<ShallowCopy> m_settingsCut;
    ExchangeFile m_exchange;
    PythonProcess m_process;
    std::string m_task; ///< Of a library's model.
    Traits m_traits;
};

} // namespace

std::unique_ptr<Model> openPythonModel(const ModelSource& source, const ModelOptions& options)
{
    return std::make_unique<PythonModel>(source, options, launchFor(source, options));
}

} // namespace tensorbench::models
