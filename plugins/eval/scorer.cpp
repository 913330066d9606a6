// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/eval/scorer.h"

#include "core/model/evaluation.h"

#include <numeric>

namespace tensorbench::eval {

Scorer::Scorer(const Job& job, models::Model& model, const ModelSource& source, std::int64_t totalTokens)
    : m_job(&job),
      m_model(&model),
      m_mayPad(allowsPadding(model, source)),
      m_meter(job, "Evaluating", totalTokens),
      m_tokenTable(job)
{
    keepFreedMemory();
}

void Scorer::add(Item item)
{
    std::ranges::move(item.parts, std::back_inserter(m_parts));
    m_items.push_back(std::move(item));
}

void Scorer::flush()
{
    const auto scores =
        scorePassages(*m_model, m_parts, m_mayPad, [&](std::int64_t done) { m_meter.advance(done); });
    auto score = scores.begin();
    for (Item& item : m_items) {
        std::vector<float> losses;
        for (std::size_t part = 0; part < item.parts.size(); ++part, ++score)
            losses.insert(losses.end(), score->begin(), score->end());
        const double sum = std::accumulate(losses.begin(), losses.end(), 0.0);
        const double mean = sum / static_cast<double>(losses.size());
        m_lossSum += sum;
        m_tokens += std::ssize(losses);
        item.onScored(losses.empty() ? Json() : Json(mean), std::ssize(losses));
        if (!losses.empty())
            m_tokenTable.offer(item.number, mean, std::move(item.tokens), std::move(losses));
    }
    m_items.clear();
    m_parts.clear();
}

double Scorer::finish()
{
    flush();
    const double loss = m_lossSum / static_cast<double>(m_tokens);
    m_job->headline({"val_loss", "nats", "Validation loss"}, loss);
    m_job->headline({"perplexity", "", "Perplexity"}, std::exp(loss));
    m_job->headline({"tokens", "", "Tokens scored"}, m_tokens);
    m_job->headline({"tokens_per_second", "tokens/s", "Measured speed"},
                    static_cast<double>(m_tokens) / m_meter.seconds());
    if (!std::isfinite(loss))
        m_job->warn(
            "The loss is not finite. `tensorbench inspect` shows which weights hold NaN or infinity.");
    return loss;
}

void declareLossChart(const Job& job, Chart chart, double mean)
{
    chart.y = {"loss"};
    chart.options["guides"] = Json::array();
    if (std::isfinite(mean))
        chart.options["guides"].push_back({{"label", "mean"}, {"y", mean}});
    job.chart(chart);
}

} // namespace tensorbench::eval
