// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/model_data.h"

#include "core/base/errors.h"
#include "core/base/input_file.h"
#include "core/base/installation.h"
#include "core/model/python/libraries.h"

namespace tensorbench {

std::optional<std::filesystem::path> DataChoice::tokenizerFor(const ModelSource& model) const
{
    return tokenizer ? std::optional(models::tokenizerFile(*tokenizer)) : model.tokenizer;
}

ModelData::ModelData(const DataChoice& choice, const ModelSource& model, std::int64_t vocabulary,
                     std::int64_t minimumTokens)
{
    const auto tokenizer = choice.tokenizerFor(model);
    decltype(DataRequest::encode) encode;
    if (tokenizer)
        encode = [&](std::string_view text) {
            m_textBytes = std::ssize(text);
            return models::encodeText(*tokenizer, text, choice.context, choice.enough);
        };
    if (choice.path) {
        m_tokens.emplace(DataRequest{*choice.path, vocabulary, encode, choice.format, minimumTokens});
        m_description = fmt::format("{} ({})", *choice.path, m_tokens->description());
        return;
    }

    const std::filesystem::path sample = resourcesFolder() / "sample.txt";
    std::string obstacle = "The model has no tokenizer.json.";
    try {
        if (tokenizer)
            m_tokens.emplace(DataRequest{sample, vocabulary, encode, DataFormat::Text});
    } catch (const BadInput& error) {
        if (choice.tokenizer)
            throw;
        obstacle = error.what();
    }
    if (!m_tokens) {
        for (const char byte : readTextFile(sample))
            m_sampleBytes.push_back(static_cast<unsigned char>(byte) % vocabulary);
        m_tokenizerFault = obstacle;
        m_textBytes = size();
    }
    m_description = fmt::format("the sample text ({} tokens)", size());
}

std::int64_t ModelData::size() const
{
    return m_tokens ? m_tokens->size() : std::ssize(m_sampleBytes);
}

std::vector<std::int64_t> ModelData::read(std::int64_t first, std::int64_t count) const
{
    if (first < 0 || count > size() - first)
        runFailed("{} has no tokens {} to {}.", m_description, first, first + count);
    if (!m_tokens)
        return {m_sampleBytes.begin() + first, m_sampleBytes.begin() + first + count};
    std::vector<std::int64_t> ids(static_cast<std::size_t>(count));
    m_tokens->read(first, ids);
    return ids;
}

} // namespace tensorbench
