// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/batch/pasted_settings.h"

#include "core/base/documents.h"
#include "core/base/json_text.h"
#include "core/base/text.h"
#include "plugins/batch/conclusion.h"
#include "plugins/common/model_inputs.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

namespace tensorbench::memory {
namespace {

using Library = PastedModel::Library;
/// Names with their values, which are spelt as in JSON.
using Keywords = std::vector<std::pair<std::string, Json>>;

struct PastedRun {
    PastedRun(const Question& question, const Conclusion& conclusion)
        : model(question.pastedModel),
          settings(question.settings),
          step(conclusion.step),
          target(question.target),
          plan(conclusion.accumulation.value_or(Accumulation{conclusion.recommended, 1}))
    {
        settings.checkpointing = conclusion.checkpointing;
    }

    const PastedModel& model;
    Settings settings;
    const StepFacts& step;
    const Target& target;
    Accumulation plan;
};

/// JSON's strings, numbers and lists of them are Python's too.
std::string pythonText(const Json& value)
{
    if (value.is_boolean())
        return value == true ? "True" : "False";
    if (!value.is_structured())
        return jsonText(value);
    std::vector<std::string> items;
    for (const auto& [key, item] : value.items())
        items.push_back((value.is_object() ? jsonText(key) + ": " : "") + pythonText(item));
    return value.is_object() ? fmt::format("{{{}}}", fmt::join(items, ", "))
                             : fmt::format("[{}]", fmt::join(items, ", "));
}

std::string pythonKeywords(const Keywords& keywords, std::string_view separator = ", ")
{
    std::vector<std::string> parts;
    for (const auto& [name, value] : keywords)
        parts.push_back(name + "=" + pythonText(value));
    return fmt::format("{}", fmt::join(parts, separator));
}

bool computesInFp16(const PastedRun& run)
{
    return run.settings.precision.ends_with("fp16") || run.target.lacksBf16();
}

std::string computeType(const PastedRun& run)
{
    if (run.settings.precision == "fp32")
        return "torch.float32";
    return computesInFp16(run) ? "torch.float16" : "torch.bfloat16";
}

std::string weightType(const PastedRun& run)
{
    return run.settings.autocasts() && run.settings.quantize.empty() ? "torch.float32" : computeType(run);
}

std::string attentionName(const Settings& settings)
{
    return settings.attention == "flash" ? "flash_attention_2" : settings.attention;
}

/// The name of the optimizer in Trainer and in Axolotl, with its arguments.
Keywords optimizerKeywords(const PastedRun& run, const std::string& key)
{
    static const std::map<std::string, std::string> names{{"adamw", "adamw_torch"},
                                                          {"adamw-fused", "adamw_torch_fused"},
                                                          {"adamw-8bit", "adamw_bnb_8bit"},
                                                          {"adafactor", "adafactor"},
                                                          {"sgd", "sgd"},
                                                          {"momentum", "sgd"}};
    Keywords keywords{{key, names.at(run.settings.optimizer)}};
    if (run.settings.optimizer == "momentum")
        keywords.emplace_back("optim_args", "momentum=0.9");
    return keywords;
}

/// Without this, each GPU keeps whole gradients between micro-batches.
void addSyncing(const PastedRun& run, Keywords& keywords)
{
    if (run.settings.shardsOptimizer() && run.plan.steps > 1)
        keywords.emplace_back("accelerator_config",
                              Json{{"gradient_accumulation_kwargs", {{"sync_each_batch", true}}}});
}

Keywords trainerArguments(const PastedRun& run)
{
    const Settings& settings = run.settings;
    Keywords arguments{{"per_device_train_batch_size", run.plan.microBatch},
                       {"gradient_accumulation_steps", run.plan.steps},
                       {"gradient_checkpointing", settings.checkpointing}};
    if (!run.step.ownStep)
        arguments.emplace_back(computesInFp16(run) ? "fp16" : "bf16", settings.autocasts());
    if (!run.step.ownOptimizer)
        std::ranges::move(optimizerKeywords(run, "optim"), std::back_inserter(arguments));
    if (settings.fusedLoss)
        arguments.emplace_back("use_liger_kernel", true);
    if (!settings.shardsOptimizer())
        return arguments;
    arguments.emplace_back("fsdp", true);
    arguments.emplace_back("fsdp_config", Json{{"reshard_after_forward", settings.shardsWeights()}});
    addSyncing(run, arguments);
    return arguments;
}

std::string quantisationConfig(const PastedRun& run)
{
    if (run.settings.quantize == "int8")
        return "BitsAndBytesConfig(load_in_8bit=True)";
    return fmt::format(
        R"(BitsAndBytesConfig(load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_compute_dtype={}{}{}))",
        computeType(run), run.settings.quantize == "nf4-double" ? ", bnb_4bit_use_double_quant=True" : "",
        run.settings.shardsOptimizer() ? ", bnb_4bit_quant_storage=" + computeType(run) : "");
}

std::vector<std::string> loadingArguments(const PastedRun& run)
{
    // By default from_pretrained keeps the checkpoint's own type.
    std::vector<std::string> arguments{"dtype=" + weightType(run)};
    if (!run.settings.attention.empty())
        arguments.push_back("attn_implementation=" + jsonText(attentionName(run.settings)));
    if (!run.settings.quantize.empty())
        arguments.push_back("quantization_config=" + quantisationConfig(run));
    if (run.model.trustsCode)
        arguments.emplace_back("trust_remote_code=True");
    return arguments;
}

std::string loadingKeywords(const PastedRun& run)
{
    return fmt::format("{}", fmt::join(loadingArguments(run), ", "));
}

std::string loraConfig(const PastedRun& run)
{
    const std::vector<std::string>& targets = run.settings.loraTargets;
    const bool takesAll = targets.empty() || targets.front() == "all-linear";
    Keywords keywords{{"r", run.settings.loraRank},
                      {"target_modules", takesAll ? Json("all-linear") : Json(targets)}};
    if (run.settings.loraDropout > 0)
        keywords.emplace_back("lora_dropout", run.settings.loraDropout);
    if (run.step.task == "causal-lm" && run.model.library == Library::Transformers)
        keywords.emplace_back("task_type", "CAUSAL_LM");
    // A classifier's head is new, so it trains in full.
    if (run.step.task == "classify" || run.step.task == "image")
        keywords.emplace_back("modules_to_save", run.model.library == Library::Timm
                                                     ? Json::array({"head", "fc", "classifier"})
                                                     : Json::array({"classifier", "score"}));
    return fmt::format("LoraConfig({})", pythonKeywords(keywords));
}

/// What no setting of the framework expresses. Python and YAML start comments alike.
std::string openingComments(const PastedRun& run)
{
    std::string text;
    if (!run.model.namesWeights)
        text += fmt::format("# {} has no weights. Put the model's folder or Hub name in its place.\n",
                            jsonText(run.model.name));
    if (!run.model.overrides.empty())
        text += fmt::format("# Change the model's config too: {}\n", pythonText(run.model.overrides));
    if (run.settings.shardsOptimizer() && !run.settings.shardsWeights() && !run.settings.autocasts())
        text += "# FSDP also keeps a shard of the weights on each GPU, which zero2 does not count.\n";
    return text;
}

/// A Python program that collects its imports as it is written.
class Program {
public:
    explicit Program(const PastedRun& run) : m_run(run) {}

