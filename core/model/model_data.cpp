// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/model_data.h"

#include "core/base/errors.h"
#include "core/base/input_file.h"
#include "core/base/installation.h"

namespace tensorbench {

DataChoice dataChoice(const Job& job, const std::string& pathParameter)
{
    return {.path = job.find<std::string>(pathParameter),
            .tokenizer = job.find<std::string>("tokenizer"),
            .format = dataFormatFromName(job.find<std::string>("data_format").value_or("auto"))};
}

ModelData::ModelData(const DataChoice& choice, const ModelSource& model, std::int64_t vocabulary,
                     std::int64_t minimumTokens)
{
    const auto tokenizer =
        choice.tokenizer ? std::optional<std::filesystem::path>(*choice.tokenizer) : model.tokenizer;
    if (choice.path) {
        m_tokens.emplace(DataRequest{*choice.path, vocabulary, tokenizer, choice.format, minimumTokens});
        m_description = fmt::format("{} ({})", *choice.path, m_tokens->description());
        return;
    }

    const std::filesystem::path sample = resourcesFolder() / "sample.txt";
    m_notice = "No data was given, so this uses the sample text that ships with the program.";
    std::string obstacle = "The model has no tokenizer.json.";
    try {
        if (tokenizer)
            m_tokens.emplace(DataRequest{sample, vocabulary, tokenizer, DataFormat::Text});
    } catch (const BadInput& error) {
        if (choice.tokenizer)
            throw;
        obstacle = error.what();
    }
    if (!m_tokens) {
        for (const char byte : readTextFile(sample))
            m_sampleBytes.push_back(static_cast<unsigned char>(byte) % vocabulary);
        *m_notice +=
            fmt::format(" {} The text's bytes serve as token ids: such a loss compares two models, but "
                        "says nothing of their quality.",
                        obstacle);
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
