// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/base/errors.h"
#include "core/formats/checkpoints/large_json.h"

// Reading the parts of a tokenizer.json.
namespace tensorbench {

[[noreturn]] inline void refuseTokenizerFeature(const std::string& origin, std::string_view feature)
{
    badInput("{} uses {}, which Tensorbench does not implement: it reads byte-level BPE tokenizers. Encode "
             "the text "
             "with `tokenizers` and give the token file.",
             origin, feature);
}

[[noreturn]] inline void refuseDamagedTokenizer(const std::string& origin, std::string_view cause)
{
    badInput("{} is not a valid tokenizer.json: {}. Check that it is the right file, or get it again.",
             origin, cause);
}

/// Empty for what is not a string.
inline std::string_view textOf(const nlohmann::json& value)
{
    return value.is_string() ? std::string_view(value.get_ref<const std::string&>()) : "";
}

inline bool flagOf(const nlohmann::json& object, std::string_view key, bool otherwise = false)
{
    const nlohmann::json& value = memberOf(object, key);
    return value.is_boolean() ? value.get<bool>() : otherwise;
}

} // namespace tensorbench
