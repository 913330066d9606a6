// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/models/model_source.h"

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace tensorbench {

/// Tokens to evaluate or train on.
struct TokenData {
    std::string name; ///< The file, for messages.
    std::int64_t size = 0;
    /// Throws BadInput for a token beyond the vocabulary.
    std::function<std::vector<std::int64_t>(std::int64_t start, std::int64_t count)> read;
    /// Set when the sample text stands in for the user's data: tell them so.
    std::optional<std::string> notice;
};

/// A token file, or text through the model's tokenizer. Without a path, the sample text.
TokenData openTokenData(const std::optional<std::string>& path, const ModelSource& model,
                        std::int64_t vocabulary);

} // namespace tensorbench
