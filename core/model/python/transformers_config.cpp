// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/python/transformers_config.h"

#include "core/base/errors.h"
#include "core/base/json_text.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/model/config_reader.h"

#include <cmath>

namespace tensorbench::models {
namespace {

/// Reads each known key as the type of its default, which gives it the standard letter case and spelling.
void readKnownKeys(ConfigReader& reader, const Json& defaults)
{
    for (const auto& [key, standard] : defaults.items()) {
        const Json* value = reader.find(key);
        if (value == nullptr)
            continue;
        const std::string word = value->is_primitive() ? lowerCase(bareText(*value)) : "";
        const std::optional<double> number = parseNumber(word);
        if (ConfigReader* section =
                standard.is_object() && value->is_object() ? reader.section(key) : nullptr)
            readKnownKeys(*section, standard);
        else if (standard.is_boolean() && (word == "true" || word == "false"))
            reader.flag(key, false);
        else if (standard.is_number_integer() && number && *number == std::floor(*number) &&
                 std::abs(*number) < 0x1p53)
            reader.integer(key, std::nullopt, INT64_MIN, INT64_MAX);
        else if (standard.is_number() && number)
            reader.number(key);
    }
}

} // namespace

Json transformersConfig(const ModelSource& model, const Json& defaults)
{
    ConfigReader reader(model.document, model.name);
    readKnownKeys(reader, defaults);
    const std::string type = reader.text("model_type", "");
    // Older spellings that transformers converts.
    for (const char* key : {"rope_theta", "rope_scaling", "partial_rotary_factor", "torch_dtype", "head_dim"})
        reader.find(key);
    if (model.typedKeys.wholeFile && !model.document.contains("transformers_version"))
        reader.refuseMisspelling(reader.askedKeys());
    const Json text = defaults.value("text_config", Json::object());
    for (const Json& change : model.changes) {
        const Json::json_pointer path(change.at("path").get<std::string>());
        const std::string& key = path.back();
        const bool isInText = path.parent_pointer().to_string() == "/text_config" && !text.empty();
        if (change.at("op") != "add" ||
            (isInText ? text.contains(key) : !path.parent_pointer().empty() || reader.wasAsked(key)))
            continue;
        std::vector<std::string> known = reader.askedKeys();
        for (const auto& item : text.items())
            known.push_back("text_config." + item.key());
        badInput("--override {}: a {} config has no such setting.{}", key, type,
                 didYouMean(isInText || text.contains(key) ? "text_config." + key : key, known));
    }
    return reader.standardObject();
}

} // namespace tensorbench::models
