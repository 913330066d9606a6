// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/formats/data/byte_pair_model.h"

#include <functional>
#include <set>

namespace tensorbench {

struct AddedToken {
    TokenId id = 0;
    bool isWholeWord = false;
    bool takesSpaceBefore = false;
    bool takesSpaceAfter = false;
};

/// Tokens that are cut out of a text before anything else splits it: the leftmost first, then the longest.
class AddedTokens {
public:
    /// `content` is not empty.
    void add(const std::string& content, const AddedToken& token);
    /// Appends the tokens' ids to `out`, and in their turn gives `encodeRest` the texts between them.
    void extract(std::string_view text, std::vector<TokenId>& out,
                 const std::function<void(std::string_view)>& encodeRest) const;

private:
    const TextMap<AddedToken>::value_type* longestAtStart(std::string_view text) const;

    TextMap<AddedToken> m_tokens;
    std::array<std::set<std::size_t, std::greater<>>, 256> m_lengthsByFirstByte;
};

} // namespace tensorbench
