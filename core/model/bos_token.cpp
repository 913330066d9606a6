// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/bos_token.h"

#include "core/base/documents.h"
#include "core/base/input_file.h"

namespace tensorbench {
namespace {

/// Without a tokenizer's vocabulary, which is nearly all of the file. A faulty file gives null: it is
/// refused where a text is encoded, and a token file does not need it.
Json readTokenizerSettings(const std::optional<std::filesystem::path>& file)
{
    constexpr int deepest = 16;
    const auto keep = [](int depth, Json::parse_event_t event, const Json& value) {
        return depth < deepest && (depth != 1 || event != Json::parse_event_t::key || value != "model");
    };
    try {
        return file ? Json::parse(readDocumentText(*file, DocumentSize::Large), keep) : Json();
    } catch (const std::exception&) {
        return {};
    }
}

const Json& firstOf(const Json& list)
{
    static const Json none;
    return list.is_array() && !list.empty() ? list.front() : none;
}

std::optional<std::int64_t> tokenId(const Json& value)
{
    return value.is_number_integer() ? std::optional(value.get<std::int64_t>()) : std::nullopt;
}

/// The token that a post-processor puts before a text.
std::optional<std::int64_t> leadingToken(const Json& processor)
{
    for (const Json& part : memberOf(processor, "processors")) {
        if (const auto id = leadingToken(part))
            return id;
    }
    if (const Json& pair = memberOf(processor, "cls"); pair.is_array() && pair.size() == 2)
        return tokenId(pair.back());
    const Json& name = memberOf(memberOf(firstOf(memberOf(processor, "single")), "SpecialToken"), "id");
    if (!name.is_string())
        return std::nullopt;
    const Json& token =
        memberOf(memberOf(processor, "special_tokens"), name.get_ref<const std::string&>().c_str());
    return tokenId(firstOf(memberOf(token, "ids")));
}

} // namespace

BosToken findBosToken(const std::optional<std::filesystem::path>& tokenizer, const Json& config)
{
    const Json definition = readTokenizerSettings(tokenizer);
    if (const auto id = leadingToken(memberOf(definition, "post_processor")))
        return {id, true};

    const Json settings = readTokenizerSettings(
        tokenizer ? findFileIn(tokenizer->parent_path(), "tokenizer_config.json") : std::nullopt);
    const bool isWanted = memberOf(settings, "add_bos_token") == true;
    const Json& named = memberOf(settings, "bos_token");
    const Json& text = named.is_object() ? memberOf(named, "content") : named;
    for (const Json& token : memberOf(definition, "added_tokens")) {
        if (text.is_string() && memberOf(token, "content") == text)
            return {tokenId(memberOf(token, "id")), isWanted};
    }
    const auto id = tokenId(memberOf(config, "bos_token_id"));
    return {id ? id : tokenId(memberOf(memberOf(config, "text_config"), "bos_token_id")), isWanted};
}

} // namespace tensorbench
