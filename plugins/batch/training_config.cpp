// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/batch/training_config.h"

#include "core/base/documents.h"
#include "core/base/errors.h"
#include "core/base/file_kind.h"
#include "core/base/json_text.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/job/catalog.h"
#include "core/job/parameters.h"
#include "plugins/common/model_inputs.h"

#include <algorithm>

namespace tensorbench::memory {
namespace {

std::set<std::string> ownFlagsOf(const Job& job, const Manifest& tool)
{
    std::set<std::string> names;
    for (const Parameter& parameter : tool.parameters) {
        if (job.parameters().at(parameter.name) != parameter.defaultValue)
            names.insert(parameter.name);
    }
    for (const Json& flag : job.parameters().at("not_from_config"))
        names.insert(replaceAll(bareText(flag), "-", "_"));
    return names;
}

/// The type that from_pretrained keeps with dtype="auto". Empty if only the weights would tell.
std::string storedType(const ModelSource& model)
{
    const Json& config = model.document;
    for (const Json* part : {&config, &memberOf(config, "text_config")}) {
        for (const char* key : {"dtype", "torch_dtype"}) {
            if (const Json& type = memberOf(*part, key); type.is_string())
                return type == "bfloat16" ? "bf16" : type == "float16" ? "fp16" : "fp32";
        }
    }
    // Presets name no type. All but GPT-2 are published in 16 bits.
    if (model.isPreset)
        return memberOf(config, "model_type") == "gpt2" ? "fp32" : "bf16";
    return "";
}

} // namespace

std::optional<TrainingConfig> TrainingConfig::open(Job& job)
{
    const std::string file = job.find<std::string>("model").value_or("");
    std::error_code missing;
    const FileKind kind =
        std::filesystem::is_regular_file(file, missing) ? identifyFile(file) : FileKind::Unknown;
    if (kind == FileKind::Script)
        badInput(
            "{0} is a Python program. To search by real trials of it as it is, give --command 'python {0} "
            "--batch-size {{batch}}', with its own flag for the size. If it defines build(config), give "
            "--script {0}, which also predicts for other cards.",
            file);
    if (kind == FileKind::TrainingConfig)
        return TrainingConfig(job, file);
    if (job.has("not_from_config"))
        job.warn("--not-from-config has no effect without a training config.");
    return std::nullopt;
}

TrainingConfig::TrainingConfig(Job& job, std::filesystem::path file)
    : m_job(&job), m_file(std::move(file)), m_tool(requireTool("batch")), m_ownFlags(ownFlagsOf(job, m_tool))
{
    if (job.has("script"))
        badInput("{} is a training config, which names its own model. Leave out --script.", m_file.string());
    std::map<std::string, ConfigFact> fixed;
    if (m_ownFlags.contains("lora"))
        fixed["adapter"] = {job.has("lora")};
    m_reading = applyTrainerRules(m_file, m_ownFlags, fixed);
    chooseModel();
    copy("gpus");
}

/// The plugin interface has no setter. The job itself is not const.
Json& TrainingConfig::parameters()
{
    return const_cast<Json&>(m_job->parameters()); // NOLINT(cppcoreguidelines-pro-type-const-cast)
}

void TrainingConfig::chooseModel()
{
    Json others;
    for (const Json& setting : std::exchange(parameters()["override"], nullptr)) {
        const std::string text = bareText(setting);
        if (text.starts_with("base_model=") || text.starts_with("model_name_or_path="))
            m_reading.facts["model"] = {text.substr(text.find('=') + 1), "--override"};
        else
            others.push_back(setting);
    }
    parameters()["override"] = others;
    if (!m_reading.has("model"))
        badInput("{} is a training config that names no model. Give --override {}=MODEL.", m_file.string(),
                 modelKey());
    const std::string name = m_reading.word("model");
    parameters()["model"] = findFromConfig(m_file, name).value_or(name).string();
    m_rows.push_back({"MODEL", parameters()["model"], m_reading.facts.at("model").key});
}

const char* TrainingConfig::modelKey() const
{
    return m_reading.trainer == "Axolotl" ? "base_model" : "model_name_or_path";
}

ModelSource TrainingConfig::findModel() const
{
    try {
        return findJobModel(*m_job, m_job->get<std::string>("model"), listOf<std::string>(*m_job, "override"),
                            WeightsUse::None);
    } catch (const BadInput& error) {
        badInput("{}: {} --override {}=MODEL takes a preset or a folder in its place.", m_file.string(),
                 error.what(), modelKey());
    }
}

void TrainingConfig::set(const std::string& parameter, const ConfigFact& fact)
{
    const Parameter& declared = requireParameter(m_tool, parameter);
    Json& value = parameters()[parameter];
    Json configured;
    try {
        configured = resolveValue(declared, fact.value);
    } catch (const BadParameter& fault) {
        if (!m_ownFlags.contains(parameter))
            badInput("{}: {} gives {}", m_file.string(), fact.key, fault.what());
    }
    std::string origin = fact.key.empty() ? m_reading.trainer + "'s default" : fact.key;
    if (!m_ownFlags.contains(parameter)) {
        value = configured;
    } else if (value != configured) {
        origin =
            fmt::format("the flag, in place of {} from {}", shortened(bareText(fact.value), 100), origin);
        m_overruled.push_back(declared.flag());
    }
    m_rows.push_back({declared.flag(), parameterText(declared, value), origin});
}

void TrainingConfig::copy(const std::string& parameter)
{
    if (m_reading.facts.contains(parameter))
        set(parameter, m_reading.facts.at(parameter));
}

std::int64_t TrainingConfig::count(const std::string& fact) const
{
    constexpr std::int64_t most = 1 << 20;
    const auto& [value, key] = m_reading.facts.at(fact);
    const std::int64_t number = parseInteger(bareText(value)).value_or(0);
    if (number < 1 || number > most)
        badInput("{}: {} is '{}'. It must be a whole number from 1 to {}.", m_file.string(), key,
                 shortened(bareText(value), 100), most);
    return number;
}

void TrainingConfig::setAdapter(const ModelSource& model)
{
    copy("lora");
    if (!m_job->has("lora"))
        badInput("{} trains a LoRA and gives no lora_r. Add it, or give --lora.", m_file.string());
    copy("lora_dropout");
    ConfigFact targets = m_reading.facts["lora_targets"];
    const auto takeAllLayers = [&](const std::string& key, const std::string& why) {
        targets.value = nullptr;
        if (!m_ownFlags.contains("lora_targets"))
            m_reading.unmodelled.push_back({key, "less", why + " All linear layers are counted."});
    };
    if (m_reading.has("peft_targets")) {
        targets.value = defaultLoraTargets(bareText(memberOf(model.document, "model_type")));
        if (targets.value.is_null())
            takeAllLayers("lora_target_modules", "The layers that peft chooses in this model are not known.");
    } else if (targets.value.is_string() &&
               bareText(targets.value).find_first_of("*+|[(") != std::string::npos) {
        takeAllLayers(targets.key, "It is a regular expression.");
    }
    if (!targets.value.is_null())
        set("lora_targets", targets);
    if (m_reading.word("quantize") == "nf4" && m_reading.has("double_quant"))
        m_reading.facts["quantize"].value = "nf4-double";
}

std::string TrainingConfig::setPrecision(const ModelSource& model, const Target& target)
{
    const auto typeOf = [&](const char* fact) -> std::string {
        std::string word = m_reading.word(fact);
        if (word == "half")
            return target.lacksBf16() ? "fp16" : "bf16";
        if (word != "checkpoint")
            return word;
        const std::string stored = storedType(model);
        if (stored.empty() && !m_ownFlags.contains("precision"))
            m_reading.unmodelled.push_back(
                {"dtype", "less", "The model's config names no type, so its weights are taken as fp32."});
        return stored.empty() ? "fp32" : stored;
    };
    const std::string autocast = typeOf("autocast");
    const bool isMixed = autocast != "none";
    std::string weights = isMixed && m_reading.has("casts_weights") ? autocast : typeOf("weights");
    const bool keepsFp32 = weights == "fp32" || (m_reading.has("fp32_copies") && !m_job->has("lora"));
    const bool isQuantised = m_job->has("quantize") || findMember(model.document, "quantization_config");
    std::string precision = isMixed ? autocast : weights;
    if (isMixed && (keepsFp32 || isQuantised))
        precision = autocast == "fp16" ? "amp-fp16" : "amp";
    const std::string& key = m_reading.facts.at("autocast").key;
    set("precision", {precision, key.empty() ? m_reading.facts.at("weights").key : key});
    return weights;
}

ConfiguredRun TrainingConfig::apply(const ModelSource& model, const Target& target)
{
    // A CPU has neither this kernel nor this allocator.
    if (!target.isGpu()) {
        m_reading.facts.erase("allocator");
        if (m_reading.word("attention") == "flash")
            m_reading.facts["attention"].value = "sdpa";
        if (!m_job->has("target") && m_job->get<std::string>("device") == "auto")
            m_job->warn(
                "This machine has no usable GPU, so the config is sized for its CPU. Name your card with "
                "--target, such as rtx-4090.");
    }
    if (m_reading.has("adapter"))
        setAdapter(model);
    // Quantised weights cannot train in full.
    if (m_reading.has("adapter") || !m_ownFlags.contains("lora"))
        copy("quantize");
    for (const char* parameter :
         {"seq", "task", "optimizer", "grad_checkpoint", "attention", "fused_loss", "shard", "allocator"})
        copy(parameter);
    const std::string weights = setPrecision(model, target);

    ConfiguredRun run{.trainer = m_reading.trainer,
                      .batchKey = m_reading.batchKey,
                      .batch = count("batch"),
                      .steps = count("accumulation"),
                      .upcasts = weights == "fp32" || !m_job->has("lora"),
                      .reducesEachBatch = m_reading.has("reduces_each_batch"),
                      .unmodelled = m_reading.unmodelled,
                      .overruled = m_overruled};
    if (m_reading.has("samples_per_step") && m_reading.facts.at("accumulation").key.empty())
        run.steps = std::max<std::int64_t>(count("samples_per_step") / run.batch, 1);
    if (m_job->get<std::string>("phase") != "train")
        run.steps = 1;
    else if (!m_job->has("global_batch"))
        parameters()["global_batch"] = run.batch * run.steps * m_job->get<std::int64_t>("gpus");
    run.lacksGpuCount =
        m_job->get<std::string>("shard") != "ddp" && !m_ownFlags.contains("gpus") && !m_reading.has("gpus");

    m_job->table("training_config", "Read from the config",
                 {{"flag", "", "Flag"}, {"value", "", "Value"}, {"origin", "", "From"}});
    m_job->rows("training_config", m_rows);
    showConfiguredRun(*m_job, run);
    return run;
}

} // namespace tensorbench::memory
