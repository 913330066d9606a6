// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/formats/data/split_pattern.h"

#include <nlohmann/json_fwd.hpp>

#include <optional>
#include <vector>

namespace tensorbench {

/// The pre_tokenizer of a tokenizer.json: steps that each cut the pieces of the one before.
class WordSplitter {
public:
    using WordSink = std::function<void(std::string_view)>;

    WordSplitter(const nlohmann::json& preTokenizer, const std::string& origin);

    void split(std::string_view text, const WordSink& sink, TimeAllowance& time) const
    {
        runStep(0, text, sink, time);
    }

private:
    struct Step {
        std::optional<SplitPattern> pattern{};
        bool keepsMatches = true;
        bool keepsRest = true;
        bool addsPrefixSpace = false;
    };

    void addStep(const nlohmann::json& step, const std::string& origin);
    static Step readSplit(const nlohmann::json& step, const std::string& origin);
    void runStep(std::size_t position, std::string_view text, const WordSink& sink,
                 TimeAllowance& time) const;

    std::vector<Step> m_steps;
    bool m_endsInByteLevel = false;
};

} // namespace tensorbench
