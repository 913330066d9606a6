// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/model/passages.h"
#include "core/model/python/python_process.h"

namespace tensorbench {

struct DataSetRequest {
    std::filesystem::path path;
    std::string format;                 ///< As dataSetFormat() names it.
    std::filesystem::path tokenizer;    ///< A tokenizer.json. The chat template is beside it.
    std::optional<std::string> field{}; ///< A name or a pattern. Without one, it is found by its name.
    bool onlyAnswers = false;           ///< Score only the assistant's messages, or a prompt's completion.
    std::optional<std::int64_t> bos{};  ///< Put before each record that does not start with it.
    std::optional<std::int64_t> maxRecords{}; ///< Later ones are not read.
    RunContext context{};
};

struct Record {
    std::int64_t number = 0; ///< From 1.
    std::optional<std::int64_t> line{};
    std::string excerpt{};
    Passage tokens{};
};

/// A file of texts or conversations, which Python's libraries read and encode a few records at a time.
class DataSet {
public:
    /// Checks every record. Throws BadInput, which names the line of a malformed one.
    explicit DataSet(DataSetRequest request);

    std::int64_t recordCount() const { return m_facts.at("records"); }
    std::int64_t scoredTokens() const { return m_facts.at("tokens"); }
    /// One field, or those that are joined. The last is the answer.
    std::vector<std::string> fields() const { return m_facts.at("fields"); }
    bool usesChatTemplate() const { return m_facts.at("chat"); }

    /// The next records, or none at the end. Throws BadInput for an id at or past `vocabulary`.
    std::vector<Record> read(std::int64_t vocabulary);

private:
    Json call(const std::string& method, const Json& arguments);

    DataSetRequest m_request;
    models::PythonProcess m_python;
    Json m_facts;
    std::int64_t m_recordsRead = 0;
};

} // namespace tensorbench
