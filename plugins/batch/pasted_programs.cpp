// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/batch/pasted_programs.h"

#include "core/base/json_text.h"

#include <fmt/ranges.h>

#include <map>
#include <set>

namespace tensorbench::memory::pasted {
namespace {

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

} // namespace

std::string trainerProgram(const PastedRun& run)
{
    Program program(run);
    program.addModel();
    program.add(fmt::format("arguments = {}(\n    {},\n)", program.use("transformers", "TrainingArguments"),
                            pythonKeywords(trainerArguments(run), ",\n    ")));
    return program.text();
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

} // namespace tensorbench::memory::pasted
