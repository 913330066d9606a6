// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/native/tracer_module.h"

#include "core/base/errors.h"
#include "core/model/native/builtin_steps.h"

#include <ATen/Parallel.h>
#include <c10/util/Exception.h>

namespace tensorbench::memory {
namespace {

Trace traceOrExplain(const ModelConfig& config, const Settings& settings, std::int64_t batch,
                     const Target& target)
{
    try {
        return traceSteps(config, settings, batch, target);
    } catch (const c10::Error& error) {
        if (error.msg().find("overflow") != std::string::npos || error.msg().find("out of memory") == 0)
            badInput("At batch {} and sequence length {} the step's size overflows 64 bits. Choose a smaller "
                     "batch, sequence or model.",
                     batch, settings.seq);
        // Another release of LibTorch may use an operator that has no meta kernel.
        throw Untraceable(error.msg().substr(0, error.msg().find(". ")));
    }
}

} // namespace

extern "C" [[gnu::visibility("default")]] const TracerModule* tensorbenchTracerModule()
{
    static constexpr TracerModule functions{at::set_num_threads, traceOrExplain, expectedCpuSeconds};
    return &functions;
}

} // namespace tensorbench::memory
