// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/model/passages.h"

#include <tensorbench/plugin.h>

#include <filesystem>
#include <map>

namespace tensorbench::eval {

/// The report's table of single tokens. It keeps the worst windows or records, up to `token_losses` tokens.
class TokenTable {
public:
    explicit TokenTable(const Job& job) : m_job(&job), m_limit(job.get<std::int64_t>("token_losses")) {}

    /// `losses` are those of the scored tokens, and `mean` is their mean.
    void offer(std::int64_t number, double mean, Passage tokens, std::vector<float> losses);
    /// `item` is the column that numbers the windows or records, here and in the tables that `followed`
    /// names.
    void send(const Column& item, const std::vector<std::string>& followed,
              const std::optional<std::filesystem::path>& tokenizer) const;

private:
    struct Kept {
        std::int64_t number;
        Passage tokens;
        std::vector<float> losses;
    };

    std::vector<std::vector<std::string>> pieces(const std::optional<std::filesystem::path>& tokenizer) const;

    const Job* m_job;
    std::int64_t m_limit;
    std::int64_t m_count = 0;
    std::multimap<double, Kept, std::greater<>> m_worstFirst;
};

/// A key that sorts a loss that is not a number above all others.
double badness(double loss);

} // namespace tensorbench::eval
