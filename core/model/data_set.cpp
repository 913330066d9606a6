// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/data_set.h"

#include "core/base/documents.h"
#include "core/base/errors.h"
#include "core/base/file_kind.h"
#include "core/base/input_file.h"
#include "core/model/python/interpreter.h"

#include <csignal>

namespace tensorbench {
namespace {

std::string dataSetInterpreter(const DataSetRequest& request)
{
    // Only a chat template needs transformers and Jinja, but that is not known until the file is read.
    std::vector<std::string> libraries{"tokenizers", "transformers", "jinja2"};
    if (request.format == "parquet")
        libraries.emplace_back("pyarrow");
    return models::findInterpreter(libraries, request.context.python);
}

} // namespace

DataSet::DataSet(DataSetRequest request)
    : m_request(std::move(request)),
      m_python({dataSetInterpreter(m_request), m_request.path.string(), m_request.context})
{
    const std::string head = InputFile(m_request.path).read(sniffedBytes);
    const bool isParquet = m_request.format == "parquet" && head.starts_with("PAR1");
    if (const auto wrongFile = isParquet ? std::nullopt : describeWrongFile(head))
        badInput("{} {}", m_request.path.string(), *wrongFile);
    const Json settings{{"path", m_request.path.string()},
                        {"format", m_request.format},
                        {"encoding", hasUtf16Mark(head) ? "utf-16" : "utf-8-sig"},
                        {"tokenizer", std::filesystem::absolute(m_request.tokenizer).string()},
                        {"definition", readDocumentText(m_request.tokenizer, DocumentSize::Large)},
                        {"field", m_request.field ? Json(*m_request.field) : Json()},
                        {"max_records", m_request.maxRecords ? Json(*m_request.maxRecords) : Json()},
                        {"only_answers", m_request.onlyAnswers},
                        {"bos", m_request.bos ? Json(*m_request.bos) : Json()}};
    m_facts = call("data_set.open", {{"request", settings}});
}

std::vector<Record> DataSet::read(std::int64_t vocabulary)
{
    constexpr int tokensAtOnce = 16'384;
    std::vector<Record> records;
    for (const Json& item : call("data_set.read", {{"tokens", tokensAtOnce}})) {
        Record& record = records.emplace_back(Record{.number = ++m_recordsRead, .excerpt = item.at("text")});
        item.at("ids").get_to(record.tokens.ids);
        item.at("scored").get_to(record.tokens.isScored);
        if (!item.at("line").is_null())
            record.line = item.at("line").get<std::int64_t>();
        for (const std::int64_t id : record.tokens.ids) {
            if (id >= vocabulary)
                badInput(
                    "{}: {} {} has a token beyond the model's vocabulary of {}: id {}. Give the model's own "
                    "tokenizer with --tokenizer.",
                    m_request.path.string(), record.line ? "line" : "record",
                    record.line.value_or(record.number), vocabulary, id);
        }
    }
    return records;
}

Json DataSet::call(const std::string& method, const Json& arguments)
{
    try {
        return m_python.call(method, arguments);
    } catch (const models::PythonDied& death) {
        // These are how data_set.py's limits on time and memory end it.
        if (death.status().signal != SIGXCPU && death.status().signal != SIGABRT)
            throw;
        badInput(
            "{}: reading and encoding a record passed the limit on {}. Check the file, the tokenizer and "
            "its chat template.",
            m_request.path.string(), death.status().signal == SIGXCPU ? "time" : "memory");
    }
}

} // namespace tensorbench
