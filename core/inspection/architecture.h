// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/formats/checkpoints/checkpoint.h"

namespace tensorbench::inspection {

struct Architecture {
    std::string name;               ///< "LlamaForCausalLM", "qwen3", "GPT-2-style"
    bool isFromTensorNames = false; ///< No config states it.
    std::optional<std::int64_t> layers{};
    std::optional<std::int64_t> width{};
};

/// From GGUF's metadata or the config, or else from names that are typical of a family.
std::optional<Architecture> findArchitecture(const Checkpoint& checkpoint);

} // namespace tensorbench::inspection
