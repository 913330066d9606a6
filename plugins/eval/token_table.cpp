// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/eval/token_table.h"

#include "core/model/python/libraries.h"
#include "plugins/common/model_inputs.h"

#include <fmt/format.h>

namespace tensorbench::eval {

double badness(double loss)
{
    return std::isnan(loss) ? INFINITY : loss;
}

void TokenTable::offer(std::int64_t number, double mean, Passage tokens, std::vector<float> losses)
{
    if (m_limit == 0)
        return;
    tokens.ids.resize(std::min(std::ssize(tokens.ids), m_limit));
    m_count += std::ssize(tokens.ids);
    m_worstFirst.emplace(badness(mean), Kept{number, std::move(tokens), std::move(losses)});
    while (m_count > m_limit)
        m_count -= std::ssize(m_worstFirst.extract(std::prev(m_worstFirst.end())).mapped().tokens.ids);
}

std::vector<std::vector<std::string>>
TokenTable::pieces(const std::optional<std::filesystem::path>& tokenizer) const
{
    std::vector<std::vector<std::int64_t>> texts;
    for (const auto& [mean, kept] : m_worstFirst)
        texts.push_back(kept.tokens.ids);
    try {
        if (tokenizer)
            return models::decodePieces(*tokenizer, texts, runContext(*m_job));
    } catch (const std::runtime_error& fault) {
        m_job->log(fmt::format("Tokens are shown as their ids. {}", fault.what()));
    }
    std::vector<std::vector<std::string>> numbers;
    for (const auto& ids : texts) {
        auto& row = numbers.emplace_back();
        for (const std::int64_t id : ids)
            row.push_back(fmt::format("{} ", id));
    }
    return numbers;
}

void TokenTable::send(const Column& item, const std::vector<std::string>& followed,
                      const std::optional<std::filesystem::path>& tokenizer) const
{
    if (m_worstFirst.empty())
        return;
    const auto texts = pieces(tokenizer);
    m_job->table("token_losses", "Tokens",
                 {item, {"id", "", "Id"}, {"token", "", "Token"}, {"loss", "nats", "Loss"}});
    auto text = texts.begin();
    for (const auto& [mean, kept] : m_worstFirst) {
        Json rows = Json::array();
        auto loss = kept.losses.begin();
        for (std::size_t token = 0; token < kept.tokens.ids.size(); ++token) {
            // Further digits are rounding error, and would double the report.
            const Json cell = kept.tokens.isScored[token] ? Json(std::round(*loss++ * 1e5) / 1e5) : Json();
            rows.push_back({kept.number, kept.tokens.ids[token], text->at(token), cell});
        }
        m_job->rows("token_losses", std::move(rows));
        ++text;
    }
    m_job->chart(
        {.id = "token_losses",
         .kind = "text",
         .title = "Loss of each token",
         .table = "token_losses",
         .x = "token",
         .y = {"loss"},
         .series = item.name,
         .options = {{"follows", followed},
                     {"maximum", 10},
                     {"details", {"id"}},
                     {"absent", fmt::format("Its tokens are not in the report, which keeps those of the "
                                            "worst {}s. A larger --token-losses keeps more.",
                                            item.name)}}});
}

} // namespace tensorbench::eval
