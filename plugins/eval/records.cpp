// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/errors.h"
#include "core/model/data_set.h"
#include "plugins/eval/eval.h"
#include "plugins/eval/scorer.h"

#include <fmt/ranges.h>

namespace tensorbench::eval {
namespace {

constexpr std::size_t worstRecordsListed = 10;

DataSet openDataSet(const Job& job, const Subject& subject, const std::string& format)
{
    const auto path = job.get<std::string>("data");
    if (!subject.tokenizer)
        badInput("{} is a data set, and the model has no tokenizer.json to encode it with. Name one with "
                 "--tokenizer.",
                 path);
    warnOfForeignTokenizer(job, subject.data, subject.source);
    job.progress(-1, "Reading " + path);
    return DataSet({.path = path,
                    .format = format,
                    .tokenizer = *subject.tokenizer,
                    .field = job.find<std::string>("field"),
                    .onlyAnswers = job.get<std::string>("loss_on") == "assistant",
                    .bos = subject.addedBos,
                    .maxRecords = job.find<std::int64_t>("max_records"),
                    .context = subject.data.context});
}

std::string describeDataSet(const Job& job, const DataSet& set)
{
    const auto path = job.get<std::string>("data");
    const bool onlyAnswers = job.get<std::string>("loss_on") == "assistant";
    if (set.recordCount() == 0)
        badInput("{} has no records.", path);
    if (set.scoredTokens() == 0)
        badInput("{} has nothing to score: no record has {}.", path,
                 onlyAnswers ? "an answer of the assistant's" : "more than one token");
    const bool isCut = job.find<std::int64_t>("max_records") == set.recordCount();
    const char* const fields = set.fields().size() == 1 ? "field " : "fields ";
    return fmt::format("{} ({}{} record{}, {}'{}'{})", path, isCut ? "the first " : "", set.recordCount(),
                       set.recordCount() == 1 ? "" : "s", onlyAnswers ? "the answers in " : fields,
                       fmt::join(set.fields(), "' and '"),
                       set.usesChatTemplate() ? " with the chat template" : "");
}

/// The most tokens of a record that the model reads at once.
std::int64_t recordContext(const Job& job, const ModelSource& source, const models::Traits& traits)
{
    constexpr std::int64_t unlimited = std::int64_t{1} << 30;
    const auto asked = job.find<std::int64_t>("context");
    if (!asked)
        return traits.positions > 0 ? traits.positions : unlimited;
    if (traits.positions > 0 && *asked > traits.positions) {
        const std::string excess =
            fmt::format("--context {} is longer than the {} positions that {} is made for.", *asked,
                        traits.positions, source.name);
        if (traits.hasLearnedPositions)
            throw BadInput(excess);
        job.warn(excess);
    }
    return *asked;
}

/// Counts the records that have one peculiarity, for a single warning.
class Tally {
public:
    void countIf(bool applies, const Record& record)
    {
        if (applies && m_count++ == 0)
            m_first =
                record.line ? fmt::format("line {}", *record.line) : fmt::format("record {}", record.number);
    }

    void warn(const Job& job, const std::string& what, const std::string& consequence) const
    {
        if (m_count > 0)
            job.warn(fmt::format("{}: {} record{} ({}{}). {}", what, m_count, m_count == 1 ? "" : "s",
                                 m_count == 1 ? "" : "first, ", m_first, consequence));
    }

private:
    std::int64_t m_count = 0;
    std::string m_first;
};

/// The tables `records` and `worst_records`.
class RecordTables {
public:
    explicit RecordTables(const Job& job) : m_job(&job)
    {
        job.table("worst_records", "Worst records", m_columns);
        job.table("records", "Records", m_columns);
        declareLossChart(job, m_chart);
    }

