// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/common/model_job.h"

#include "core/base/documents.h"
#include "core/model/native/device.h"

#include <ATen/Parallel.h>
#include <fmt/format.h>

namespace tensorbench {
namespace {

using models::Engine;

void warnOfModel(const Job& job, const ModelSource& source, const models::ModelOptions& options,
                 const models::Traits& traits)
{
    if (traits.positions > 0 && options.seq > traits.positions)
        job.warn(fmt::format("A sequence of {} tokens is longer than the {} positions that {} is made for.",
                             options.seq, traits.positions, source.name));
    if (!traits.unusedWeights.empty())
        job.warn(fmt::format("The {}model has no place for {} of the tensors in {}, such as {}.",
                             traits.isScript ? "script's " : "", traits.unusedWeights.size(), source.name,
                             traits.unusedWeights.front()));
    if (traits.isScript)
        return;
    if (findMember(source.document, "auto_map") && !options.trustRemoteCode &&
        traits.engine == Engine::Python)
        job.warn(fmt::format("{} brings its own code, which was not run: this is the {} of transformers. "
                             "--trust-remote-code runs it.",
                             source.name, traits.libraryClass));
    if (findMember(source.document, "text_config") && traits.vocabulary > 0)
        job.warn(fmt::format("{} gets only text here, so its parts for images or sound are {}.", source.name,
                             traits.libraryClass.ends_with("ForCausalLM") ? "left out" : "frozen and idle"));
    if (!traits.ignoredKernels.empty())
        job.warn(
            fmt::format("The config of {} names a kernel ({}). The default of transformers is used instead.",
                        source.name, traits.ignoredKernels.front()));
}

} // namespace

models::ModelOptions modelOptions(const Job& job, models::Use use)
{
    models::ModelOptions options{.use = use,
                                 .script = job.find<std::string>("script"),
                                 .trustRemoteCode = job.get<bool>("trust_remote_code"),
                                 .context = runContext(job),
                                 .device = job.get<std::string>("device"),
                                 .threads = at::get_num_threads(),
                                 .seed = job.get<std::uint64_t>("seed"),
                                 .seq = job.find<std::int64_t>("seq").value_or(1)};
    if (const auto engine = job.get<std::string>("engine"); engine != "auto")
        options.engine = engine == "native" ? Engine::Native : Engine::Python;
    return options;
}

std::unique_ptr<models::Model> openJobModel(const Job& job, const ModelSource& source,
                                            const models::ModelOptions& options)
{
    job.progress(-1, "Loading " + (options.script ? options.script->string() : source.name));
    auto model = models::openModel(source, options);
    const models::Traits& traits = model->traits();
    const bool isNative = traits.engine == Engine::Native;
    job.summary("engine", isNative ? "native" : "python");
    if (!traits.libraryClass.empty())
        job.environment("model_class", traits.libraryClass);
    if (options.use != models::Use::Sizing)
        job.environment("device", isNative ? describeDevice(c10::Device(traits.device)) : traits.device);
    warnOfModel(job, source, options, traits);
    if (isNative && options.use != models::Use::Sizing && describesTinyLiquid(source.document))
        job.warn("TinyLiquid's true forward pass is unknown: these losses come from an assumed one, and may "
                 "be far "
                 "from the real model's. Give the model's own class with --script for figures to trust.");
    if (isNative && options.context.python && !encodesData(job))
        job.warn(
            "--python does not run this model, which the native engine implements. Add --engine python.");
    if (options.trustRemoteCode && (isNative || traits.isScript))
        job.warn("--trust-remote-code has no effect: transformers does not open this model.");
    return model;
}

WorkMeter::WorkMeter(const Job& job, std::string activity, std::int64_t totalUnits)
    : m_job(&job), m_activity(std::move(activity)), m_total(totalUnits)
{
    job.progress(0, m_activity);
}

void WorkMeter::advance(std::int64_t units)
{
    constexpr double secondsBetweenReports = 0.2;
    m_job->throwIfStopped();
    m_done += units;
    if (units == 0 || m_sinceReport.seconds() < secondsBetweenReports)
        return;
    m_sinceReport.restart();
    const double fraction = static_cast<double>(m_done) / static_cast<double>(m_total);
    m_job->progress(fraction, m_activity);
    m_job->estimate(seconds() * (1 - fraction) / fraction);
}

} // namespace tensorbench
