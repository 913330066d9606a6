// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/overfit/character_text.h"

#include "core/base/errors.h"

#include <algorithm>

namespace tensorbench::overfit {

CharacterText::CharacterText(std::string_view text)
{
    std::vector<std::string> characters;
    for (const char byte : text) {
        const bool continues = (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U;
        if (!continues || characters.empty())
            characters.emplace_back();
        characters.back() += byte;
    }
    // UTF-8 sorts by bytes as it does by code points.
    m_alphabet = characters;
    std::ranges::sort(m_alphabet);
    m_alphabet.erase(std::unique(m_alphabet.begin(), m_alphabet.end()), m_alphabet.end());
    if (m_alphabet.size() < 2)
        badInput(
            "--text: there is nothing to learn in it. Give a text with at least two different characters.");
    for (const std::string& character : characters)
        m_ids.push_back(std::ranges::lower_bound(m_alphabet, character) - m_alphabet.begin());
}

void CharacterText::startAt(std::int64_t id)
{
    for (std::int64_t& each : m_ids)
        each += id - m_firstId;
    m_firstId = id;
}

std::string CharacterText::spell(std::int64_t id) const
{
    const std::int64_t index = id - m_firstId;
    return index >= 0 && index < alphabetSize() ? m_alphabet[static_cast<std::size_t>(index)]
                                                : fmt::format("[{}]", id);
}

std::string CharacterText::spell(std::span<const std::int64_t> ids) const
{
    std::string text;
    for (const std::int64_t id : ids)
        text += spell(id);
    return text;
}

} // namespace tensorbench::overfit
