// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/formats/data/token_data.h"
#include "core/model/model_source.h"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace tensorbench {

struct DataChoice {
    std::optional<std::string> path{};      ///< Without one, the sample text.
    std::optional<std::string> tokenizer{}; ///< Without one, the model's own.
    DataFormat format = DataFormat::Auto;
};

/// From a job's `pathParameter` and, where the tool has them, `tokenizer` and `data_format`.
DataChoice dataChoice(const Job& job, const std::string& pathParameter = "data");

/// The tokens that a model is evaluated or trained on.
class ModelData {
public:
    /// Throws BadInput, also for a file of the user's with fewer than `minimumTokens`.
    ModelData(const DataChoice& choice, const ModelSource& model, std::int64_t vocabulary,
              std::int64_t minimumTokens = 1);

    std::int64_t size() const;
    std::vector<std::int64_t> read(std::int64_t first, std::int64_t count) const;
    /// "valid.bin (102000 uint16 tokens)"
    const std::string& description() const { return m_description; }
    /// Set when the sample text stands in for the user's data, which they must be told.
    const std::optional<std::string>& notice() const { return m_notice; }

private:
    std::optional<TokenData> m_tokens;
    std::vector<std::int64_t> m_sampleBytes; ///< The ids for a model without a usable tokenizer.
    std::string m_description;
    std::optional<std::string> m_notice;
};

} // namespace tensorbench
