// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/open_model.h"

#include "core/base/documents.h"
#include "core/base/errors.h"
#include "core/base/machine.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/formats/checkpoints/checkpoint.h"
#include "core/model/native/device.h"

namespace tensorbench::models {
namespace {

/// A script decides for itself what it can load. No engine reads quantised weights.
void requirePlainWeights(const ModelSource& source)
{
    if (const auto reason = source.checkpoint ? whyNotPlainWeights(*source.checkpoint) : std::nullopt)
        throw BadInput(*reason);
    if (const Json* method = findMember(source.document, "quantization_config"); method && !method->empty())
        badInput("{} is a quantised model: its config has a quantization_config. Use the model that it was "
                 "made from.",
                 source.name);
}

} // namespace

std::unique_ptr<Model> openModel(const ModelSource& source, const ModelOptions& options)
{
    if (options.script) {
        if (options.engine == Engine::Native)
            badInput("--engine native cannot run a script. Leave out --engine or --script.");
        if (source.adapter)
            badInput("{} is an adapter, which cannot be applied to a script's model. Leave out --script, or "
                     "load the adapter in the script.",
                     source.name);
        return openPythonModel(source, options);
    }
    requirePlainWeights(source);
    if (options.engine == Engine::Python)
        return openPythonModel(source, options);
    const std::optional<std::string> obstacle = source.whyNotNative();
    if (obstacle && options.engine == Engine::Native)
        badInput("{} Use --engine python.", *obstacle);
    return obstacle ? openPythonModel(source, options) : openNativeModel(source, options);
}

double bytesNeeded(const Traits& traits, const ModelOptions& options)
{
    // The Python engine loads the weights on the host, whatever the device.
    const bool onCpu = lowerCase(options.device) == "cpu" || chooseDevice("auto").is_cpu();
    const int copies = onCpu ? options.weightCopies : int{traits.engine == Engine::Python};
    return sizeof(float) * static_cast<double>(copies * traits.parameterCount);
}

void requireRoom(const std::string& name, const Traits& traits, const ModelOptions& options)
{
    if (traits.hasLearnedPositions && options.seq > traits.positions)
        badInput("{0} has learned {1} positions, so it cannot take sequences of {2} tokens. Use --seq {1} or "
                 "less.",
                 name, traits.positions, options.seq);
    if (options.use == Use::Sizing)
        return;
    const double needed = bytesNeeded(traits, options);
    if (const auto available = static_cast<double>(availableMemoryBytes()); needed > available)
        badInput("{} needs {} in fp32, and {} of memory is free. Use a larger machine, or {}.", name,
                 formatBytes(needed), formatBytes(available),
                 options.use == Use::Training && !options.shallow
                     ? "check a smaller copy with overfit --shallow"
                     : "test a smaller model: give its config with --override num_hidden_layers=2");
}

} // namespace tensorbench::models
