// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/documents.h"
#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/formats/checkpoints/checkpoint.h"
#include "core/model/config_reader.h"
#include "core/model/open_model.h"
#include "core/model/python/exchange_file.h"
#include "core/model/python/interpreter.h"
#include "core/model/python/python_device.h"
#include "core/model/python/python_steps.h"
#include "core/model/python/transformers_config.h"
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

std::string libraryOf(const ModelSource& source)
{
    return memberOf(source.document, "model_type") == "timm" ? "timm" : "transformers";
}

std::string interpreterFor(const ModelSource& source, const ModelOptions& options)
{
    auto libraries = options.script ? std::vector<std::string>{"torch"}
                                    : std::vector<std::string>{"torch", libraryOf(source)};
    if (source.adapter)
        libraries.emplace_back("peft");
    if (!options.context.python)
        return findInterpreter(libraries);
    std::string interpreter = namedInterpreter(*options.context.python);
    if (!missingLibraries(interpreter, libraries).empty())
        badInput("{}: this is not a Python with PyTorch{}{}. Install what is missing there, or leave out "
                 "--python.",
                 *options.context.python,
                 options.script                ? ""
                 : libraryOf(source) == "timm" ? " and timm"
                                               : " and transformers 5 or newer",
                 source.adapter ? " and peft" : "");
    return interpreter;
}

PythonLaunch launchFor(const ModelSource& source, const ModelOptions& options)
{
    if (std::error_code error; options.script && !std::filesystem::is_regular_file(*options.script, error))
        badInput("{}: {}. Give --script a Python file that defines build(config).", options.script->string(),
                 std::filesystem::is_directory(*options.script, error) ? "this is a folder" : "no such file");
    const std::string threads = std::to_string(options.threads);
    PythonLaunch launch{interpreterFor(source, options),
                        options.script ? options.script->string() : source.name,
                        options.context,
                        options.script,
                        {{"OMP_NUM_THREADS", threads}, {"MKL_NUM_THREADS", threads}},
                        libraryOf(source)};
    // A compiled graph hides its layers from hooks, and would be compiled again for each shape.
    if (options.use != Use::Sizing)
        launch.environment["TORCHDYNAMO_DISABLE"] = "1";
    // Otherwise some models of transformers download kernels from the Hub and run them.
    if (!options.script && !options.trustRemoteCode)
        launch.environment["USE_HUB_KERNELS"] = "NO";
    // A user's code may change between two runs.
    launch.staysWarm = options.use == Use::Sizing && !options.script && !options.trustRemoteCode;
    return launch;
}

/// A user's script, or else a class of transformers.
class PythonModel final : public Model {
public:
    PythonModel(ModelSource source, ModelOptions options, const PythonLaunch& launch)
        : m_source(std::move(source)),
          m_options(std::move(options)),
          m_subject(launch.subject),
          m_steps(
              launch, [this](const memory::Settings& settings) { return configFor(settings); },
              m_options.seed, m_options.ranks),
          m_traits{.engine = Engine::Python, .isScript = m_options.script.has_value()}
    {
        if (m_options.use != Use::Sizing)
            m_process.emplace(launch);
        if (m_traits.isScript)
            describeScript();
        else
            describeLibraryModel(m_process ? *m_process : m_steps.tracer());
        if (m_process)
            build();
    }

    const Traits& traits() const override { return m_traits; }

    memory::Trace dryRun(const memory::Settings& settings, std::int64_t batch,
                         const memory::Target& target) override
    {
        return m_steps.dryRun(settings, batch, target);
    }

    memory::Trial measure(const memory::Settings& settings, std::int64_t batch, const memory::Target& target,
                          const std::vector<std::int64_t>& tokens) override
    {
        return m_steps.measure(settings, batch, target, tokens);
    }

    memory::StepFacts stepFacts() const override { return m_steps.facts(); }

