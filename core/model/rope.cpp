// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/rope.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

namespace tensorbench {
namespace {

using Scaling = RopeConfig::Scaling;
constexpr double fullTurn = 2 * std::numbers::pi;

void refusePartialRotation(ConfigReader& reader)
{
    if (reader.fraction("partial_rotary_factor", 1) != 1)
        reader.unimplemented("partial_rotary_factor", "rotating only a part of each head");
}

std::vector<double> readPairFactors(ConfigReader& section, const std::string& key, std::int64_t pairs)
{
    const Json* list = section.find(key);
    const auto isFactor = [](const Json& item) { return item.is_number() && item.get<double>() > 0; };
    if (list == nullptr || !list->is_array() || std::ssize(*list) != pairs ||
        !std::all_of(list->begin(), list->end(), isFactor))
        section.invalid(key, fmt::format("a list of {} numbers above 0", pairs));
    return list->get<std::vector<double>>();
}

void readYarn(ConfigReader& section, RopeConfig& rope)
{
    const auto magnitude = [&](double weight) {
        return rope.factor <= 1 ? 1 : 1 + (0.1 * weight * std::log(rope.factor));
    };
    const double weight = section.positive("mscale", 0);
    const double weightOfAll = section.positive("mscale_all_dim", 0);
    rope.attentionFactor = section.positive(
        "attention_factor",
        weight > 0 && weightOfAll > 0 ? magnitude(weight) / magnitude(weightOfAll) : magnitude(1));
    rope.betaFast = section.positive("beta_fast", rope.betaFast);
    rope.betaSlow = section.positive("beta_slow", rope.betaSlow);
    rope.truncate = section.flag("truncate", true);
}

void readLongRope(ConfigReader& section, std::int64_t headDim, RopeConfig& rope)
{
    rope.shortFactors = readPairFactors(section, "short_factor", headDim / 2);
    rope.longFactors = readPairFactors(section, "long_factor", headDim / 2);
    const double stretch = std::log(rope.factor) / std::log(static_cast<double>(rope.originalPositions));
    rope.attentionFactor =
        section.positive("attention_factor", rope.factor <= 1 ? 1 : std::sqrt(1 + stretch));
}

void readScaling(ConfigReader& section, const ModelConfig& config, std::int64_t outerOriginalPositions,
                 RopeConfig& rope)
{
    const std::string type = section.text("rope_type", section.text("type", "default"));
    const std::int64_t original =
        section.integer("original_max_position_embeddings", config.positions, 2, maxModelPositions);
    rope.originalPositions = outerOriginalPositions > 0 ? outerOriginalPositions : original;
    const double impliedFactor =
        static_cast<double>(config.positions) / static_cast<double>(rope.originalPositions);

    if (type == "linear" || type == "dynamic") {
        rope.scaling = type == "linear" ? Scaling::Linear : Scaling::Dynamic;
        rope.factor = section.positive("factor", std::nullopt);
        rope.originalPositions = config.positions;
    } else if (type == "llama3") {
        rope.scaling = Scaling::Llama3;
        rope.factor = section.positive("factor", std::nullopt);
        rope.lowFrequencyFactor = section.positive("low_freq_factor", std::nullopt);
        rope.highFrequencyFactor = section.positive("high_freq_factor", std::nullopt);
        if (rope.highFrequencyFactor <= rope.lowFrequencyFactor)
            section.invalid("high_freq_factor", "above low_freq_factor");
    } else if (type == "yarn") {
        rope.scaling = Scaling::Yarn;
        rope.factor = section.positive("factor", impliedFactor);
        readYarn(section, rope);
    } else if (type == "longrope") {
        rope.scaling = Scaling::LongRope;
        rope.factor = section.positive("factor", impliedFactor);
        readLongRope(section, config.headDim, rope);
    } else if (type != "default") {
        section.unimplemented(section.object().contains("rope_type") ? "rope_type" : "type",
                              "that RoPE scaling (only linear, dynamic, llama3, yarn and longrope)");
    }
}

double llama3Frequency(const RopeConfig& rope, double frequency)
{
    const double turns = static_cast<double>(rope.originalPositions) * frequency / fullTurn;
    const double kept = std::clamp(
        (turns - rope.lowFrequencyFactor) / (rope.highFrequencyFactor - rope.lowFrequencyFactor), 0.0, 1.0);
    return std::lerp(frequency / rope.factor, frequency, kept);
}

double yarnFrequency(const RopeConfig& rope, double frequency, double pair, double size)
{
    const auto pairThatTurns = [&](double turns) {
        return size * std::log(static_cast<double>(rope.originalPositions) / (turns * fullTurn)) /
               (2 * std::log(rope.theta));
    };
    const double fast = pairThatTurns(rope.betaFast);
    const double slow = pairThatTurns(rope.betaSlow);
    const double low = std::max(rope.truncate ? std::floor(fast) : fast, 0.0);
    const double high = std::min(rope.truncate ? std::ceil(slow) : slow, size - 1);
    const double scaled = std::clamp((pair - low) / (high == low ? 0.001 : high - low), 0.0, 1.0);
    return std::lerp(frequency, frequency / rope.factor, scaled);
}

} // namespace

RopeConfig readRope(ConfigReader& reader, const ModelConfig& config)
{
    RopeConfig rope;
    refusePartialRotation(reader);
    rope.theta = reader.positive("rope_theta", rope.theta);
    const std::int64_t original = reader.integer("original_max_position_embeddings", 0, 2, maxModelPositions);
    ConfigReader* parameters = reader.section("rope_parameters");
    ConfigReader* scaling = reader.section("rope_scaling");
    if (parameters)
        rope.theta = parameters->positive("rope_theta", rope.theta);

    ConfigReader* section = scaling ? scaling : parameters;
    if (!section)
        return rope;
    refusePartialRotation(*section);
    rope.theta = section->positive("rope_theta", rope.theta);
    readScaling(*section, config, original, rope);
    for (const auto& [key, value] : section->object().items()) {
        if (!section->wasAsked(key) && !value.is_null() && key != "finetuned")
            section->unimplemented(key, "that setting for this kind of RoPE");
    }
    return rope;
}

std::vector<double> ropeFrequencies(const RopeConfig& rope, std::int64_t size, std::int64_t length)
{
    const auto realSize = static_cast<double>(size);
    const bool isLong = length > rope.originalPositions;
    double theta = rope.theta;
    if (rope.scaling == Scaling::Dynamic && isLong) {
        const double excess = static_cast<double>(length) / static_cast<double>(rope.originalPositions);
        theta *= std::pow((rope.factor * excess) - (rope.factor - 1), realSize / (realSize - 2));
    }

    std::vector<double> frequencies(static_cast<std::size_t>(size / 2));
    for (std::size_t pair = 0; pair < frequencies.size(); ++pair) {
        double frequency = std::pow(theta, -2 * static_cast<double>(pair) / realSize);
        if (rope.scaling == Scaling::Linear)
            frequency /= rope.factor;
        else if (rope.scaling == Scaling::Llama3)
            frequency = llama3Frequency(rope, frequency);
        else if (rope.scaling == Scaling::Yarn)
            frequency = yarnFrequency(rope, frequency, static_cast<double>(pair), realSize);
        else if (rope.scaling == Scaling::LongRope)
            frequency /= (isLong ? rope.longFactors : rope.shortFactors)[pair];
        frequencies[pair] = frequency;
    }
    return frequencies;
}

} // namespace tensorbench
