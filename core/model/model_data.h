// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/formats/data/token_data.h"
#include "core/model/model_source.h"
#include "core/model/windows.h"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace tensorbench {

struct DataChoice {
    std::optional<std::string> path{};      ///< Without one, the sample text.
    std::optional<std::string> tokenizer{}; ///< Without one, the model's own.
    DataFormat format = DataFormat::Auto;
    RunContext context{};
    std::optional<std::int64_t> enough{}; ///< No more tokens than this will be read.

    /// The tokenizer.json that encodes text for this model, if there is one.
    std::optional<std::filesystem::path> tokenizerFor(const ModelSource& model) const;
};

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
    /// The size of a text in UTF-8. Nothing for a token file.
    std::optional<std::int64_t> textBytes() const { return m_textBytes; }
    bool wasEncoded() const { return m_tokens && m_tokens->isText(); }
    /// Set where the sample text's bytes serve as token ids: why the model's tokenizer cannot be used.
    const std::optional<std::string>& tokenizerFault() const { return m_tokenizerFault; }

private:
    std::optional<TokenData> m_tokens;
    std::vector<std::int64_t> m_sampleBytes; ///< The ids for a model without a usable tokenizer.
    std::string m_description;
    std::optional<std::int64_t> m_textBytes;
    std::optional<std::string> m_tokenizerFault;
};

struct ValidationSet {
    ModelData data;
    Windows windows;
};

} // namespace tensorbench