    std::vector<Parameter> parameters() override
    {
        std::vector<Parameter> result;
        for (const Json& item : m_process->call("model.parameters")) {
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
            m_process->call("model.logits", {{"ids", idsToJson(ids)}, {"training", mode == Mode::Training}}));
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
        return receive(m_process->call(
            "model.outputs", {{"batch", batchToJson(batch)}, {"training", mode == Mode::Training}}));
    }

    std::optional<double> loss(const Batch& batch) override
    {
        return optionalNumber(m_process->call("model.loss", {{"batch", batchToJson(batch)}}));
    }

    Wiring wiring(const Batch& batch) override
    {
        using Kind = UnregisteredTensor::Kind;
        static const std::map<std::string, Kind> kinds{
            {"trainable", Kind::Trainable}, {"random", Kind::Random}, {"foreign", Kind::Foreign}};
        const Json reply = m_process->call("model.wiring", {{"batch", batchToJson(batch)}});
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
        const Json reply = m_process->call("model.evaluation_noise", {{"batch", batchToJson(batch)}});
        return {replyNumber(reply.at("change")), reply.at("layer"), reply.at("is_gaussian"),
                reply.at("follows_seed")};
    }

    std::optional<std::string> orderBlindLayer(const Batch& batch) override
    {
        const Json reply = m_process->call("model.order_blind_layer", {{"batch", batchToJson(batch)}});
        return reply.is_null() ? std::nullopt : std::optional(reply.get<std::string>());
    }

    OptimizerChoice startTraining(Method method, double rate, bool overrideOwnRate) override
    {
        const Json reply = m_process->call(
            "model.start_training",
            {{"adam", method == Method::Adam}, {"rate", rate}, {"override", overrideOwnRate}});
        return {.name = reply.at("name"), .rate = optionalNumber(reply.at("rate"))};
    }

    Pass step(const Batch& batch) override
    {
        return toPass(m_process->call("model.step", {{"batch", batchToJson(batch)}}));
    }

    void reset() override { build(); }
    void useFloat64() override { m_process->call("model.use_float64"); }

    Pass gradients(const Batch& batch) override
    {
        return toPass(m_process->call("model.gradients", {{"batch", batchToJson(batch)}}));
    }

    Slope slope(const Batch& batch, const std::vector<std::size_t>& tensors, double step,
                std::uint64_t seed) override
    {
        const Json reply = m_process->call(
            "model.slope",
            {{"batch", batchToJson(batch)}, {"tensors", tensors}, {"step", step}, {"seed", seed}});
        return {replyNumber(reply.at(0)), replyNumber(reply.at(1)), replyNumber(reply.at(2))};
    }

private:
    void describeScript()
    {
        m_config = m_source.completedDocument();
        m_config.emplace("seq", m_options.seq);
        for (const char* key : {"n_positions", "max_position_embeddings"}) {
            if (const Json value = m_config.value(key, Json()); value.is_number_integer())
                m_traits.positions = value;
        }
    }

