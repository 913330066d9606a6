// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/formats/data/tokenizer.h"

#include "core/base/documents.h"
#include "core/base/text.h"
#include "core/formats/data/added_tokens.h"
#include "core/formats/format_limits.h"
#include "core/formats/data/tokenizer_file.h"
#include "core/formats/data/unicode.h"
#include "core/formats/data/word_splitter.h"

namespace tensorbench {

namespace {

void readNormalForms(const nlohmann::json& normalizer, std::vector<unicode::NormalForm>& forms,
                     const std::string& origin)
{
    constexpr std::array<std::string_view, 4> names{"NFC", "NFD", "NFKC", "NFKD"};
    const std::string_view type = textOf(memberOf(normalizer, "type"));
    if (type == "Sequence") {
        for (const nlohmann::json& inner : memberOf(normalizer, "normalizers"))
            readNormalForms(inner, forms, origin);
    } else if (const auto position = std::ranges::find(names, type) - names.begin();
               position < std::ssize(names)) {
        if (forms.size() == names.size())
            refuseTokenizerFeature(origin, "more than 4 normalizers");
        forms.push_back(static_cast<unicode::NormalForm>(position));
    } else if (!normalizer.is_null()) {
        refuseTokenizerFeature(origin, fmt::format("the normalizer '{}'", type));
    }
}

/// Texts repeat their words, so each is merged once and then copied from where it first appeared.
class WordEncoder {
public:
    WordEncoder(const BytePairModel& model, std::vector<TokenId>& out) : m_model(model), m_out(out) {}

    void operator()(std::string_view word)
    {
        constexpr std::size_t mostWords = std::size_t{1} << 20;
        constexpr std::size_t longestWord = 64;
        if (const auto seen = m_seen.find(word); seen != m_seen.end()) {
            for (std::size_t i = seen->second.first; i < seen->second.second; ++i)
                m_out.push_back(m_out[i]);
            return;
        }
        const std::size_t start = m_out.size();
        m_model.encodeWord(word, m_out);
        if (m_seen.size() < mostWords && word.size() <= longestWord)
            m_seen.emplace(word, std::pair(start, m_out.size()));
    }

private:
    const BytePairModel& m_model;
    std::vector<TokenId>& m_out;
    TextMap<std::pair<std::size_t, std::size_t>> m_seen;
};

} // namespace

struct Tokenizer::Parts {
    BytePairModel model;
    WordSplitter splitter;
    std::vector<unicode::NormalForm> normalForms;
    AddedTokens beforeNormalising;
    AddedTokens afterNormalising;
    std::vector<std::string> spellings;

    Parts(const nlohmann::json& file, const std::string& origin)
        : model(memberOf(file, "model"), origin), splitter(memberOf(file, "pre_tokenizer"), origin)
    {
        readNormalForms(memberOf(file, "normalizer"), normalForms, origin);
        for (const auto& [spelling, id] : model.vocabulary())
            setSpelling(id, spelling);
        readAddedTokens(memberOf(file, "added_tokens"), origin);
    }

    void setSpelling(TokenId id, const std::string& spelling)
    {
        spellings.resize(std::max<std::size_t>(spellings.size(), id + 1));
        spellings[id] = spelling;
    }

    std::string normalised(std::string_view text) const
    {
        std::string result(text);
        for (const unicode::NormalForm form : normalForms)
            result = unicode::normalised(result, form);
        return result;
    }

    /// Like `tokenizers`, numbers the new ones from the end of the vocabulary, whatever ids the file gives.
    void readAddedTokens(const nlohmann::json& list, const std::string& origin)
    {
        std::set<std::string> seen;
        auto nextId = static_cast<TokenId>(model.vocabulary().size());
        for (const nlohmann::json& entry : list) {
            const std::string content(textOf(memberOf(entry, "content")));
            if (content.empty() || !seen.insert(content).second)
                continue;
            if (content.size() > limits::addedTokenBytes)
                refuseDamagedTokenizer(origin, fmt::format("an added token passes the limit of {} bytes",
                                                           limits::addedTokenBytes));
            const AddedToken token{model.find(content).value_or(nextId), flagOf(entry, "single_word"),
                                   flagOf(entry, "lstrip"), flagOf(entry, "rstrip")};
            nextId = std::max(nextId, token.id + 1);
            setSpelling(token.id, content);
            if (flagOf(entry, "normalized"))
                afterNormalising.add(normalised(content), token);
            else
                beforeNormalising.add(content, token);
        }
    }
};

Tokenizer::Tokenizer(const std::filesystem::path& path)
    : Tokenizer(readDocumentText(path, DocumentSize::Large), path.string())
{
}

Tokenizer::Tokenizer(std::string_view json, const std::string& origin)
    : m_parts(std::make_shared<const Parts>(parseLargeJson(json, origin), origin))
{
}

std::vector<TokenId> Tokenizer::encode(std::string_view text) const
{
    if (const auto position = findInvalidUtf8(text))
        badInput("The text is not UTF-8 at byte {}. Save it as UTF-8.", *position);
    std::vector<TokenId> ids;
    WordEncoder encodeWord(m_parts->model, ids);
    TimeAllowance time;
    time.earn(text.size() / 20); // For the passes over all of it that come before the first match.
    const auto encodeWords = [&](std::string_view rest) {
        m_parts->splitter.split(rest, std::ref(encodeWord), time);
    };
    m_parts->beforeNormalising.extract(text, ids, [&](std::string_view rest) {
        if (m_parts->normalForms.empty())
            m_parts->afterNormalising.extract(rest, ids, encodeWords);
        else
            m_parts->afterNormalising.extract(m_parts->normalised(rest), ids, encodeWords);
    });
    return ids;
}

std::string Tokenizer::decode(std::span<const TokenId> ids) const
{
    std::string text;
    for (const TokenId id : ids) {
        if (id < m_parts->spellings.size())
            text += BytePairModel::bytesOf(m_parts->spellings[id]);
    }
    return text;
}

std::size_t Tokenizer::vocabularySize() const
{
    return m_parts->spellings.size();
}

} // namespace tensorbench