    /// Returns the name.
    const std::string& use(const std::string& module, const std::string& name)
    {
        return *m_imports[module].insert(name).first;
    }

    void add(const std::string& line) { m_body += line + "\n"; }

    /// Leaves the model, with its adapters, in the variable `model`. A `loader` replaces the model's own
    /// class.
    void addModel(const std::string& loader = "")
    {
        const Settings& settings = m_run.settings;
        const std::string name = jsonText(m_run.model.name);
        const bool isLoaded = m_run.model.library == Library::Transformers;
        if (isLoaded) {
            add(fmt::format("model = {}.from_pretrained(\n    {},\n    {},\n)",
                            loader.empty() ? use("transformers", m_run.model.className) : loader, name,
                            fmt::join(loadingArguments(m_run), ",\n    ")));
        } else if (m_run.model.library == Library::Timm) {
            add(fmt::format("model = {}({}, pretrained=True).to({})", use("timm", "create_model"), name,
                            weightType(m_run)));
        } else {
            add(fmt::format("model = build(config).to({})", weightType(m_run)));
        }
        if (!settings.quantize.empty() && isLoaded)
            use("transformers", "BitsAndBytesConfig");
        else if (!settings.quantize.empty())
            add(fmt::format(
                "# Replace its linear layers, but not the head, with the {} layers of bitsandbytes.",
                settings.quantize));
        if (!settings.quantize.empty() && settings.upcasts && !settings.shardsWeights())
            add(fmt::format("model = {}(model, use_gradient_checkpointing=False)",
                            use("peft", "prepare_model_for_kbit_training")));
        if (!m_run.model.adapter.empty()) {
            add(fmt::format("model = {}.from_pretrained(model, {}, is_trainable=True)",
                            use("peft", "PeftModel"), jsonText(m_run.model.adapter)));
        } else if (settings.loraRank > 0) {
            use("peft", "LoraConfig");
            add(fmt::format("model = {}(model, {})", use("peft", "get_peft_model"), loraConfig(m_run)));
        }
    }

