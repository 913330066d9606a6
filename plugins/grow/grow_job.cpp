// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/grow/grow_job.h"

#include "core/base/errors.h"
#include "core/base/input_file.h"
#include "core/base/mapped_file.h"
#include "core/base/stopwatch.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/growth/target_config.h"
#include "core/growth/tensor_list.h"
#include "plugins/common/model_inputs.h"
#include "plugins/grow/grow_warnings.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <span>

namespace tensorbench::growth {
namespace {

BaseModel openBase(const Job& job)
{
    const auto path = job.get<std::string>("base");
    // The default has the form of a Hub name, but is a folder.
    if (std::error_code error;
        !std::filesystem::exists(path, error) && (path == "ckpt/nlp_full" || !isHubName(path)))
        badInput("{}: there is no such file or folder. Name the model to grow with --base.", path);
    ModelSource base = findJobModel(job, path, listOf<std::string>(job, "override"));
    if (base.adapter)
        badInput("{} is an adapter. Merge it into its base model (merge_and_unload in PEFT), and grow that.",
                 path);
    if (!base.checkpoint)
        badInput("{} is a config without weights. Name a checkpoint.", path);
    return readBase(std::move(base));
}

constexpr std::int64_t defaultParameters = 13'000'000;

/// Grows by a quarter, on the axis of the mode.
ShapeRequest proposeSize(const Job& job, const BaseModel& base, Mode mode)
{
    const Shape& shape = base.shape;
    const auto aQuarterMore = [](std::int64_t size) { return size + std::max<std::int64_t>(1, size / 4); };
    ShapeRequest request{.mode = mode};
    const auto propose = [&](const std::string& name, std::int64_t size) {
        job.warn(fmt::format(
            "No size was given, so this takes --{} {}. Choose another size with --layers, --width or "
            "--parameters.",
            replaceAll(name, "_", "-"), size));
        if (job.get<bool>("plan"))
            job.offer("Put this size in the form", "", {{name, size}});
        return size;
    };
    if (mode == Mode::Width)
        request.width = propose("width", proportionalWidth(shape, aQuarterMore(shape.width)));
    else if (mode == Mode::Tower)
        request.towerLayers = propose("tower_layers", aQuarterMore(shape.towerLayers));
    else
        request.layers = propose("layers", aQuarterMore(shape.layers));
    return request;
}

constexpr std::array sizeParameters{std::pair{"layers", &ShapeRequest::layers},
                                    std::pair{"width", &ShapeRequest::width},
                                    std::pair{"heads", &ShapeRequest::heads},
                                    std::pair{"kv_heads", &ShapeRequest::kvHeads},
                                    std::pair{"mlp", &ShapeRequest::mlp},
                                    std::pair{"experts", &ShapeRequest::experts},
                                    std::pair{"tower_width", &ShapeRequest::towerWidth},
                                    std::pair{"tower_layers", &ShapeRequest::towerLayers},
                                    std::pair{"parameters", &ShapeRequest::parameters}};

ShapeRequest shapeRequest(const Job& job, const BaseModel& base)
{
    const std::map<std::string, Mode> modes{
        {"", Mode::Any}, {"depth", Mode::Depth}, {"width", Mode::Width}, {"tower", Mode::Tower}};
    ShapeRequest request{.mode = modes.at(job.find<std::string>("mode").value_or(""))};
    bool hasSize = false;
    for (const auto& [name, size] : sizeParameters) {
        request.*size = job.find<std::int64_t>(name);
        hasSize = hasSize || job.has(name);
    }

    const auto config = job.get<std::string>("config");
    const bool proposes = lowerCase(config) == "auto" && !std::filesystem::exists(config);
    if (!proposes && lowerCase(config) != "tiny13m") {
        const auto kept = requestFromConfig(config, base, request);
        if (!kept.empty())
            job.warn(fmt::format("Growth takes only sizes from {}. These keys stay as in the base model: {}.",
                                 config, fmt::join(kept, ", ")));
    } else if (!hasSize) {
        if (proposes || parameterCount(base.shape) > defaultParameters)
            return proposeSize(job, base, request.mode);
        request.parameters = defaultParameters;
        if (request.mode == Mode::Any)
            request.mode = Mode::Depth;
    }
    return request;
}

/// Sizes that are refused were often meant for another model, so the way back to a proposal is offered.
Shape shapeOrOffer(const Job& job, const Shape& base, const ShapeRequest& request)
{
    try {
        return targetShape(base, request);
    } catch (const BadInput&) {
        Json changes{{"config", "auto"}, {"mode", nullptr}};
        for (const auto& size : sizeParameters) {
            if (job.has(size.first))
                changes[size.first] = nullptr;
        }
        if (changes.size() > 2 || job.has("mode") || job.get<std::string>("config") != "auto")
            job.offer("Propose a size", "", changes);
        throw;
    }
}

void offerOtherTools(const Job& job, const std::filesystem::path& model)
{
    Json parameters{{"model", std::filesystem::absolute(model).string()}};
    for (const char* name : {"script", "trust_remote_code", "python"}) {
        if (job.has(name) && job.parameters().at(name) != false)
            parameters[name] = job.parameters().at(name);
    }
    job.offer("Find its batch size", "batch", parameters);
    // The same windows give the loss that the check found.
    if (job.get<bool>("verify")) {
        for (const char* name :
             {"data", "data_format", "tokenizer", "batch_size", "seq", "n_batches", "engine", "device"})
            parameters[name] = job.parameters().at(name);
    }
    job.offer("Evaluate it", "eval", parameters);
}

RecipeOptions recipeOptions(const Job& job)
{
    const std::map<std::string, Init> inits{
        {"exact", Init::Exact}, {"stack", Init::Stack}, {"noise", Init::Noise}, {"zeros", Init::Zeros}};
    return {.init = inits.at(job.get<std::string>("init")),
            .interleave = job.get<std::string>("placement") == "interleave",
            .dtype = dtypeFromName(job.get<std::string>("dtype")),
            .seed = job.get<std::uint64_t>("seed")};
}

std::string fileStem(const Job& job, const Shape& before, const Shape& after)
{
    const bool towerGrew = after.towerWidth != before.towerWidth || after.towerLayers != before.towerLayers;
    const bool isTowerMode = job.has("mode") ? job.get<std::string>("mode") == "tower" : towerGrew;
    return isTowerMode ? "model_final" : "model_grown";
}

/// "3, 7" or "30 to 33"
std::string describeLayers(const std::vector<std::int64_t>& layers)
{
    constexpr std::size_t mostListed = 16;
    if (layers.size() > 2 && layers.back() - layers.front() + 1 == std::ssize(layers))
        return fmt::format("{} to {}", layers.front(), layers.back());
    const auto listed = std::span(layers).first(std::min(layers.size(), mostListed));
    return fmt::format("{}{}", fmt::join(listed, ", "),
                       listed.size() < layers.size() ? " and the others in the report" : "");
}

void reportShape(const Job& job, const BaseModel& base, const GrownModel& grown)
{
    const Shape& before = base.shape;
    job.table("shape",
              before.family == grown.shape.family
                  ? fmt::format("{} before and after", before.family->name)
                  : fmt::format("{} before, {} after", before.family->name, grown.shape.family->name),
              {{"size", "", "Size"}, {"before", "", "Before"}, {"after", "", "After"}});
    for (const auto& [label, size] : {std::pair{"layers", &Shape::layers},
                                      {"width", &Shape::width},
                                      {"heads", &Shape::heads},
                                      {"KV heads", &Shape::kvHeads},
                                      {"head size", &Shape::headDim},
                                      {"MLP units", &Shape::mlp},
                                      {"experts", &Shape::experts},
                                      {"basis groups", &Shape::basisGroups},
                                      {"tower width", &Shape::towerWidth},
                                      {"tower layers", &Shape::towerLayers}}) {
        if (grown.shape.*size != 0)
            job.row("shape", {label, before.*size, grown.shape.*size});
    }
    if (!before.denseLayers.empty())
        job.row("shape", {"MLP units of dense layers", before.denseMlp, grown.shape.denseMlp});
    job.summary("new_layers", grown.newLayers);
    job.summary("family", before.family->name);

    std::uint64_t bytesBefore = 0;
    for (const std::filesystem::path& file : base.source.checkpoint->files)
        bytesBefore += std::filesystem::file_size(file);
    job.row("shape", {"parameters", parameterCount(before), parameterCount(grown.shape)});
    job.headline({"parameters_before", "", "Parameters before"}, parameterCount(before));
    job.headline({"parameters_after", "", "Parameters after"}, parameterCount(grown.shape));
    const Column oldSize{"bytes_before", "B", "File size before"};
    const Column newSize{"bytes_after", "B", "File size after"};
    for (const auto& [column, bytes] : {std::pair{oldSize, bytesBefore}, {newSize, grown.byteCount()}}) {
        // A verified run shows the losses as headlines instead.
        if (job.get<bool>("verify") && !job.get<bool>("plan"))
            job.summary(column.name, bytes);
        else
            job.headline(column, bytes);
    }
}

/// Says what became of the earlier files in the output folder. Call it after the commit.
void reportOutdatedFiles(const Job& job, const std::vector<std::filesystem::path>& outdated)
{
    std::vector<std::string> replaced;
    std::vector<std::string> removed;
    for (const std::filesystem::path& file : outdated)
        (std::filesystem::exists(file) ? replaced : removed).push_back(file.filename());
    job.summary("replaced_files", replaced);
    job.summary("removed_files", removed);
    if (!replaced.empty())
        job.log(fmt::format("Replaced {}.", fmt::join(replaced, ", ")));
    if (!removed.empty())
        job.warn(
            fmt::format("--force removed these files of the earlier model: {}.", fmt::join(removed, ", ")));
}

/// Names the files that were copied, and warns if the grown model lacks the base's tokenizer.
void reportCompanions(const Job& job, const ModelSource& base, const Output& output)
{
    for (const std::filesystem::path& file : output.companions())
        job.log(fmt::format("Copied {}.", file.string()));
    const auto saved = findFileIn(output.folder(), "tokenizer.json");
    if (saved && (!base.tokenizer || MappedFile(*saved).text() != MappedFile(*base.tokenizer).text()))
        job.warn(fmt::format("{} was there before and was kept, but it is not the base's tokenizer. Check "
                             "that it suits the grown model.",
                             saved->string()));
    else if (!saved && base.tokenizer)
        job.warn(fmt::format("The base has no tokenizer.json of its own, so the grown model has none. {} was "
                             "not copied, since it may belong to another model.",
                             base.tokenizer->string()));
}

} // namespace

GrowJob::GrowJob(const Job& job)
    : m_job(job),
      m_watch(job.get<std::string>("base")),
      m_base(openBase(job)),
      m_request(shapeRequest(job, m_base)),
      m_grown(planGrowth(m_base, shapeOrOffer(job, m_base.shape, m_request), recipeOptions(job))),
      m_output(m_base.source, job.get<std::string>("ckpt"), fileStem(job, m_base.shape, m_grown.shape))
{
    reportShape(job, m_base, m_grown);
    job.summary("base_file", m_base.source.checkpoint->path.string());
    warnOfPlan(job, m_request, m_base, m_grown);
    m_watch.watch(m_output.sourceFiles());
}

void GrowJob::reserveOutput()
{
    m_output.requireAllowed(m_job.get<bool>("force"));
    m_staged = std::make_unique<StagedFolder>(m_output.folder());
    m_output.requireRoom(m_grown.byteCount());
}

std::filesystem::path GrowJob::stage()
{
    Stopwatch sinceReport;
    const Stopwatch elapsed;
    m_output.write(m_grown, *m_staged, [&](std::uint64_t written, std::uint64_t total) {
        m_job.throwIfStopped();
        if (sinceReport.seconds() < 0.2 || written == 0)
            return;
        sinceReport.restart();
        const double fraction = static_cast<double>(written) / static_cast<double>(total);
        m_job.progress(fraction, "Writing the grown model");
        m_job.estimate(elapsed.seconds() * (1 - fraction) / fraction);
    });
    m_watch.requireUnchanged();
    return m_output.pathIn(m_staged->path());
}

std::filesystem::path GrowJob::commit(const std::string& verdict)
{
    m_job.throwIfStopped();
    m_output.requireAllowed(m_job.get<bool>("force"));
    m_watch.requireUnchanged();
    const std::vector<std::filesystem::path> outdated = m_output.outdatedFiles();
    m_output.commit(*m_staged);
    reportOutdatedFiles(m_job, outdated);
    reportCompanions(m_job, m_base.source, m_output);
    m_job.summary("output", m_output.path().string());
    answer(verdict);
    offerOtherTools(m_job, m_output.path());
    return m_output.path();
}

void GrowJob::answer(const std::string& verdict) const
{
    std::string text = fmt::format("Grew the model {}{}, and saved it as {}.{}", change(), verdict,
                                   m_output.path().string(), newParts());
    if (m_job.get<std::string>("init") == "exact")
        text += m_grown.isRounded
                    ? " Load it in fp32 to come closest to the base's output."
                    : " Exactness needs fp32 loading: in bf16, rounding may move the loss slightly.";
    m_job.answer(text);
}

std::string GrowJob::newParts() const
{
    std::string text;
    if (m_grown.shape.family != m_base.shape.family)
        text = fmt::format(" It is a {} with {} experts in each layer.", m_grown.shape.family->name,
                           m_grown.shape.experts);
    if (!m_grown.newLayers.empty())
        text += fmt::format(" New layers, counted from 0: {}.", describeLayers(m_grown.newLayers));
    return text;
}

std::string GrowJob::change() const
{
    return fmt::format("from {} to {} parameters",
                       formatCount(static_cast<double>(parameterCount(m_base.shape))),
                       formatCount(static_cast<double>(parameterCount(m_grown.shape))));
}

} // namespace tensorbench::growth
