// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/memory/allocator/cuda_rules.h"

#include "core/base/text.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

namespace tensorbench::memory {
namespace {

const nlohmann::json& cudaRules(const char* section)
{
    static const auto rules = nlohmann::json::parse(
#include "cuda_rules.inc"
    );
    return rules.at(section);
}

bool listsName(const nlohmann::json& list, const std::string& name)
{
    return std::find(list.begin(), list.end(), name) != list.end();
}

} // namespace

std::optional<FusedAttention> fusedAttentionFor(const AttentionCall& call)
{
    for (const auto& rule : cudaRules("attention")) {
        const auto [lowest, highest] = rule.at("capabilities").get<std::array<double, 2>>();
        if (call.capability >= lowest && call.capability <= highest &&
            listsName(rule.at("types"), call.type) && call.headSize <= rule.at("largest_head").get<int>() &&
            call.headSize % rule.at("head_multiple").get<int>() == 0 &&
            (!rule.contains("dropout_multiple") ||
             std::fmod(call.dropout, rule.at("dropout_multiple").get<double>()) == 0) &&
            (!call.isGrouped || call.torchVersion >= rule.value("grouped_since", std::array{0, 0})))
            return FusedAttention{rule.at("kernel"), rule.at("row_multiple"), rule.at("column_multiple")};
    }
    return std::nullopt;
}

double lowestAlikeCapability(double capability)
{
    const nlohmann::json& rules = cudaRules("attention");
    const auto isAlike = [&](double other) {
        return std::all_of(rules.begin(), rules.end(), [&](const nlohmann::json& rule) {
            const auto range = rule.at("capabilities").get<std::array<double, 2>>();
            return (other >= range[0] && other <= range[1]) ==
                   (capability >= range[0] && capability <= range[1]);
        });
    };
    double lowest = capability;
    for (const auto& rule : rules) {
        if (const double first = rule.at("capabilities").at(0); first < lowest && isAlike(first))
            lowest = first;
    }
    return lowest;
}

bool autocastsToFloat32(const std::string& name)
{
    return listsName(cudaRules("autocast").at("float32"), name);
}

std::optional<std::string> lackOfMemory(const std::string& error, double fullness)
{
    const nlohmann::json& signs = cudaRules("out_of_memory");
    const std::string firstLine = error.substr(0, error.find('\n'));
    const auto mentions = [text = lowerCase(firstLine)](const std::vector<std::string>& parts) {
        return std::ranges::any_of(parts, [&](const auto& part) { return text.find(part) != text.npos; });
    };
    if (mentions(signs.at("always")))
        return "out of memory";
    if (fullness >= signs.at("near_fraction").get<double>() && mentions(signs.at("near_limit")))
        return "probably out of memory: " + firstLine;
    return std::nullopt;
}

} // namespace tensorbench::memory
