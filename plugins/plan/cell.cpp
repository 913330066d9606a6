// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/plan/cell.h"

#include "core/base/errors.h"
#include "core/base/file_kind.h"
#include "core/base/text.h"
#include "core/job/catalog.h"
#include "core/job/parameters.h"
#include "core/memory/recipes/recipe.h"
#include "core/memory/search/advice.h"
#include "core/report/cells.h"
#include "plugins/batch/dry_runs.h"
#include "plugins/batch/recipe_flags.h"
#include "plugins/common/engine_job.h"

namespace tensorbench::plan {
namespace {

constexpr std::int64_t usualRank = 16;

void requireModelFile(const std::string& name)
{
    std::error_code missing;
    const FileKind kind =
        std::filesystem::is_regular_file(name, missing) ? identifyFile(name) : FileKind::Unknown;
    if (kind == FileKind::TrainingConfig)
        badInput(
            "{} is a training config, which has chosen its method. Name its base model here, or give the "
            "file to `batch`.",
            name);
    if (kind == FileKind::Script)
        badInput("{} is a Python program, and `plan` takes only models of transformers and timm. Give it to "
                 "`batch --script`.",
                 name);
}

} // namespace

bool Cell::isTight() const
{
    return fits() && result.recommended() == result.maxBatch &&
           memory::isNearLimit(neededBytes - recipe.target.contextBytes, recipe.target);
}

std::optional<double> Cell::cost() const
{
    if (!speed || !card->price)
        return std::nullopt;
    return *card->price / (*speed * 3600) * 1e6;
}

std::string methodTitle(const std::string& method)
{
    return method == "full" ? "Full" : method == "lora" ? "LoRA" : "QLoRA";
}

BatchQuestions::BatchQuestions(const Job& job) : m_job(job), m_batch(requireTool("batch"))
{
    for (const char* name : {"model", "optimizer", "grad_checkpoint", "fused_loss", "attention", "allocator",
                             "task", "image_size", "override", "engine", "trust_remote_code", "python"}) {
        if (job.has(name) && job.parameters().at(name) != m_batch.findParameter(name)->defaultValue)
            m_shared[name] = job.parameters().at(name);
    }
    const auto model = job.get<std::string>("model");
    requireModelFile(model);
    m_source = m_plainSource =
        findJobModel(job, model, listOf<std::string>(job, "override"), WeightsUse::None);

    // Reading any recipe takes the config's quantisation out, and refuses what no card can run.
    const Job anyRecipe = jobFor({{"lora", usualRank}, {"seq", 1}});
    m_isQuantised = !memory::settingsOf(anyRecipe, m_plainSource, {.capability = 8}).quantize.empty();
    m_options = sizingOptions(anyRecipe);
    m_options.context = runContext(job);
    memory::chooseEngine(anyRecipe, {}, m_options);
}

Job BatchQuestions::jobFor(const Json& own) const
{
    static constexpr TensorbenchHost silent{nullptr, [](void*, const char*) {}, [](void*) { return 0; }};
    Json given = m_shared;
    given.update(own);
    return {resolveParameters(m_batch, given), silent};
}

std::int64_t BatchQuestions::largestBatch() const
{
    return m_batch.findParameter("max_batch")->defaultValue;
}

void BatchQuestions::complete(Recipe& recipe, const Cell& cell) const
{
    recipe.target = cell.gpus > 1 ? memory::amongSeveral(cell.card->target) : cell.card->target;
    if (m_isQuantised && cell.method != "qlora")
        badInput("The model is saved quantised, so only QLoRA can train it.");
    if (m_source.adapter && cell.method == "full")
        badInput("This is an adapter. For full training, plan for its base model.");
    ModelSource source = m_source;
    const Job asked = jobFor(recipe.own);
    memory::Settings& settings = recipe.settings = memory::settingsOf(asked, source, recipe.target);
    // Weights that train need fp32 beside fp16, or their updates underflow.
    if (recipe.target.lacksBf16() && settings.usesBf16())
        settings.precision = settings.autocasts() || cell.method == "full" ? "amp-fp16" : "fp16";
    recipe.own["precision"] = settings.precision;
    models::ModelOptions options = m_options;
    memory::chooseEngine(asked, settings, options);
    recipe.needsPython = options.engine == models::Engine::Python;
}

void BatchQuestions::prepare(Cell& cell) const
{
    Json own{{"target", cell.card->typedName}};
    if (cell.seq)
        own["seq"] = *cell.seq;
    if (cell.method != "full" && (m_job.has("lora") || !m_source.adapter))
        own["lora"] = m_job.find<std::int64_t>("lora").value_or(usualRank);
    if (cell.method == "qlora" && (m_job.has("quantize") || !m_isQuantised))
        own["quantize"] = m_job.find<std::string>("quantize").value_or("nf4");
    if (m_job.has("precision"))
        own["precision"] = m_job.get<std::string>("precision");

    std::vector<std::string> shards{m_job.get<std::string>("shard")};
    if (shards.front() == "auto")
        shards = cell.method == "full" ? std::vector<std::string>{"ddp", "zero2", "fsdp"}
                                       : std::vector<std::string>{"ddp", "fsdp"};
    shards.resize(cell.gpus > 1 ? shards.size() : 1);
    for (const std::string& shard : shards) {
        const bool isFirst = shard == shards.front();
        Recipe recipe{own};
        if (cell.gpus > 1)
            recipe.own.update({{"gpus", cell.gpus}, {"shard", shard}});
        try {
            complete(recipe, cell);
        } catch (const BadInput& fault) {
            if (!isFirst)
                continue;
            cell.fault = fault.what();
        }
        (isFirst ? cell.recipe : cell.alternatives.emplace_back()) = std::move(recipe);
    }
}

std::string BatchQuestions::flagsOf(const Recipe& recipe) const
{
    Json given = recipe.own;
    given.update(m_shared);
    given.erase("model");
    std::vector<std::string> words;
    for (const auto& [name, value] : given.items()) {
        words.push_back(m_batch.findParameter(name)->flag());
        for (const Json& item : value) {
            if (!item.is_boolean())
                words.push_back(exactCell(item));
        }
    }
    return shellCommand(words);
}

} // namespace tensorbench::plan
