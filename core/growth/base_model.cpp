// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/growth/base_model.h"

#include "core/base/documents.h"
#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/formats/checkpoints/checkpoint.h"
#include "core/growth/tensor_list.h"
#include "core/model/config_reader.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace tensorbench::growth {
namespace {

const FamilyRules& familyOf(ConfigReader& reader, const std::string& origin)
{
    if (describesTinyLiquid(reader.object()))
        return *findFamily("tinyliquid");
    const std::string type = reader.text("model_type", "");
    const Json* classes = reader.find("architectures");
    const bool isNamed =
        classes != nullptr && classes->is_array() && !classes->empty() && classes->front().is_string();
    const std::string name = isNamed ? classes->front().get<std::string>() : "";

    std::vector<std::string_view> types;
    for (const FamilyRules& family : familyRules()) {
        const bool isKnownClass = std::ranges::any_of(
            family.classes, [&](std::string_view known) { return lowerCase(known) == lowerCase(name); });
        if (type == family.modelType && isNamed && !isKnownClass)
            badInput("{}: architectures names {}, and only causal language models such as {} can be grown.",
                     origin, shortened(name, 80), family.classes.front());
        if (type == family.modelType || (type.empty() && isKnownClass))
            return family;
        types.push_back(family.modelType);
    }
    badInput("{}: model_type is \"{}\", and that family cannot be grown. These can: {}.", origin,
             shortened(type, 80), fmt::join(types, ", "));
}

void refuseUngrowable(ConfigReader& reader, const std::string& origin)
{
    for (const char* key : {"quantization_config", "is_encoder_decoder", "add_cross_attention",
                            "pruned_heads", "per_layer_config"}) {
        if (const Json* value = reader.find(key); value && *value != false && *value != 0 && !value->empty())
            badInput("{}: a model with {} cannot be grown.", origin, key);
    }
}

std::int64_t largestOf(Shape::Size size)
{
    constexpr std::int64_t maxVocabulary = std::int64_t{1} << 24;
    if (size == &Shape::layers || size == &Shape::towerLayers)
        return maxModelLayers;
    if (size == &Shape::learnedPositions)
        return maxModelPositions;
    return size == &Shape::vocabulary ? maxVocabulary : maxModelDimension;
}

void readSizes(ConfigReader& reader, const Json& defaults, Shape& shape)
{
    for (const SizeKey& key : shape.family->sizes) {
        // As in transformers, an alias wins over the usual key, and null does not select the default.
        std::string spelling = key.spellings.front();
        std::optional<std::int64_t> fallback = key.isOptional ? std::optional(0) : std::nullopt;
        if (defaults.contains(spelling) && !(key.isOptional && findMember(reader.object(), spelling)))
            fallback = defaults.at(spelling).get<std::int64_t>();
        for (const std::string& alias : key.spellings)
            spelling = reader.find(alias) != nullptr ? alias : spelling;
        shape.*key.size = reader.integer(spelling, fallback, key.isOptional ? 0 : 1, largestOf(key.size));
    }
    constexpr std::int64_t gpt2MlpRatio = 4;
    if (shape.mlp == 0)
        shape.mlp = (shape.mlpRatio > 0 ? shape.mlpRatio : gpt2MlpRatio) * shape.width;
    if (shape.heads == 0)
        return;
    if (shape.kvHeads == 0)
        shape.kvHeads = shape.heads;
    if (shape.headDim == 0)
        shape.headDim = shape.width / shape.heads;
    if (shape.heads % shape.kvHeads != 0)
        reader.invalid("num_key_value_heads", fmt::format("a divisor of the {} heads", shape.heads));
    if (shape.headDim == 0 || shape.heads * shape.headDim > maxModelDimension)
        reader.invalid("head_dim", fmt::format("from 1 to {}", maxModelDimension / shape.heads));
    if (shape.layers * shape.experts > maxExpertsInAll)
        reader.invalid("num_hidden_layers", fmt::format("at most {} with {} experts in each",
                                                        maxExpertsInAll / shape.experts, shape.experts));
}

void readDenseLayers(ConfigReader& reader, Shape& shape)
{
    const std::int64_t step = reader.integer("decoder_sparse_step", 1);
    const Json* listed = reader.find("mlp_only_layers");
    if (listed != nullptr && !listed->is_array())
        reader.invalid("mlp_only_layers", "a list of layers");
    for (std::int64_t layer = 0; layer < shape.layers; ++layer) {
        if ((layer + 1) % step != 0 ||
            (listed && std::find(listed->begin(), listed->end(), layer) != listed->end()))
            shape.denseLayers.push_back(layer);
    }
}

void readSettings(ConfigReader& reader, const Json& defaults, Shape& shape)
{
    const auto isOn = [&](const char* key) { return defaults.contains(key) && reader.flag(key, false); };
    shape.attentionBias = isOn("attention_bias");
    shape.mlpBias = isOn("mlp_bias");
    shape.scalesAttentionByLayer = isOn("scale_attn_by_inverse_layer_idx");
    const std::string epsilonKey(shape.family->epsilonKey);
    shape.normEps = reader.fraction(epsilonKey, defaults.at(epsilonKey));
    if (shape.isTinyLiquid())
        shape.ropeTheta = reader.positive("rope_theta", RopeConfig().theta);

    shape.windowPeriod = std::max<std::int64_t>(1, shape.family->windowPeriod);
    if (defaults.contains("sliding_window_pattern"))
        shape.windowPeriod = reader.integer("sliding_window_pattern", shape.windowPeriod);
    if (defaults.contains("max_window_layers") && reader.flag("use_sliding_window", false))
        reader.integer("max_window_layers", 0, 0);
    if (const Json* types = reader.find("layer_types");
        types && (!types->is_array() || std::ssize(*types) != shape.layers))
        reader.invalid("layer_types",
                       fmt::format("a list with an entry for each of the {} layers", shape.layers));
    if (defaults.contains("decoder_sparse_step"))
        readDenseLayers(reader, shape);
}

/// Finds what only the names of the tensors tell.
void readStorage(const Checkpoint& checkpoint, Shape& shape)
{
    const FamilyRules& family = *shape.family;
    const std::vector<TensorView> weights = checkpoint.weights();
    const auto naming = std::ranges::find_if(family.namings, [&](const Naming& candidate) {
        const std::string finalNorm = fmt::format("{}{}", candidate.body, family.outputs.front().name);
        return std::ranges::count(weights, finalNorm, &TensorView::path) > 0;
    });
    shape.naming = naming == family.namings.end() ? family.namings.data() : &*naming;
    for (const TensorView& tensor : weights) {
        if (tensor.path.ends_with("experts.gate_up_proj"))
            shape.hasFusedExperts = shape.experts > 0;
        else if (!tensor.path.empty() && tensor.path == shape.naming->projector && !tensor.shape.empty())
            shape.visionWidth = std::min(tensor.shape.front(), maxModelDimension);
        else if (isInVisionTower(family, tensor.path))
            shape.visionParameters += tensor.elementCount();
    }
}

} // namespace