    std::string text() const
    {
        const Settings& settings = m_run.settings;
        std::string start = openingComments(m_run);
        if (m_run.step.samplesAreTokens)
            start += fmt::format("# Cut each sample to {} tokens.\n", settings.seq);
        if (m_run.step.imageSize > 0)
            start += fmt::format("# Scale each image to {0} × {0}.\n", m_run.step.imageSize);
        if (settings.gpus > 1)
            start += fmt::format(
                "# Start one process on each of {0} GPUs, as torchrun --nproc-per-node {0} does.\n",
                settings.gpus);
        if (settings.expandableSegments)
            start +=
                "import os\n\nos.environ[\"PYTORCH_CUDA_ALLOC_CONF\"] = \"expandable_segments:True\"\n\n";
        start += "import torch\n";
        for (const auto& [module, names] : m_imports)
            start += fmt::format("from {} import {}\n", module, fmt::join(names, ", "));
        return start + "\n" + m_body;
    }

private:
    const PastedRun& m_run;
    std::map<std::string, std::set<std::string>> m_imports;
    std::string m_body;
};

std::string trainerProgram(const PastedRun& run)
{
    Program program(run);
    program.addModel();
    program.add(fmt::format("arguments = {}(\n    {},\n)", program.use("transformers", "TrainingArguments"),
                            pythonKeywords(trainerArguments(run), ",\n    ")));
    return program.text();
}

std::string optimizerCall(const PastedRun& run, Program& program)
{
    const std::string& name = run.settings.optimizer;
    if (run.step.ownOptimizer)
        return "make_optimizer(model, config)";
    if (name == "adamw-8bit")
        return program.use("bitsandbytes.optim", "AdamW8bit") + "(trainable, lr=1e-4)";
    if (name == "adafactor")
        return program.use("transformers", "Adafactor") +
               "(trainable, lr=1e-4, scale_parameter=False, relative_step=False)";
    if (name.starts_with("adamw"))
        return fmt::format("torch.optim.AdamW(trainable, lr=1e-4{})",
                           name == "adamw-fused" ? ", fused=True" : "");
    return fmt::format("torch.optim.SGD(trainable, lr=1e-4{})", name == "momentum" ? ", momentum=0.9" : "");
}

void addPlacement(const PastedRun& run, Program& program)
{
    const Settings& settings = run.settings;
    if (!settings.shardsOptimizer()) {
        program.add("model.to(device).train()");
        if (settings.gpus > 1)
            program.add("model = torch.nn.parallel.DistributedDataParallel(model)");
        return;
    }
    const std::string module = "torch.distributed.fsdp";
    std::string options = "reshard_after_forward=" + pythonText(settings.shardsWeights());
    if (settings.autocasts() && settings.quantize.empty())
        options +=
            fmt::format(", mp_policy={}({})", program.use(module, "MixedPrecisionPolicy"), computeType(run));
    program.add(fmt::format("layers = [layer for layer in model.modules() if {}]",
                            run.model.library == Library::Transformers
                                ? "type(layer).__name__ in model._no_split_modules"
                                : "isinstance(layer, YourLayer)"));
    program.add(fmt::format("for part in [*layers, model.train()]:\n    {}(part, {})",
                            program.use(module, "fully_shard"), options));
}

void addLoop(const PastedRun& run, Program& program)
{
    const bool scales = run.settings.autocasts() && computesInFp16(run);
    if (scales)
        program.add("scaler = torch.amp.GradScaler(device)");
    std::string loss = "compute_loss(model, batch)";
    if (run.model.library == Library::Transformers)
        loss =
            run.step.task == "contrastive" ? "model(**batch, return_loss=True).loss" : "model(**batch).loss";
    program.add(
        fmt::format("\nfor step, batch in enumerate(loader, 1):  # batch_size={}", run.plan.microBatch));
    if (run.settings.autocasts())
        program.add(fmt::format("    with torch.autocast(device, {}):", computeType(run)));
    const std::int64_t steps = run.plan.steps;
    program.add(fmt::format("{}loss = {}{}", run.settings.autocasts() ? "        " : "    ", loss,
                            steps > 1 ? fmt::format(" / {}", steps) : ""));
    program.add(scales ? "    scaler.scale(loss).backward()" : "    loss.backward()");
    if (steps > 1)
        program.add(fmt::format("    if step % {} == 0:", steps));
    const std::string indent(steps > 1 ? 8 : 4, ' ');
    program.add(indent +
                (scales ? "scaler.step(optimizer)\n" + indent + "scaler.update()" : "optimizer.step()"));
    program.add(indent + "optimizer.zero_grad()");
}

std::string pytorchProgram(const PastedRun& run)
{
    const Settings& settings = run.settings;
    const bool isLoaded = run.model.library == Library::Transformers;
    Program program(run);
    program.add(fmt::format("device = \"{}\"", run.target.isGpu() ? "cuda" : "cpu"));
    if (settings.gpus > 1)
        program.add("torch.distributed.init_process_group()\n"
                    "torch.cuda.set_device(torch.distributed.get_node_local_rank())");
    program.addModel(settings.fusedLoss && isLoaded
                         ? program.use("liger_kernel.transformers", "AutoLigerKernelForCausalLM")
                         : "");
    if (isLoaded)
        program.add("model.config.use_cache = False");
    if (settings.checkpointing)
        program.add(isLoaded ? R"(model.gradient_checkpointing_enable({"use_reentrant": False}))"
                    : run.model.library == Library::Timm
                        ? "model.set_grad_checkpointing()"
                        : R"(# build() needs config["grad_checkpoint"] = True.)");
    addPlacement(run, program);
    if (!run.step.ownOptimizer)
        program.add("trainable = [parameter for parameter in model.parameters() if parameter.requires_grad]");
    program.add("optimizer = " + optimizerCall(run, program));
    addLoop(run, program);
    return program.text();
}

void addAxolotlAdapter(const PastedRun& run, Keywords& keys)
{
    const Settings& settings = run.settings;
    const bool is4Bit = settings.quantize.starts_with("nf4");
    keys.insert(keys.end(), {{"adapter", is4Bit ? "qlora" : "lora"},
                             {"lora_r", settings.loraRank},
                             {"lora_alpha", 2 * settings.loraRank},
                             {"lora_dropout", settings.loraDropout}});
    if (settings.loraTargets.empty() || settings.loraTargets.front() == "all-linear")
        keys.emplace_back("lora_target_linear", true);
    else
        keys.emplace_back("lora_target_modules", settings.loraTargets);
    if (!run.model.adapter.empty())
        keys.emplace_back("lora_model_dir", run.model.adapter);
    if (!settings.quantize.empty())
        keys.emplace_back(is4Bit ? "load_in_4bit" : "load_in_8bit", true);
    if (settings.quantize == "nf4")
        keys.emplace_back("bnb_config_kwargs", Json{{"bnb_4bit_use_double_quant", false}});
}

std::string axolotlConfig(const PastedRun& run)
{
    const Settings& settings = run.settings;
    const bool isHalf = settings.precision != "fp32";
    Keywords keys{{"base_model", run.model.name},
                  {"sequence_len", settings.seq},
                  {"micro_batch_size", run.plan.microBatch},
                  {"gradient_accumulation_steps", run.plan.steps},
                  {"gradient_checkpointing", settings.checkpointing},
                  {"bf16", isHalf && !computesInFp16(run)},
                  {"fp16", isHalf && computesInFp16(run)}};
    std::ranges::move(optimizerKeywords(run, "optimizer"), std::back_inserter(keys));
    if (!settings.attention.empty())
        keys.emplace_back("attn_implementation", attentionName(settings));
    if (run.model.trustsCode)
        keys.emplace_back("trust_remote_code", true);
    if (settings.loraRank > 0)
        addAxolotlAdapter(run, keys);
    if (settings.fusedLoss)
        keys.insert(keys.end(), {{"plugins", Json::array({"axolotl.integrations.liger.LigerPlugin"})},
                                 {"liger_fused_linear_cross_entropy", true}});
    if (settings.shardsOptimizer())
        keys.insert(keys.end(), {{"fsdp_version", 2},
                                 {"fsdp_config",
                                  {{"reshard_after_forward", settings.shardsWeights()},
                                   {"auto_wrap_policy", "TRANSFORMER_BASED_WRAP"}}}});
    addSyncing(run, keys);

    std::string text = openingComments(run);
    if (settings.gpus > 1)
        text += fmt::format("# Run it on {} GPUs.\n", settings.gpus);
    const bool keepsFp32 = settings.shardsOptimizer() && settings.loraRank == 0;
    if (isHalf && keepsFp32 && !settings.autocasts())
        text +=
            "# Under FSDP, Axolotl keeps fp32 shards, which need more memory. --precision amp sizes that.\n";
    else if (settings.autocasts() && !keepsFp32 && settings.quantize.empty())
        text += "# Axolotl loads the weights in 16 bits, which needs less memory than amp.\n";
    else if (isHalf && !keepsFp32 && settings.loraRank == 0 && settings.attention != "flash")
        text += "# Without flash attention, Axolotl trains the embeddings and norms in fp32, which needs "
                "more memory.\n";
    for (const auto& [key, value] : keys)
        text += fmt::format("{}: {}\n", key, jsonText(value));
    return text;
}

std::string commandLineFlags(const PastedRun& run)
{
    std::vector<std::string> words;
    for (const auto& [name, value] : trainerArguments(run)) {
        words.push_back("--" + name);
        // A word after --fsdp would be read as the name of a sharding strategy.
        if (name != "fsdp")
            words.push_back(value.is_boolean() ? pythonText(value) : bareText(value));
    }
    return shellCommand(words);
}

std::string lightningKeywords(const PastedRun& run)
{
    Keywords keywords{{"batch_size", run.plan.microBatch}, {"accumulate_grad_batches", run.plan.steps}};
    const std::string half = computesInFp16(run) ? "16" : "bf16";
    if (!run.step.ownStep)
        keywords.emplace_back("precision", run.settings.precision == "fp32"
                                               ? "32-true"
                                               : half + (run.settings.autocasts() ? "-mixed" : "-true"));
    return pythonKeywords(keywords);
}

/// Each framework with its text.
std::vector<std::pair<std::string, std::string>> settingsToPaste(const PastedRun& run)
{
    std::vector<std::pair<std::string, std::string>> rows{
        {"transformers", pythonKeywords(trainerArguments(run))},
        {"command line", commandLineFlags(run)},
        {"Lightning", lightningKeywords(run)},
        {"DeepSpeed",
         fmt::format(R"("train_micro_batch_size_per_gpu": {}, "gradient_accumulation_steps": {})",
                     run.plan.microBatch, run.plan.steps)}};
    if (run.step.ownStep)
        return rows;
    rows.emplace_back("from_pretrained", loadingKeywords(run));
    if (run.settings.loraRank > 0)
        rows.emplace_back("peft", loraConfig(run));
    if (run.model.library == Library::Transformers)
        rows.emplace_back("Trainer", trainerProgram(run));
    if (run.model.library == Library::Transformers && run.step.task == "causal-lm")
        rows.emplace_back("Axolotl", axolotlConfig(run));
    if (run.step.ownRanks == 0)
        rows.emplace_back("PyTorch", pytorchProgram(run));
    return rows;
}

} // namespace

PastedModel pastedModelOf(const Job& job, const ModelSource& source, const models::Traits& traits)
{
    PastedModel model{.overrides = listOf<std::string>(job, "override")};
    if (traits.isScript || describesTinyLiquid(source.document))
        return model;
    if (memberOf(source.document, "model_type") == "timm") {
        model.library = Library::Timm;
        model.name = bareText(memberOf(source.document, "architecture"));
        return model;
    }
    model.library = Library::Transformers;
    model.name = source.adapter ? source.adapter->base : source.name;
    std::error_code missing;
    const bool isFile = std::filesystem::is_regular_file(model.name, missing);
    model.namesWeights = !source.isPreset && (!isFile || source.checkpoint);
    if (isFile && source.checkpoint)
        model.name = source.folder;
    model.trustsCode = job.get<bool>("trust_remote_code");
    model.className =
        traits.libraryClass.empty() || model.trustsCode ? "AutoModelForCausalLM" : traits.libraryClass;
    if (source.adapter && !job.has("lora") && !job.has("lora_targets") && !job.has("lora_dropout"))
        model.adapter = source.name;
    return model;
}

std::string accumulationSettings(const Question& question, const Conclusion& conclusion)
{
    const PastedRun run(question, conclusion);
    if (!question.config)
        return pythonKeywords(trainerArguments(run));
    return fmt::format("{} {}, gradient_accumulation_steps {}", question.config->batchKey,
                       run.plan.microBatch, run.plan.steps);
}

std::string loadingAdvice(const Question& question, const Conclusion& conclusion)
{
    if (!conclusion.accumulation || conclusion.step.ownStep)
        return "";
    const PastedRun run(question, conclusion);
    const bool needsMore = run.settings.loraRank > 0 || run.settings.expandableSegments;
    return fmt::format(" Load the model with {}.{}", loadingKeywords(run),
                       needsMore ? " --paste gives the rest of the set-up." : "");
}

void showPastedSettings(const Job& job, const Question& question, const Conclusion& conclusion)
{
    if (!question.settings.trains())
        return;
    job.table("accumulation", "Settings to paste", {{"framework", "", "For"}, {"setting", "", "Paste"}});
    // Real trials may still correct a prediction, and printed text cannot be taken back.
    const bool isFinal = question.mode != Mode::Auto || conclusion.source == Source::Measured;
    const std::string wanted = isFinal ? job.find<std::string>("paste").value_or("") : "";
    const bool fits = question.globalBatch ? conclusion.accumulation.has_value() : conclusion.recommended > 0;
    if (!fits) {
        if (!wanted.empty())
            job.warn("--paste has nothing to print, since no batch fits. Add the flags of settings that do.");
        return;
    }
    bool hasPrinted = false;
    for (const auto& [framework, text] : settingsToPaste(PastedRun(question, conclusion))) {
        job.row("accumulation", {framework, text});
        if (lowerCase(framework) == wanted) {
            job.print(text);
            hasPrinted = true;
        }
    }
    if (!wanted.empty() && !hasPrinted)
        job.warn(fmt::format(
            "--paste {} has nothing to print. trainer is for models of transformers, axolotl for its causal "
            "language models, and pytorch for any model that brings no step or sharding of its own.",
            wanted));
}

} // namespace tensorbench::memory
