// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/formats/data/added_tokens.h"

#include "core/formats/data/unicode.h"

namespace tensorbench {

void AddedTokens::add(const std::string& content, const AddedToken& token)
{
    m_tokens.emplace(content, token);
    m_lengthsByFirstByte[static_cast<unsigned char>(content.front())].insert(content.size());
}

const TextMap<AddedToken>::value_type* AddedTokens::longestAtStart(std::string_view text) const
{
    for (const std::size_t length : m_lengthsByFirstByte[static_cast<unsigned char>(text.front())]) {
        if (const auto found = m_tokens.find(text.substr(0, length)); found != m_tokens.end())
            return &*found;
    }
    return nullptr;
}

void AddedTokens::extract(std::string_view text, std::vector<TokenId>& out,
                          const std::function<void(std::string_view)>& encodeRest) const
{
    using unicode::firstCharacter;
    using unicode::lastCharacter;
    std::size_t done = 0;
    for (std::size_t position = 0; position < text.size() && !m_tokens.empty();) {
        const auto* found = longestAtStart(text.substr(position));
        if (!found) {
            ++position;
            continue;
        }
        const AddedToken& token = found->second;
        std::size_t start = position;
        std::size_t end = position += found->first.size();
        if (token.isWholeWord && (lastCharacter(text.substr(0, start)).isWordCharacter() ||
                                  firstCharacter(text.substr(end)).isWordCharacter()))
            continue;
        while (token.takesSpaceBefore && start > done && lastCharacter(text.substr(0, start)).isSpace())
            start -= lastCharacter(text.substr(0, start)).length;
        // A token that is itself a space would walk a run of them again and again.
        if (token.takesSpaceAfter)
            end = std::max(end, done);
        while (token.takesSpaceAfter && firstCharacter(text.substr(end)).isSpace())
            end += firstCharacter(text.substr(end)).length;
        if (start > done)
            encodeRest(text.substr(done, start - done));
        out.push_back(token.id);
        done = end;
    }
    if (done < text.size())
        encodeRest(text.substr(done));
}

} // namespace tensorbench
