// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/formats/data/split_pattern.h"

#include "core/base/errors.h"
#include "core/formats/data/unicode.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <array>

namespace tensorbench {

namespace {

std::string pcre2Message(int code)
{
    std::array<PCRE2_UCHAR, 256> message{};
    pcre2_get_error_message(code, message.data(), message.size());
    return reinterpret_cast<const char*>(message.data());
}

[[noreturn]] void refuseConstruct(std::string_view construct, const std::string& origin)
{
    badInput(
        "{} splits text by a pattern with '{}', which Tensorbench does not implement. Encode the text with "
        "`tokenizers` and give the token file.",
        origin, construct);
}

/// Takes an escape from the start of `rest`, and spells it for PCRE2.
std::string translateEscape(std::string_view& rest, const std::string& origin)
{
    const bool isProperty = rest.starts_with("\\p{") || rest.starts_with("\\P{");
    const std::string_view escape =
        rest.substr(0, isProperty ? std::min(rest.find('}'), rest.size()) + 1 : 2);
    rest.remove_prefix(escape.size());
    // PCRE2's own \s also takes U+180E.
    if (escape == "\\s" || escape == "\\S")
        return escape == "\\s" ? "\\p{White_Space}" : "\\P{White_Space}";
    // A bare script name would take in the characters that the script shares with others.
    if (isProperty && escape.size() > std::string_view("\\p{Lu}").size())
        return fmt::format("{}sc:{}", escape.substr(0, 3), escape.substr(3));
    if (std::string_view("wWbBhHvV").find(escape.back()) != std::string_view::npos)
        refuseConstruct(escape, origin);
    return std::string(escape);
}

std::string translatePattern(std::string_view rest, const std::string& origin)
{
    std::string pattern;
    bool inClass = false;
    while (!rest.empty()) {
        if (rest.front() == '\\') {
            pattern += translateEscape(rest, origin);
            continue;
        }
        // Oniguruma nests and intersects classes, and repeats a counted group where PCRE2 makes it
        // possessive.
        for (const std::string_view construct : {inClass ? "[" : "}+", inClass ? "&&" : "(?m"}) {
            if (rest.starts_with(construct))
                refuseConstruct(construct, origin);
        }
        inClass = rest.front() == '[' || (inClass && rest.front() != ']');
        pattern += rest.front();
        rest.remove_prefix(1);
    }
    return pattern;
}

} // namespace

SplitPattern::SplitPattern(std::string_view pattern, Syntax syntax, std::string origin)
    : m_origin(std::move(origin))
{
    const bool isLiteral = syntax == Syntax::Literal;
    const std::string source = isLiteral ? std::string(pattern) : translatePattern(pattern, m_origin);
    const std::uint32_t options =
        isLiteral ? PCRE2_LITERAL : PCRE2_UCP | PCRE2_MULTILINE | PCRE2_NEVER_BACKSLASH_C;
    int error = 0;
    PCRE2_SIZE position = 0;
    m_code.reset(pcre2_compile(reinterpret_cast<PCRE2_SPTR>(source.data()), source.size(),
                               options | PCRE2_UTF | PCRE2_USE_OFFSET_LIMIT, &error, &position, nullptr),
                 pcre2_code_free);
    if (!m_code)
        badInput("{} splits text by a pattern that cannot be read ({}). Encode the text with `tokenizers` "
                 "and give "
                 "the token file.",
                 m_origin, pcre2Message(error));
    pcre2_jit_compile(m_code.get(), PCRE2_JIT_COMPLETE); // Without it, matching is only slower.
}

void SplitPattern::split(std::string_view text, const PieceSink& sink, TimeAllowance& time) const
{
    const std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> match(
        pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
    const std::unique_ptr<pcre2_match_context, void (*)(pcre2_match_context*)> context(
        pcre2_match_context_create(nullptr), pcre2_match_context_free);
    const PCRE2_SIZE* bounds = pcre2_get_ovector_pointer(match.get());
    std::size_t done = 0;
    for (std::size_t from = 0; from < text.size();) {
        // A search cannot be interrupted, so each tries only a few positions.
        constexpr std::size_t bytesPerSearch = 16;
        std::size_t end = std::min(from + bytesPerSearch, text.size());
        while (end < text.size() && (text[end] & 0xC0) == 0x80)
            ++end;
        pcre2_set_offset_limit(context.get(), end - 1);
        const int status = pcre2_match(m_code.get(), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(),
                                       from, PCRE2_NO_UTF_CHECK, match.get(), context.get());
        time.earn((status >= 0 ? bounds[1] : end) - from);
        if (status < PCRE2_ERROR_NOMATCH || time.isSpent())
            badInput(
                "{} splits text by a pattern that is too costly for this text ({}). Encode the text with "
                "`tokenizers` and give the token file.",
                m_origin, status < PCRE2_ERROR_NOMATCH ? pcre2Message(status) : "time limit exceeded");
        if (status == PCRE2_ERROR_NOMATCH) {
            from = end;
            continue;
        }
        if (bounds[0] > done)
            sink(text.substr(done, bounds[0] - done), false);
        done = from = bounds[1];
        if (bounds[1] > bounds[0])
            sink(text.substr(bounds[0], bounds[1] - bounds[0]), true);
        else
            from += unicode::firstCharacter(text.substr(from)).length;
    }
    if (done < text.size())
        sink(text.substr(done), false);
}

} // namespace tensorbench
