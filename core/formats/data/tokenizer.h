// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tensorbench {

using TokenId = std::uint32_t;

/// A byte-level BPE tokenizer.json, as GPT-2, Llama 3, Qwen and SmolLM2 have. Any other kind, or a step
/// that is not implemented, is a BadInput that names it. Copies share their tables.
class Tokenizer {
public:
    explicit Tokenizer(const std::filesystem::path& path);
    Tokenizer(std::string_view json, const std::string& origin);

    /// The ids of `tokenizers`' encode(text, add_special_tokens=False). The text must be UTF-8.
    std::vector<TokenId> encode(std::string_view text) const;
    /// The tokens' bytes, special ones too. A part of a text may start or end within a character.
    std::string decode(std::span<const TokenId> ids) const;
    /// One more than the highest id.
    std::size_t vocabularySize() const;

private:
    struct Parts;
    std::shared_ptr<const Parts> m_parts;
};

} // namespace tensorbench
