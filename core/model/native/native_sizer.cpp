// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/native/native_sizer.h"

#include "core/base/errors.h"
#include "core/base/installation.h"
#include "core/job/libtorch.h"
#include "core/model/native/tracer_module.h"
#include "core/model/native/trial_process.h"

#include <dlfcn.h>

namespace tensorbench::models {
namespace {

using memory::TracerModule;

const TracerModule& loadTracerModule()
{
    const std::filesystem::path file = builtInPluginsFolder() / TracerModule::file;
    if (!std::filesystem::exists(file))
        badInput("{} is missing, as in a build without LibTorch. Use a full build.", file.string());
    loadLibTorch();
    void* const library = ::dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL);
    void* const entry = library ? ::dlsym(library, TracerModule::entry) : nullptr;
    if (!entry)
        badInput("The native engine cannot be loaded: {}. Build it again.", ::dlerror());
    return *reinterpret_cast<const TracerModule* (*)()>(entry)();
}

/// A failure is not remembered, since set-up may run while a window stays open.
const TracerModule& tracerModule()
{
    static const TracerModule& loaded = loadTracerModule();
    return loaded;
}

class NativeSizer final : public Sizer {
public:
    NativeSizer(const ModelSource& source, ModelOptions options)
        : m_config(source.config()),
          m_document(source.completedDocument()),
          m_options(std::move(options)),
          m_traits(nativeTraits(m_config))
    {
        requirePositions(source.name, m_traits, m_options);
        // Some kernels take scratch memory for each thread.
        tracerModule().useThreads(m_options.threads);
    }

    const Traits& traits() const override { return m_traits; }

    memory::Trace dryRun(const memory::Settings& settings, std::int64_t batch,
                         const memory::Target& target) override
    {
        m_options.context.throwIfStopped();
        return tracerModule().traceSteps(m_config, settings, batch, target);
    }

    memory::Trial measure(const memory::Settings& settings, std::int64_t batch, const memory::Target& target,
                          const std::vector<std::int64_t>& tokens) override
    {
        const Json details{{"config", m_document},
                           {"tokens", tokens},
                           {"threads", m_options.threads},
                           {"seed", m_options.seed}};
        return memory::measureInProcess(settings, batch, target, details, m_options.context);
    }

private:
    ModelConfig m_config;
    Json m_document;
    ModelOptions m_options;
    Traits m_traits;
};

} // namespace

Traits nativeTraits(const ModelConfig& config)
{
    return {.parameterCount = parameterCount(config),
            .positions = config.positions,
            .hasLearnedPositions = config.family == Family::Gpt2,
            .vocabulary = config.vocabulary};
}

std::optional<std::string> whyNoNativeEngine()
{
    try {
        tracerModule();
        return std::nullopt;
    } catch (const BadInput& fault) {
        return fault.what();
    }
}

std::unique_ptr<Sizer> openNativeSizer(const ModelSource& source, const ModelOptions& options)
{
    return std::make_unique<NativeSizer>(source, options);
}

double secondsOnCpu(const memory::Trace& trace, const std::string& precision, int threads)
{
    tracerModule().useThreads(threads);
    return tracerModule().expectedCpuSeconds(trace, precision);
}

} // namespace tensorbench::models
