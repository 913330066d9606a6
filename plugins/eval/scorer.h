// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "plugins/common/model_job.h"
#include "plugins/eval/token_table.h"

namespace tensorbench::eval {

/// A window or a record: one row of the report's table.
struct Item {
    std::int64_t number = 0;
    Passage tokens{};
    /// What the model reads. Together, these score the scored ones of `tokens`, in order.
    std::vector<Passage> parts{};
    /// Told the mean loss, which is null where no token is scored, and the number of scored tokens.
    std::function<void(const Json& loss, std::int64_t tokens)> onScored{};
};

/// Scores items in batches, and sums up their losses.
class Scorer {
public:
    Scorer(const Job& job, models::Model& model, const ModelSource& source, std::int64_t totalTokens);

    /// The item waits for flush(), so that short ones can run together.
    void add(Item item);
    void flush();
    /// Scores what is waiting, sends the headline figures, and returns the mean loss of all tokens.
    double finish();

    std::int64_t tokens() const { return m_tokens; }
    const TokenTable& tokenTable() const { return m_tokenTable; }

private:
    const Job* m_job;
    models::Model* m_model;
    bool m_mayPad;
    WorkMeter m_meter;
    TokenTable m_tokenTable;
    std::vector<Item> m_items;
    std::vector<Passage> m_parts; ///< Those of m_items.
    double m_lossSum = 0;
    std::int64_t m_tokens = 0;
};

/// Adds the column `loss` to the chart, and a line at the mean if that is finite.
void declareLossChart(const Job& job, Chart chart, double mean = NAN);

} // namespace tensorbench::eval
