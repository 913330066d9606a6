// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <tensorbench/plugin.h>

#include <filesystem>

namespace tensorbench {

/// The token that begins a sequence.
struct BosToken {
    std::optional<std::int64_t> id{};
    bool isWanted = false; ///< The tokenizer puts it before every text, so the model was trained with it.
};

/// From a tokenizer.json, the tokenizer_config.json beside it, or else the model's config. Needs no Python.
BosToken findBosToken(const std::optional<std::filesystem::path>& tokenizer, const Json& config);

} // namespace tensorbench
