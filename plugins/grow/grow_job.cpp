// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/grow/grow_job.h"

#include "core/base/errors.h"
#include "core/base/input_file.h"
#include "core/base/mapped_file.h"
#include "core/base/stopwatch.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/growth/target_config.h"
#include "core/model/parameter_specs.h"
#include "plugins/common/model_inputs.h"

#include <fmt/ranges.h>

#include <cmath>
#include <map>

namespace tensorbench::growth {
namespace {

ModelSource openBase(const Job& job)
{
    const auto path = job.get<std::string>("base");
    // The default has the form of a Hub name, but is a folder.
    if (std::error_code error;
        !std::filesystem::exists(path, error) && (path == "ckpt/nlp_full" || !isHubName(path)))
        badInput("{}: there is no such file or folder. Name the checkpoint to grow with --base.", path);
    ModelSource base = findJobModel(job, path, listOf<std::string>(job, "override"));
    if (base.adapter)
        badInput("{} is an adapter. Merge it into its base model (merge_and_unload in PEFT), and grow that.",
                 path);
    if (!base.checkpoint)
        badInput("{} is a config without weights. Name a checkpoint with --base.", path);
    if (const auto obstacle = base.whyNotNative())
        badInput("{} Only the native engine's models can be grown.", *obstacle);
    return base;
}

ShapeRequest shapeRequest(const Job& job, const ModelSource& base)
{
    const std::map<std::string, Mode> modes{
        {"", Mode::Any}, {"depth", Mode::Depth}, {"width", Mode::Width}, {"tower", Mode::Tower}};
    ShapeRequest request{.mode = modes.at(job.find<std::string>("mode").value_or(""))};
    bool hasSize = false;
    for (const auto& [name, size] : {std::pair{"layers", &request.layers},
                                     {"width", &request.width},
                                     {"heads", &request.heads},
                                     {"kv_heads", &request.kvHeads},
                                     {"mlp", &request.mlp},
                                     {"tower_width", &request.towerWidth},
                                     {"tower_layers", &request.towerLayers},
                                     {"parameters", &request.parameters}}) {
        *size = job.find<std::int64_t>(name);
        hasSize = hasSize || size->has_value();
    }

    const auto config = job.get<std::string>("config");
    if (lowerCase(config) != "tiny13m") {
        const auto kept = requestFromConfig(config, base.document, base.config(), request);
        if (!kept.empty())
            job.warn(fmt::format("Growth takes only sizes from {}. These keys stay as in the base model: {}.",
                                 config, fmt::join(kept, ", ")));
    } else if (!hasSize) {
        request.parameters = 13'000'000;
        if (request.mode == Mode::Any)
            request.mode = Mode::Depth;
        if (const std::int64_t count = parameterCount(base.config()); count > request.parameters)
            badInput(
                "{} has {} parameters, more than the 13 M of the default, tiny13m. Say how large to make it "
                "with --layers, --width or --parameters.",
                base.name, formatCount(static_cast<double>(count)));
    }
    return request;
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

std::string fileStem(const Job& job, const ModelConfig& before, const ModelConfig& after)
{
    const bool towerGrew = after.towerWidth != before.towerWidth || after.towerLayers != before.towerLayers;
    const bool isTowerMode = job.has("mode") ? job.get<std::string>("mode") == "tower" : towerGrew;
    return isTowerMode ? "model_final" : "model_grown";
}

void reportShape(const Job& job, const ModelSource& base, const GrownModel& grown)
{
    const ModelConfig before = base.config();
    job.table("shape", fmt::format("{} before and after", familyName(before.family)),
              {{"size", "", "Size"}, {"before", "", "Before"}, {"after", "", "After"}});
    for (const auto& [label, size] : {std::pair{"layers", &ModelConfig::layers},
                                      {"width", &ModelConfig::width},
                                      {"heads", &ModelConfig::heads},
                                      {"KV heads", &ModelConfig::kvHeads},
                                      {"head size", &ModelConfig::headDim},
                                      {"MLP units", &ModelConfig::mlp},
                                      {"basis groups", &ModelConfig::basisGroups},
                                      {"tower width", &ModelConfig::towerWidth},
                                      {"tower layers", &ModelConfig::towerLayers}}) {
        if (grown.config.*size != 0)
            job.row("shape", {label, before.*size, grown.config.*size});
    }

    std::uint64_t bytesBefore = 0;
    for (const std::filesystem::path& file : base.checkpoint->files)
        bytesBefore += std::filesystem::file_size(file);
    job.row("shape", {"parameters", parameterCount(before), parameterCount(grown.config)});
    job.headline({"parameters_before", "", "Parameters before"}, parameterCount(before));
    job.headline({"parameters_after", "", "Parameters after"}, parameterCount(grown.config));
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

void warnOfUnmetRequests(const Job& job, const ShapeRequest& request, const ModelConfig& before,
                         const ModelConfig& after)
{
    constexpr double nearEnough = 0.05;
    const auto reached = static_cast<double>(parameterCount(after));
    if (const auto target = static_cast<double>(request.parameters.value_or(0));
        target > 0 && std::abs(reached / target - 1) > nearEnough)
        job.warn(fmt::format("The grown model has {} parameters, not the {} of {}. That is the nearest that "
                             "the other sizes, the mode and the limits allow.",
                             formatCount(reached), formatCount(target),
                             job.has("parameters") ? "--parameters" : "tiny13m"));
    if (request.mode == Mode::Width && !request.parameters && after.width == before.width)
        job.warn("--mode width has no effect without --parameters or --width.");
    if (job.get<std::string>("placement") != "append" && after.layers == before.layers &&
        after.towerLayers == before.towerLayers)
        job.warn("--placement has no effect, since no layers are added.");
}

void warnOfInexactGrowth(const Job& job, const ModelConfig& before, const GrownModel& grown)
{
    if (grown.assumesForwardPass)
        job.warn("Widening TinyLiquid is exact for the forward pass that we assume. Only --verify with "
                 "--script proves it for your own class.");
    if (grown.addsRopeTheta)
        job.warn(
            fmt::format("This width needs rope_theta = {:g}, which is added to the config: your class must "
                        "read it. A multiple of the old width, such as --width {}, needs no new key.",
                        grown.config.rope.theta, 2 * before.width));
    if (const auto init = job.get<std::string>("init"); init != "exact")
        job.warn(fmt::format("--init {} is there for comparison: it may change the model's output, or leave "
                             "new parts unable to learn.",
                             init));
    else if (grown.isRounded)
        job.warn("Storing in 16 bits rounds some of the grown values, so the logits will move slightly. "
                 "--dtype float32 avoids that.");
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
      m_grown(planGrowth(m_base, targetShape(m_base.config(), m_request), recipeOptions(job))),
      m_output(m_base, job.get<std::string>("ckpt"), fileStem(job, m_base.config(), m_grown.config))
{
    reportShape(job, m_base, m_grown);
    job.summary("base_file", m_base.checkpoint->path.string());
    warnOfUnmetRequests(job, m_request, m_base.config(), m_grown.config);
    warnOfInexactGrowth(job, m_base.config(), m_grown);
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
    reportCompanions(m_job, m_base, m_output);
    m_job.summary("output", m_output.path().string());
    answer(verdict);
    return m_output.path();
}

void GrowJob::answer(const std::string& verdict) const
{
    m_job.answer(
        fmt::format("Grew the model {}{}, and saved it as {}.", change(), verdict, m_output.path().string()));
}

std::string GrowJob::change() const
{
    return fmt::format("from {} to {} parameters",
                       formatCount(static_cast<double>(parameterCount(m_base.config()))),
                       formatCount(static_cast<double>(parameterCount(m_grown.config))));
}

} // namespace tensorbench::growth