BaseModel readBase(ModelSource source)
{
    // This also refuses adapters and quantised weights, and checks the whole config of a native model.
    const bool isNative = !source.whyNotNative();
    const Checkpoint& checkpoint = *source.checkpoint;
    const std::string origin = checkpoint.configPath.empty() ? source.name : checkpoint.configPath.string();
    const Json completed = source.completedDocument();
    ConfigReader outer(completed, origin);
    const FamilyRules& family = familyOf(outer, origin);
    ConfigReader* reader = family.section.empty() ? &outer : outer.section(std::string(family.section));
    if (reader == nullptr)
        outer.invalid(std::string(family.section), "the config of the language model");
    refuseUngrowable(*reader, origin);

    const Json defaults = defaultsOf(family);
    Shape shape{.family = &family};
    readSizes(*reader, defaults, shape);
    readSettings(*reader, defaults, shape);
    shape.tied = shape.isTinyLiquid() ||
                 outer.flag("tie_word_embeddings", defaults.value("tie_word_embeddings", false));
    readStorage(checkpoint, shape);

    for (const std::string& key : source.typedKeys.added) {
        if (!isNative && !outer.wasAsked(key) && !(family.section.empty() && defaults.contains(key)))
            badInput("--override {}: the config has no such setting, and growth reads none in a {}.{}", key,
                     family.name, didYouMean(key, outer.askedKeys()));
    }
    Json document = isNative ? source.standardDocument() : outer.standardObject();
    return {std::move(source), std::move(shape), std::move(document)};
}

const Json& languageConfig(const Json& document, const FamilyRules& family)
{
    const Json* section =
        family.section.empty() ? nullptr : findMember(document, std::string(family.section));
    // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): the overload for temporaries is deleted.
    return section != nullptr && section->is_object() ? *section : document;
}

Json defaultsOf(const FamilyRules& family)
{
    return Json::parse(family.defaults);
}

} // namespace tensorbench::growth
