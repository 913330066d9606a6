// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/formats/data/byte_pair_model.h"

#include "core/formats/bytes.h"
#include "core/formats/format_limits.h"
#include "core/formats/data/tokenizer_file.h"
#include "core/formats/data/unicode.h"

#include <queue>

namespace tensorbench {

namespace {

/// GPT-2's alphabet: printable Latin-1 bytes are themselves, and the others are numbered from U+0100.
struct ByteAlphabet {
    std::array<char32_t, 256> characters{};
    std::array<int, 256 + 68> bytes{};

    constexpr ByteAlphabet()
    {
        bytes.fill(-1);
        char32_t next = 256;
        for (int byte = 0; byte < 256; ++byte) {
            const bool isPrintable = (byte >= '!' && byte <= '~') || (byte >= 0xA1 && byte != 0xAD);
            characters[byte] = isPrintable ? static_cast<char32_t>(byte) : next++;
            bytes[characters[byte]] = byte;
        }
    }
};
constexpr ByteAlphabet alphabet;

std::string spell(std::string_view bytes)
{
    std::string spelling;
    for (const char byte : bytes)
        appendUtf8(spelling, alphabet.characters[static_cast<unsigned char>(byte)]);
    return spelling;
}

std::uint64_t pairKey(TokenId left, TokenId right)
{
    return (std::uint64_t{left} << 32) | right;
}

void refuseOtherModels(const nlohmann::json& model, const std::string& origin)
{
    if (!model.is_object())
        refuseDamagedTokenizer(origin, "it has no model");
    const std::string_view type = textOf(memberOf(model, "type"));
    if (type != "BPE" && !(type.empty() && model.contains("merges")))
        refuseTokenizerFeature(origin,
                               fmt::format("a {} model", type.empty() ? "WordPiece or Unigram" : type));
    if (flagOf(model, "byte_fallback"))
        refuseTokenizerFeature(origin, "byte_fallback (SentencePiece's BPE)");
    if (const nlohmann::json& dropout = memberOf(model, "dropout"); !dropout.is_null() && dropout != 0)
        refuseTokenizerFeature(origin, "dropout");
    for (const std::string_view affix : {"continuing_subword_prefix", "end_of_word_suffix"}) {
        if (!textOf(memberOf(model, affix)).empty())
            refuseTokenizerFeature(origin, affix);
    }
    if (!memberOf(model, "vocab").is_object() || !memberOf(model, "merges").is_array())
        refuseDamagedTokenizer(origin, "its model lacks the vocab or the merges");
}

/// Written as ["a", "b"] or, in older files, as "a b".
std::pair<std::string_view, std::string_view> mergeHalves(const nlohmann::json& merge)
{
    if (merge.is_array() && merge.size() == 2)
        return {textOf(merge[0]), textOf(merge[1])};
    const std::string_view text = textOf(merge);
    const std::size_t space = text.find(' ');
    return {text.substr(0, space), space == std::string_view::npos ? "" : text.substr(space + 1)};
}

} // namespace

BytePairModel::BytePairModel(const nlohmann::json& model, const std::string& origin)
    : m_fusesUnknown(flagOf(model, "fuse_unk")), m_prefersWholeWords(flagOf(model, "ignore_merges"))
{
    refuseOtherModels(model, origin);
    const nlohmann::json& vocabulary = model.at("vocab");
    m_ids.reserve(vocabulary.size());
    for (const auto& [spelling, id] : vocabulary.items()) {
        if (!id.is_number_unsigned() || id.get<std::uint64_t>() >= limits::tokenIds)
            refuseDamagedTokenizer(origin,
                                   fmt::format("the id of '{}' is not a whole number below the limit of {}",
                                               spelling, limits::tokenIds));
        m_ids.emplace(spelling, id.get<TokenId>());
    }
    for (std::size_t byte = 0; byte < m_byteIds.size(); ++byte)
        m_byteIds[byte] = find(spell(std::string(1, static_cast<char>(byte))));
    if (const nlohmann::json& unknown = memberOf(model, "unk_token"); unknown.is_string())
        m_unknown = find(textOf(unknown));
    readMerges(model.at("merges"), origin);
}

void BytePairModel::readMerges(const nlohmann::json& merges, const std::string& origin)
{
    m_merges.reserve(merges.size());
    std::uint32_t rank = 0;
    for (const nlohmann::json& merge : merges) {
        if (textOf(merge).starts_with("#version"))
            continue;
        const auto [first, second] = mergeHalves(merge);
        const auto left = find(first);
        const auto right = find(second);
        const auto result = find(std::string(first).append(second));
        if (!left || !right || !result)
            refuseDamagedTokenizer(
                origin, fmt::format("the merge of '{}' and '{}' is not in its vocabulary", first, second));
        m_merges[pairKey(*left, *right)] = {rank++, *result};
    }
}

std::optional<TokenId> BytePairModel::find(std::string_view spelling) const
{
    const auto found = m_ids.find(spelling);
    return found == m_ids.end() ? std::nullopt : std::optional(found->second);
}

const BytePairModel::Merge* BytePairModel::findMerge(TokenId left, TokenId right) const
{
    const auto found = m_merges.find(pairKey(left, right));
    return found == m_merges.end() ? nullptr : &found->second;
}

std::vector<TokenId> BytePairModel::byteTokens(std::string_view bytes) const
{
    // As in `tokenizers`, a byte that has no token is dropped unless there is a token for the unknown.
    std::vector<TokenId> tokens;
    tokens.reserve(bytes.size());
    bool afterUnknown = false;
    for (const char byte : bytes) {
        const std::optional<TokenId> id = m_byteIds[static_cast<unsigned char>(byte)];
        if (id || (m_unknown && !(afterUnknown && m_fusesUnknown)))
            tokens.push_back(id ? *id : *m_unknown);
        afterUnknown = !id;
    }
    return tokens;
}

void BytePairModel::encodeWord(std::string_view bytes, std::vector<TokenId>& out) const
{
    if (const auto whole = m_prefersWholeWords ? find(spell(bytes)) : std::nullopt)
        return out.push_back(*whole);

    // A linked list with a queue of candidate merges, so that a very long word takes n log n steps.
    struct Links {
        std::uint32_t previous;
        std::uint32_t next;
    };
    constexpr TokenId absorbed = std::numeric_limits<TokenId>::max();
    std::vector<TokenId> tokens = byteTokens(bytes);
    const auto count = static_cast<std::uint32_t>(tokens.size());
    std::vector<Links> links(count);
    for (std::uint32_t i = 0; i < count; ++i)
        links[i] = {i == 0 ? count : i - 1, i + 1};

    const auto mergeAt = [&](std::uint32_t left) {
        return left < count && links[left].next < count ? findMerge(tokens[left], tokens[links[left].next])
                                                        : nullptr;
    };
    using RankAndPosition = std::pair<std::uint32_t, std::uint32_t>;
    std::priority_queue<RankAndPosition, std::vector<RankAndPosition>, std::greater<>> candidates;
    const auto offer = [&](std::uint32_t left) {
        if (const Merge* merge = mergeAt(left))
            candidates.emplace(merge->rank, left);
    };
    for (std::uint32_t i = 0; i < count; ++i)
        offer(i);
    while (!candidates.empty()) {
        const auto [rank, left] = candidates.top();
        candidates.pop();
        const Merge* merge = mergeAt(left);
        if (!merge || merge->rank != rank)
            continue;
        const std::uint32_t right = links[left].next;
        tokens[left] = merge->result;
        tokens[right] = absorbed;
        links[left].next = links[right].next;
        if (links[left].next < count)
            links[links[left].next].previous = left;
        offer(links[left].previous);
        offer(left);
    }
    std::ranges::remove_copy(tokens, std::back_inserter(out), absorbed);
}

std::string BytePairModel::bytesOf(std::string_view spelling)
{
    std::string bytes;
    for (std::string_view rest = spelling; !rest.empty();) {
        const auto [code, length] = unicode::firstCharacter(rest);
        if (code >= alphabet.bytes.size() || alphabet.bytes[code] < 0)
            return std::string(spelling);
        bytes += static_cast<char>(alphabet.bytes[code]);
        rest.remove_prefix(length);
    }
    return bytes;
}

} // namespace tensorbench
