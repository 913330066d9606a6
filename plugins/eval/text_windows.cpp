// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/errors.h"
#include "plugins/eval/eval.h"
#include "plugins/eval/scorer.h"

#include <numbers>

namespace tensorbench::eval {
namespace {

/// Fills the table `windows`, whichever way the data is cut.
class WindowScorer {
public:
    WindowScorer(const Job& job, const Subject& subject, models::Model& model, std::int64_t totalTokens)
        : m_job(&job), m_scorer(job, model, subject.source, totalTokens)
    {
        job.table("windows", "Windows", {m_column, {"start", "", "First token"}, {"loss", "nats", "Loss"}});
        declareLossChart(job, m_chart);
    }

    void add(std::int64_t start, Passage tokens, std::vector<Passage> parts)
    {
        constexpr std::size_t tokensPerBatch = 1024;
        for (const Passage& part : parts)
            m_waiting += part.ids.size() - 1;
        const std::int64_t number = ++m_count;
        m_scorer.add({number, std::move(tokens), std::move(parts), [=, this](const Json& loss, std::int64_t) {
                          m_job->row("windows", {number, start, loss});
                      }});
        if (m_waiting >= tokensPerBatch) {
            m_scorer.flush();
            m_waiting = 0;
        }
    }

    double finish(const std::optional<std::filesystem::path>& tokenizer)
    {
        const double loss = m_scorer.finish();
        declareLossChart(*m_job, m_chart, loss);
        m_scorer.tokenTable().send(m_column, {"windows"}, tokenizer);
        return loss;
    }

private:
    const Job* m_job;
    Scorer m_scorer;
    Column m_column{"window", "", "Window"};
    Chart m_chart{.id = "windows",
                  .kind = "line",
                  .title = "Validation loss per window",
                  .table = "windows",
                  .x = "window"};
    std::int64_t m_count = 0;
    std::size_t m_waiting = 0;
};

void reportRepeats(const Job& job, const Windows& windows, std::int64_t tokens)
{
    // A few of many random windows overlap by chance, however long the data is.
    constexpr double harmlessShare = 0.05;
    const std::int64_t distinct = windows.distinctTokens();
    job.summary("distinct_tokens", distinct);
    if (static_cast<double>(tokens - distinct) > harmlessShare * static_cast<double>(tokens))
        job.warn(
            fmt::format("The windows overlap and repeat: the {} tokens that they score are only {} different "
                        "ones. --full scores each token once.",
                        tokens, distinct));
}

Outcome scoreWindows(const Job& job, const Subject& subject, models::Model& model, const ModelData& data)
{
    warnOfUnused(job, {{"stride", nullptr}}, "without --full");
    const Windows windows = cutWindows(job, subject.data, data);
    if (const auto& traits = model.traits();
        subject.addedBos && traits.hasLearnedPositions && windows.length >= traits.positions)
        badInput("{} has learned {} positions, and --bos takes one of them. Use --seq {} or less.",
                 subject.source.name, traits.positions, traits.positions - 1);
    const std::int64_t tokens = std::ssize(windows.starts) * windows.rows * windows.length;
    reportRepeats(job, windows, tokens);

    WindowScorer scorer(job, subject, model, tokens);
    for (const std::int64_t start : windows.starts) {
        std::vector<Passage> rows;
        for (std::int64_t row = 0; row < windows.rows; ++row) {
            std::vector<std::int64_t> ids = data.read(start + (row * windows.length), windows.length + 1);
            if (subject.addedBos)
                ids.insert(ids.begin(), *subject.addedBos);
            rows.push_back(Passage::scoredFrom(std::move(ids), subject.addedBos ? 2 : 1));
        }
        scorer.add(start, Passage::scoredFrom(data.read(start, windows.tokensNeeded()), 1), std::move(rows));
    }
    return {scorer.finish(subject.tokenizer), data.description()};
}

Outcome scoreWhole(const Job& job, const Subject& subject, models::Model& model, const ModelData& data)
{
    const Stride stride = strideFor(job, job.get<std::int64_t>("seq"));
    // Positions count the BOS, unless the data already starts with it.
    const std::int64_t shift = subject.addedBos && data.read(0, 1).front() != *subject.addedBos ? 1 : 0;
    const std::int64_t size = data.size() + shift;
    if (size < 2)
        badInput("{} has nothing to score: a single token has none before it.", data.description());

    WindowScorer scorer(job, subject, model, size - 1);
    for (std::int64_t next = 1; next < size;) {
        const Stride::Span span = stride.spanAt(next, size);
        std::vector<std::int64_t> ids = data.read(span.start + 1 - shift, span.end - span.start - 1);
        ids.insert(ids.begin(), subject.addedBos ? *subject.addedBos : data.read(span.start, 1).front());
        const Passage passage = Passage::scoredFrom(std::move(ids), next - span.start);
        scorer.add(next - shift, passage, {passage});
        next = span.end;
    }
    const double loss = scorer.finish(subject.tokenizer);
    Outcome outcome{loss, "all of " + data.description()};
    if (const auto bytes = data.textBytes()) {
        const double bits =
            loss * static_cast<double>(size - 1) / std::numbers::ln2 / static_cast<double>(*bytes);
        job.headline({"bits_per_byte", "", "Bits per byte"}, bits);
        job.summary("bytes", *bytes);
        outcome.data += fmt::format(", or {:.4f} bits per byte", bits);
    }
    return outcome;
}

} // namespace

Outcome evaluateText(const Job& job, const Subject& given)
{
    if (given.data.path)
        warnOfUnused(job,
                     {{"field", nullptr}, {"loss_on", "all"}, {"context", nullptr}, {"max_records", nullptr}},
                     "without a data set");
    const bool isFull = job.get<bool>("full");
    // A script may size its table of positions by this.
    const bool hasLongerRows = given.addedBos && !isFull && job.has("script");
    const auto model = openSubject(job, given, job.get<std::int64_t>("seq") + (hasLongerRows ? 1 : 0));
    const ModelData data = openValidationData(job, given.data, given.source, model->traits().vocabulary, 1);

    Subject subject = given;
    if (data.tokenizerFault())
        subject.tokenizer.reset();
    else if (subject.bos.isWanted && !subject.addedBos)
        job.warn(
            "The tokenizer starts each text with a BOS token, and these rows start without one. That can "
            "raise the loss greatly. --bos adds it.");
    const std::int64_t needed = windowShape(job).tokensNeeded();
    const bool isShort = !isFull && subject.data.path && data.size() < needed;
    if (isShort)
        job.warn(
            fmt::format("{} is shorter than one window of {} tokens, so each token is scored once, as with "
                        "--full.",
                        data.description(), needed));
    Outcome outcome = (isFull || isShort ? scoreWhole : scoreWindows)(job, subject, *model, data);
    outcome.isPretrained = model->traits().pretrained;
    return outcome;
}

} // namespace tensorbench::eval
