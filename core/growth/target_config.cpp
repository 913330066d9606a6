// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/growth/target_config.h"

#include "core/base/documents.h"
#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/growth/layer_types.h"
#include "core/model/config_reader.h"
#include "core/model/model_source.h"

#include <algorithm>

namespace tensorbench::growth {
namespace {

void requireUnchanged(ConfigReader& reader, const std::string& key, std::int64_t value)
{
    if (value != 0 && reader.integer(key, value, 1, maxModelPositions) != value)
        reader.invalid(key, fmt::format("{} as in the base model, since growth keeps it", value));
}

/// The base's family, or its mixture of experts if the target config names that.
const FamilyRules& targetFamily(ConfigReader& reader, const BaseModel& base)
{
    const FamilyRules& family = *base.shape.family;
    const std::string own = ConfigReader(base.document, base.source.name).text("model_type", "");
    const std::string type = reader.text("model_type", own);
    if (!type.empty() && type == family.mixture)
        return *findFamily(type);
    if (!own.empty() && type != own)
        reader.invalid("model_type", fmt::format("{} as in the base model", own));
    return family;
}

void writeSizes(Json& config, const Shape& base, const Shape& grown)
{
    const bool headsMoved = grown.width != base.width || grown.heads != base.heads;
    for (const SizeKey& key : grown.family->sizes) {
        // These may default to a value that follows from the width and the heads.
        const bool isImplied = key.isOptional && base.heads > 0;
        if (grown.*key.size == base.*key.size && !(isImplied && headsMoved) && grown.family == base.family)
            continue;
        for (const std::string& spelling : key.spellings) {
            if (config.contains(spelling))
                config[spelling] = grown.*key.size;
        }
        config[key.spellings.front()] = grown.*key.size;
    }
}

/// Turns a dense model's config into its mixture's, whose defaults differ.
void upcycleConfig(Json& config, const BaseModel& base, const FamilyRules& mixture)
{
    const Json types = layerTypes(config, base.shape);
    if (std::any_of(types.begin(), types.end(), [](const Json& type) { return type != "full_attention"; }))
        badInput("{} sets a sliding window layer by layer, which a {} cannot. Leave out --experts.",
                 base.source.name, mixture.name);
    const Json defaults = defaultsOf(*base.shape.family);
    if (!defaults.contains("sliding_window") || config.contains("layer_types"))
        config["sliding_window"] = nullptr;
    config.erase("layer_types");
    for (const auto& [key, value] : defaults.items()) {
        if (!config.contains(key) && !memberOf(config, "rope_parameters").contains(key))
            config[key] = value;
    }
    config["model_type"] = mixture.modelType;
    config["architectures"] = Json::array({mixture.classes.front()});
    config.update(Json::parse(mixture.upcycledSettings));
}

} // namespace

std::vector<std::string> requestFromConfig(const std::string& nameOrPath, const BaseModel& base,
                                           ShapeRequest& request)
{
    if (std::error_code error; !std::filesystem::exists(nameOrPath, error) && !findPreset(nameOrPath))
        badInput(
            "--config {}: there is no such file or preset. Use tiny13m, a JSON or YAML config, or a model "
            "preset such as gpt2-medium.",
            nameOrPath);
    const Json document = findModel(nameOrPath, {}, WeightsUse::None).document;
    ConfigReader outer(document, nameOrPath);
    const FamilyRules& family = targetFamily(outer, base);
    const Json& config = languageConfig(document, family);
    ConfigReader reader(config, nameOrPath);
    reader.find("model_type");
    requireUnchanged(reader, "vocab_size", base.shape.vocabulary);
    requireUnchanged(reader, "head_dim", base.shape.headDim);
    requireUnchanged(reader, "basis_b", base.shape.basisSize);

    for (const SizeKey& key : family.sizes) {
        ShapeRequest::Size* requested = request.find(key.size);
        for (const std::string& spelling : key.spellings) {
            if (requested != nullptr && reader.find(spelling) != nullptr && !*requested)
                *requested = reader.integer(spelling, std::nullopt, 0);
        }
    }
    if (base.shape.isTinyLiquid() && reader.find("mlp_ratio") != nullptr && !request.mlp)
        request.mlp = reader.integer("mlp_ratio", std::nullopt) * request.width.value_or(base.shape.width);

    reader.refuseMisspelling(reader.askedKeys());

    std::vector<std::string> kept;
    for (const auto& [key, value] : config.items()) {
        if (!reader.wasAsked(key) && value != languageConfig(base.source.document, family).value(key, Json()))
            kept.push_back(key);
    }
    return kept;
}

Json grownDocument(const BaseModel& base, const Shape& grown, const std::vector<LayerOrigin>& layers)
{
    const FamilyRules& family = *grown.family;
    Json document = base.document;
    // The model's own code is not copied, and may not suit the new sizes.
    document.erase("auto_map");
    Json& config = family.section.empty() ? document : document[std::string(family.section)];
    if (&family == base.shape.family)
        growLayerTypes(config, base.shape, grown, layers);
    else
        upcycleConfig(config, base, family);
    writeSizes(config, base.shape, grown);
    if (grown.normEps != base.shape.normEps)
        config[std::string(family.epsilonKey)] = grown.normEps;
    if (grown.ropeTheta != base.shape.ropeTheta)
        config["rope_theta"] = grown.ropeTheta;
    if (grown.layers != base.shape.layers && defaultsOf(family).contains("decoder_sparse_step")) {
        config["decoder_sparse_step"] = 1;
        config["mlp_only_layers"] = grown.denseLayers;
    }
    return document;
}

} // namespace tensorbench::growth