    void describeLibraryModel(PythonProcess& process)
    {
        Json named = m_source.document;
        named["model_type"] = ConfigReader(m_source.document, m_source.name).text("model_type", "");
        m_config = {{"model", named},
                    {"code", m_options.trustRemoteCode ? Json(m_source.folder.string()) : Json()}};
        if (const auto& adapter = m_source.adapter)
            m_config["adapter"] = {{"folder", adapter->folder.string()}, {"config", adapter->config}};
        m_config["task"] = m_options.libraryTask;
        m_config["image_size"] = m_options.imageSize ? Json(*m_options.imageSize) : Json();
        if (libraryOf(m_source) == "transformers")
            m_config["model"] =
                transformersConfig(m_source, process.call("source.defaults", {{"config", m_config}}));
        Json overridden = Json::array();
        for (const Json& change : m_source.changes)
            overridden.push_back(split(change.at("path").get<std::string>().substr(1), "/"));
        const auto describe = [&] {
            return process.call("source.describe", {{"config", m_config}, {"overridden", overridden}});
        };
        Json reply = describe();
        if (m_options.shallow) {
            shrink(reply);
            reply = describe();
        }
        m_steps.describe(reply);
        if (const std::string& task = m_steps.facts().task;
            m_options.task == Task::Language && task != "causal-lm")
            badInput("{}: {} is not a causal language model, but is made for the task {}.", m_source.name,
                     reply.at("class").get<std::string>(), task);
        m_traits.ignoredKernels = reply.value("ignored_kernels", std::vector<std::string>());
        m_traits.libraryClass = reply.at("class");
        m_traits.parameterCount = reply.at("parameter_count");
        m_traits.positions = reply.value("positions", std::int64_t{0});
        m_traits.hasLearnedPositions = reply.value("learned_positions", false);
        m_traits.vocabulary = reply.value("vocabulary", std::int64_t{0});
        m_config["vocab_size"] = m_traits.vocabulary;
        m_config["seq"] = m_options.seq;
        requireRoom(m_source.name, m_traits, m_options);
    }

    /// Replaces the config with that of a shallow copy. `whole` describes the real model.
    void shrink(const Json& whole)
    {
        m_config["seq"] = m_options.seq;
        m_config["vocab_size"] = whole.value("vocabulary", 0);
        const Json reply = m_process->call("model.shrink", {{"config", m_config}});
        m_config = reply.at("config");
        m_settingsCut = ShallowCopy{whole.at("parameter_count"), reply.at("changes")};
    }

    Json configFor(const memory::Settings& settings) const
    {
        Json config = m_config;
        config["seq"] = settings.seq;
        config["grad_checkpoint"] = settings.checkpointing;
        applyOverrides(config, m_options.lastOverrides);
        return config;
    }

    void build()
    {
        m_process->call("model.clear", {{"exchange", m_exchange.path()}});
        const std::vector<TensorView> weights =
            m_source.checkpoint ? m_source.checkpoint->weights() : std::vector<TensorView>();
        if (!m_traits.isScript) {
            for (const TensorView& tensor : weights)
                sendTensor("model.offer", tensor.path, tensor);
        }
        const std::string device = choosePythonDevice(*m_process, m_options.device, m_options.context);
        const Json reply = m_process->call(
            "model.open",
            {{"config", m_config},
             {"device", device},
             {"seed", m_options.seed},
             {"cuts_stacks", m_options.shallow && (m_traits.isScript || libraryOf(m_source) == "timm")},
             {"task", taskName(m_traits.isScript                     ? m_options.task
                               : m_steps.facts().task == "causal-lm" ? Task::Language
                                                                     : Task::Other)}});
        m_traits.parameterCount = reply.at("parameter_count");
        m_traits.device = reply.at("device");
        if (m_traits.device == "cpu")
            warnIfCudaDidNotStart(*m_process, device, m_options.context);
        m_traits.notLanguageModel = reply.at("not_language_model");
        if (!m_traits.isScript && !m_traits.notLanguageModel.empty())
            m_traits.notLanguageModel = "its task is " + m_steps.facts().task;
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
            m_process->call("model.use_one_thread");
        if (m_traits.isScript && m_source.checkpoint)
            fillScriptModel(weights);
    }

    void fillScriptModel(const std::vector<TensorView>& weights)
    {
        std::vector<WeightSlot> slots;
        for (const Json& item : m_process->call("model.state"))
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
        m_process->call(method,
                        {{"name", name}, {"dtype", dtypeName(tensor.dtype)}, {"shape", tensor.shape}});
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
    std::optional<PythonProcess> m_process; ///< Holds the built model. Sizing needs none.
    PythonSteps m_steps;
    Traits m_traits;
};

} // namespace

std::unique_ptr<Model> openPythonModel(const ModelSource& source, const ModelOptions& options)
{
    return std::make_unique<PythonModel>(source, options, launchFor(source, options));
}

} // namespace tensorbench::models
