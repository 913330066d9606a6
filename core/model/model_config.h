// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <tensorbench/plugin.h>

#include <cstdint>
#include <string>
#include <vector>

namespace tensorbench {

enum class Family : std::uint8_t { Llama, Qwen2, Qwen3, Gpt2, TinyLiquid };
enum class Activation : std::uint8_t { Silu, Relu, Gelu, GeluTanh, GeluNew };

struct RopeConfig {
    enum class Scaling : std::uint8_t { None, Linear, Dynamic, Llama3, Yarn, LongRope };

    double theta = 10000;
    Scaling scaling = Scaling::None;
    double factor = 1;
    double attentionFactor = 1; ///< Multiplies the cosines and sines.
    std::int64_t originalPositions = 0;
    double lowFrequencyFactor = 1, highFrequencyFactor = 4; ///< Llama3
    double betaFast = 32, betaSlow = 1;                     ///< Yarn
    bool truncate = true;                                   ///< Yarn
    std::vector<double> shortFactors, longFactors;          ///< LongRope
};

/// What a built-in model needs from its config, whichever family and spelling it came in.
struct ModelConfig {
    Family family = Family::Llama;
    std::int64_t vocabulary = 0;
    std::int64_t width = 0;
    std::int64_t layers = 0;
    std::int64_t mlp = 0; ///< For TinyLiquid, the trunk's: mlpRatio × width.
    bool tied = false;
    double normEps = 1e-6;
    double initializerRange = 0.02;
    Activation activation = Activation::Silu;
    RopeConfig rope;

    // Transformers
    std::int64_t heads = 0, kvHeads = 0, headDim = 0;
    std::int64_t positions = 0; ///< A hard limit for GPT-2 alone.
    std::int64_t paddingToken = -1;
    bool qkvBias = false, outputBias = false, mlpBias = false;
    double attentionDropout = 0, residualDropout = 0, embeddingDropout = 0;
    bool scaleAttention = true, scaleAttentionByLayer = false;

    // TinyLiquid
    std::int64_t basisGroups = 0, basisSize = 0, mlpRatio = 0, personas = 0;
    std::int64_t towerWidth = 0, towerLayers = 0;

    bool hasTower() const { return towerWidth > 0 && towerLayers > 0; }
};

/// The parts of a config that a person wrote.
struct TypedKeys {
    bool wholeFile = false;           ///< A key that looks like a typo of a missing one is refused.
    std::vector<std::string> added{}; ///< By overrides. One that the family does not read is refused.
};

/// Reads a transformers config, or TinyLiquid's. Throws BadInput for a faulty value, and Unimplemented for a
/// feature that the native engine lacks. Both name `origin` and the key.
ModelConfig parseModelConfig(const Json& document, const std::string& origin, const TypedKeys& typed = {});
/// A valid config as transformers needs it spelled, with the keys that mean nothing here unchanged.
Json withStandardSpelling(const Json& document);
/// Warnings of likely typos, and of numbers that a typed config gives under unknown keys while a size is
/// left to its default.
std::vector<std::string> spellingNotes(const Json& document, const std::string& origin, bool isTyped);
bool describesTinyLiquid(const Json& document);

std::string familyName(Family family); ///< "Llama", "GPT-2"

} // namespace tensorbench
