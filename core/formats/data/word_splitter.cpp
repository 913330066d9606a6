// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/formats/data/word_splitter.h"

#include "core/formats/data/tokenizer_file.h"

namespace tensorbench {

WordSplitter::WordSplitter(const nlohmann::json& preTokenizer, const std::string& origin)
{
    if (!preTokenizer.is_null())
        addStep(preTokenizer, origin);
    if (!m_endsInByteLevel)
        refuseTokenizerFeature(origin, "characters rather than a ByteLevel pre-tokenizer");
}

void WordSplitter::addStep(const nlohmann::json& step, const std::string& origin)
{
    constexpr std::size_t mostSteps = 32;
    constexpr std::string_view gpt2Words =
        R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";
    const std::string_view type = textOf(memberOf(step, "type"));
    if (type == "Sequence") {
        for (const nlohmann::json& inner : memberOf(step, "pretokenizers"))
            addStep(inner, origin);
        return;
    }
    if (m_steps.size() == mostSteps)
        refuseTokenizerFeature(origin, fmt::format("more than {} pre-tokenizers", mostSteps));
    if (m_endsInByteLevel)
        refuseTokenizerFeature(origin, fmt::format("a {} pre-tokenizer after ByteLevel", type));

    if (type == "ByteLevel") {
        Step& added = m_steps.emplace_back(Step{.addsPrefixSpace = flagOf(step, "add_prefix_space")});
        if (flagOf(step, "use_regex", true))
            added.pattern.emplace(gpt2Words, SplitPattern::Syntax::Regex, origin);
        m_endsInByteLevel = true;
    } else if (type == "Digits") {
        m_steps.push_back({SplitPattern(flagOf(step, "individual_digits") ? "\\p{N}" : "\\p{N}+",
                                        SplitPattern::Syntax::Regex, origin)});
    } else if (type == "Split") {
        m_steps.push_back(readSplit(step, origin));
    } else {
        refuseTokenizerFeature(origin, fmt::format("the pre-tokenizer '{}'", type));
    }
}

WordSplitter::Step WordSplitter::readSplit(const nlohmann::json& step, const std::string& origin)
{
    const std::string_view behaviour = textOf(memberOf(step, "behavior"));
    if (behaviour != "Isolated" && behaviour != "Removed")
        refuseTokenizerFeature(origin, fmt::format("a Split with the behavior '{}'", behaviour));
    const nlohmann::json& pattern = memberOf(step, "pattern");
    const bool isRegex = pattern.contains("Regex");
    const std::string_view source = textOf(memberOf(pattern, isRegex ? "Regex" : "String"));
    if (source.empty())
        refuseDamagedTokenizer(origin, "a Split has no pattern");
    const bool inverted = flagOf(step, "invert");
    return {.pattern = SplitPattern(
                source, isRegex ? SplitPattern::Syntax::Regex : SplitPattern::Syntax::Literal, origin),
            .keepsMatches = behaviour == "Isolated" || inverted,
            .keepsRest = behaviour == "Isolated" || !inverted};
}

void WordSplitter::runStep(std::size_t position, std::string_view text, const WordSink& sink,
                           TimeAllowance& time) const
{
    if (position == m_steps.size())
        return sink(text);
    const Step& step = m_steps[position];
    std::string prefixed;
    if (step.addsPrefixSpace && !text.starts_with(' ')) {
        prefixed.append(" ").append(text);
        text = prefixed;
    }
    if (!step.pattern)
        return runStep(position + 1, text, sink, time);
    const auto passOn = [&](std::string_view piece, bool isMatch) {
        if (isMatch ? step.keepsMatches : step.keepsRest)
            runStep(position + 1, piece, sink, time);
    };
    step.pattern->split(text, std::cref(passOn), time);
}

} // namespace tensorbench
