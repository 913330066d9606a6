// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/common/engine_job.h"

#include "core/base/documents.h"
#include "core/job/libtorch.h"
#include "core/model/native/native_sizer.h"
#include "core/model/threads.h"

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

void recordVersions(const Job& job, const models::ModelOptions& options, const models::Traits& traits)
{
    if (traits.engine != Engine::Python)
        return;
    job.environment("interpreter", traits.interpreter);
    for (const auto& [name, version] : traits.versions)
        job.environment(name, version.empty() ? "of an unknown version" : version);
    if (options.use == models::Use::Sizing && !traits.versions.contains("peft"))
        job.environment("peft", "not installed, so any LoRA is Tensorbench's imitation of it");
}

} // namespace

models::ModelOptions sizingOptions(const Job& job)
{
    models::ModelOptions options{.use = models::Use::Sizing,
                                 .script = job.find<std::string>("script"),
                                 .trustRemoteCode = job.get<bool>("trust_remote_code"),
                                 .context = runContext(job),
                                 .device = job.get<std::string>("device"),
                                 .threads = job.find<int>("threads").value_or(defaultThreadCount()),
                                 .seed = job.get<std::uint64_t>("seed"),
                                 .seq = job.find<std::int64_t>("seq").value_or(1)};
    if (const auto engine = job.get<std::string>("engine"); engine != "auto")
        options.engine = engine == "native" ? Engine::Native : Engine::Python;
    return options;
}

void announceModel(const Job& job, const ModelSource& source, const models::ModelOptions& options)
{
    job.progress(-1, "Loading " + (options.script ? options.script->string() : source.name));
}

void recordModel(const Job& job, const ModelSource& source, const models::ModelOptions& options,
                 const models::Traits& traits)
{
    const bool isNative = traits.engine == Engine::Native;
    job.summary("engine", isNative ? "native" : "python");
    if (!traits.libraryClass.empty())
        job.environment("model_class", traits.libraryClass);
    recordVersions(job, options, traits);
    warnOfModel(job, source, options, traits);
    if (isNative && options.context.python && !encodesData(job))
        job.warn(
            "--python does not run this model, which the native engine implements. Add --engine python.");
    if (options.trustRemoteCode && (isNative || traits.isScript))
        job.warn("--trust-remote-code has no effect: transformers does not open this model.");
}

std::unique_ptr<models::Sizer> openJobSizer(const Job& job, const ModelSource& source,
                                            const models::ModelOptions& options)
{
    announceModel(job, source, options);
    auto sizer = models::openSizer(source, options);
    recordModel(job, source, options, sizer->traits());
    // To have no LibTorch is usual. One that cannot be loaded is a fault.
    if (sizer->traits().engine != models::suitableEngine(source, options) && findLibTorch())
        job.warn("The Python engine runs in place of the native one. " +
                 models::whyNoNativeEngine().value_or(""));
    return sizer;
}

std::unique_ptr<models::Sizer> openSizerInPython(const Job& job, const ModelSource& source,
                                                 models::ModelOptions options)
{
    options.engine = Engine::Python;
    auto sizer = models::openSizer(source, options);
    recordVersions(job, options, sizer->traits());
    return sizer;
}

} // namespace tensorbench
