// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/model_options.h"

#include "core/base/documents.h"
#include "core/base/errors.h"
#include "core/formats/checkpoints/checkpoint.h"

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

Engine suitableEngine(const ModelSource& source, const ModelOptions& options)
{
    if (options.script) {
        if (options.engine == Engine::Native)
            badInput("--engine native cannot run a script. Leave out --engine or --script.");
        if (source.adapter)
            badInput("{} is an adapter, which cannot be applied to a script's model. Leave out --script, or "
                     "load the adapter in the script.",
                     source.name);
        return Engine::Python;
    }
    requirePlainWeights(source);
    if (options.engine == Engine::Python)
        return Engine::Python;
    const std::optional<std::string> obstacle = source.whyNotNative();
    if (obstacle && options.engine == Engine::Native)
        badInput("{} Use --engine python.", *obstacle);
    return obstacle ? Engine::Python : Engine::Native;
}

void requirePositions(const std::string& name, const Traits& traits, const ModelOptions& options)
{
    if (traits.hasLearnedPositions && options.seq > traits.positions)
        badInput("{0} has learned {1} positions, so it cannot take sequences of {2} tokens. Use --seq {1} or "
                 "less.",
                 name, traits.positions, options.seq);
}

} // namespace tensorbench::models
