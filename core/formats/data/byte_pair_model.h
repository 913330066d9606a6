// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/formats/data/tokenizer.h"

#include <nlohmann/json_fwd.hpp>

#include <array>
#include <optional>
#include <unordered_map>

namespace tensorbench {

struct TextHash {
    using is_transparent = void;
    std::size_t operator()(std::string_view text) const { return std::hash<std::string_view>()(text); }
};

template <typename Value>
using TextMap = std::unordered_map<std::string, Value, TextHash, std::equal_to<>>;

/// The vocabulary and merges of a tokenizer.json. It spells each byte as a printable character.
class BytePairModel {
public:
    BytePairModel(const nlohmann::json& model, const std::string& origin);

    void encodeWord(std::string_view bytes, std::vector<TokenId>& out) const;
    std::optional<TokenId> find(std::string_view spelling) const;
    const TextMap<TokenId>& vocabulary() const { return m_ids; }

    /// The bytes that a token stands for. Text that is not such a spelling stands for itself.
    static std::string bytesOf(std::string_view spelling);

private:
    struct Merge {
        std::uint32_t rank;
        TokenId result;
    };

    void readMerges(const nlohmann::json& merges, const std::string& origin);
    const Merge* findMerge(TokenId left, TokenId right) const;
    std::vector<TokenId> byteTokens(std::string_view bytes) const;

    TextMap<TokenId> m_ids;
    std::array<std::optional<TokenId>, 256> m_byteIds;
    std::unordered_map<std::uint64_t, Merge> m_merges;
    std::optional<TokenId> m_unknown;
    bool m_fusesUnknown = false;
    bool m_prefersWholeWords = false;
};

} // namespace tensorbench