    void add(const Record& record, const Json& loss, std::int64_t tokens)
    {
        const std::vector<Json> row{record.number, record.line ? Json(*record.line) : Json(), tokens, loss,
                                    record.excerpt};
        m_job->row("records", row);
        if (!loss.is_null())
            m_worst.emplace(badness(loss), row);
        if (m_worst.size() > worstRecordsListed)
            m_worst.erase(std::prev(m_worst.end()));
    }

    void finish(double mean, const TokenTable& tokens,
                const std::optional<std::filesystem::path>& tokenizer) const
    {
        for (const auto& [loss, row] : m_worst)
            m_job->row("worst_records", row);
        declareLossChart(*m_job, m_chart, mean);
        tokens.send(m_columns.front(), {"records", "worst_records"}, tokenizer);
    }

private:
    const Job* m_job;
    std::vector<Column> m_columns{{"record", "", "Record"},
                                  {"line", "", "Line"},
                                  {"tokens", "", "Tokens"},
                                  {"loss", "nats", "Loss"},
                                  {"text", "", "Text"}};
    Chart m_chart{
        .id = "records", .kind = "scatter", .title = "Loss per record", .table = "records", .x = "record"};
    std::multimap<double, std::vector<Json>, std::greater<>> m_worst;
};

} // namespace

Outcome evaluateRecords(const Job& job, const Subject& subject, const std::string& format)
{
    if (!job.get<bool>("full"))
        warnOfUnused(job, {{"batch_size", 16}, {"n_batches", 20}},
                     "on a data set. --max-records scores a part of it");
    warnOfUnused(job, {{"full", false}}, "on a data set, whose tokens are all scored once");
    // A script is built for the length that it is told, and may take no longer one.
    const bool isScript = job.has("script");
    const auto scriptLength = job.find<std::int64_t>("context").value_or(job.get<std::int64_t>("seq"));
    if (!isScript || job.has("context"))
        warnOfUnused(job, {{"seq", 256}},
                     "on a data set, whose records are read whole. --context sets a limit");

    DataSet set = openDataSet(job, subject, format);
    const std::string description = describeDataSet(job, set);
    job.environment("data", description);
    const auto model = openSubject(job, subject, isScript ? scriptLength : 1);
    Stride stride =
        strideFor(job, isScript ? scriptLength : recordContext(job, subject.source, model->traits()));

    RecordTables tables(job);
    Scorer scorer(job, *model, subject.source, set.scoredTokens());
    Tally empty, tooLong, withoutBos;
    for (std::vector<Record> records; !(records = set.read(model->traits().vocabulary)).empty();) {
        for (const Record& record : records) {
            const auto& ids = record.tokens.ids;
            const bool hasBos = !ids.empty() && ids.front() == subject.bos.id;
            stride.bos = hasBos && (subject.bos.isWanted || subject.addedBos) ? subject.bos.id : std::nullopt;
            std::vector<Passage> parts = stride.cut(record.tokens);
            empty.countIf(parts.empty(), record);
            tooLong.countIf(std::ssize(ids) - 1 > stride.context, record);
            withoutBos.countIf(subject.bos.isWanted && !hasBos && !parts.empty(), record);
            scorer.add({record.number, record.tokens, std::move(parts),
                        [&](const Json& loss, std::int64_t tokens) { tables.add(record, loss, tokens); }});
        }
        scorer.flush();
    }
    const double loss = scorer.finish();
    job.headline({"records", "", "Records"}, set.recordCount());
    tables.finish(loss, scorer.tokenTable(), subject.tokenizer);

    empty.warn(job, "No token to score", "They do not count in the loss.");
    tooLong.warn(job, fmt::format("Longer than the {} tokens that the model reads at once", stride.context),
                 fmt::format("Each of their tokens is still scored once, with a stride of {}.", stride.step));
    withoutBos.warn(job, "No BOS token at the start, though the tokenizer wants one", "--bos adds it.");
    return {loss, description, model->traits().pretrained};
}

} // namespace tensorbench::eval
