// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/sizer.h"

#include "core/base/errors.h"
#include "core/model/native/native_sizer.h"
#include "core/model/python/python_sizer.h"

namespace tensorbench::models {

std::unique_ptr<Sizer> openSizer(const ModelSource& source, const ModelOptions& options)
{
    if (suitableEngine(source, options) == Engine::Python)
        return openPythonSizer(source, options);
    const std::optional<std::string> fault = whyNoNativeEngine();
    if (!fault)
        return openNativeSizer(source, options);
    if (describesTinyLiquid(source.document))
        badInput(
            "{} is a TinyLiquid, which only the native engine knows. {} Or give its class with --script.",
            source.name, *fault);
    if (options.engine == Engine::Native)
        badInput("--engine native cannot run here. {} Or leave out --engine, to use Python.", *fault);
    return openPythonSizer(source, options);
}

} // namespace tensorbench::models
