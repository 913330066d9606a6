// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/growth/target_config.h"

#include "core/base/errors.h"
#include "core/model/config_reader.h"
#include "core/model/model_source.h"

#include <algorithm>

namespace tensorbench::growth {
namespace {

struct SizeKey {
    /// The family's own spelling first, then others that it reads.
    std::vector<std::string> spellings;
    ShapeRequest::Size ShapeRequest::* requested;
    std::int64_t ModelConfig::* size;
};

std::vector<SizeKey> sizeKeys(Family family)
{
    using Config = ModelConfig;
    using Request = ShapeRequest;
    if (family == Family::TinyLiquid)
        return {{{"n_blocks"}, &Request::layers, &Config::layers},
                {{"d_model"}, &Request::width, &Config::width},
                {{"basis_n"}, &Request::basisGroups, &Config::basisGroups},
                {{"tower_d"}, &Request::towerWidth, &Config::towerWidth},
                {{"tower_blocks"}, &Request::towerLayers, &Config::towerLayers}};
    if (family == Family::Gpt2)
        return {{{"n_layer", "num_hidden_layers"}, &Request::layers, &Config::layers},
                {{"n_embd", "hidden_size"}, &Request::width, &Config::width},
                {{"n_head", "num_attention_heads"}, &Request::heads, &Config::heads},
                {{"n_inner"}, &Request::mlp, &Config::mlp}};
    return {{{"num_hidden_layers"}, &Request::layers, &Config::layers},
            {{"hidden_size"}, &Request::width, &Config::width},
            {{"num_attention_heads"}, &Request::heads, &Config::heads},
            {{"num_key_value_heads"}, &Request::kvHeads, &Config::kvHeads},
            {{"intermediate_size"}, &Request::mlp, &Config::mlp}};
}

void requireUnchanged(ConfigReader& reader, const std::string& key, std::int64_t value)
{
    if (value != 0 && reader.integer(key, value, 1, maxModelPositions) != value)
        reader.invalid(key, fmt::format("{} as in the base model, since growth keeps it", value));
}

} // namespace

std::vector<std::string> requestFromConfig(const std::string& nameOrPath, const Json& baseDocument,
                                           const ModelConfig& base, ShapeRequest& request)
{
    if (std::error_code error; !std::filesystem::exists(nameOrPath, error) && !findPreset(nameOrPath))
        badInput(
            "--config {}: there is no such file or preset. Use tiny13m, a JSON or YAML config, or a model "
            "preset such as gpt2-medium.",
            nameOrPath);
    const Json document = findModel(nameOrPath, {}, WeightsUse::None).document;
    ConfigReader reader(document, nameOrPath);
    const std::string type = ConfigReader(baseDocument, nameOrPath).text("model_type", "");
    if (!type.empty() && reader.text("model_type", type) != type)
        reader.invalid("model_type", fmt::format("{} as in the base model", type));
    requireUnchanged(reader, "vocab_size", base.vocabulary);
    requireUnchanged(reader, "head_dim", base.headDim);
    requireUnchanged(reader, "basis_b", base.basisSize);

    for (const SizeKey& key : sizeKeys(base.family)) {
        for (const std::string& spelling : key.spellings) {
            if (reader.find(spelling) != nullptr && !(request.*key.requested))
                request.*key.requested = reader.integer(spelling, std::nullopt, 0);
        }
    }
    if (base.family == Family::TinyLiquid && reader.find("mlp_ratio") != nullptr && !request.mlp)
        request.mlp = reader.integer("mlp_ratio", std::nullopt) * request.width.value_or(base.width);

    reader.refuseMisspelling(reader.askedKeys());

    std::vector<std::string> kept;
    for (const auto& [key, value] : document.items()) {
        if (!reader.wasAsked(key) && value != baseDocument.value(key, Json()))
            kept.push_back(key);
    }
    return kept;
}

Json grownDocument(Json document, const ModelConfig& base, const ModelConfig& grown)
{
    const bool headsMoved = base.heads > 0 && (grown.width != base.width || grown.heads != base.heads);
    for (const SizeKey& key : sizeKeys(base.family)) {
        // The defaults of these keys depend on the width and the heads, so write them out when those change.
        const bool isImplied = key.size == &ModelConfig::kvHeads || key.size == &ModelConfig::mlp;
        if (grown.*key.size == base.*key.size && !(isImplied && headsMoved))
            continue;
        for (const std::string& spelling : key.spellings) {
            if (spelling == key.spellings.front() || document.contains(spelling))
                document[spelling] = grown.*key.size;
        }
    }
    if (headsMoved && base.family != Family::Gpt2)
        document["head_dim"] = grown.headDim;
    if (grown.mlpRatio != base.mlpRatio)
        document["mlp_ratio"] = grown.mlpRatio;
    if (grown.normEps != base.normEps)
        document[base.family == Family::Gpt2 ? "layer_norm_epsilon" : "rms_norm_eps"] = grown.normEps;
    if (grown.rope.theta != base.rope.theta)
        document["rope_theta"] = grown.rope.theta;
    if (document.value("layer_types", Json()).is_array())
        document["layer_types"] =
            std::vector<std::string>(static_cast<std::size_t>(grown.layers), "full_attention");
    return document;
}

} // namespace tensorbench::growth
