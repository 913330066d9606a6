// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/formats/tensor_view.h"
#include "core/model/run_context.h"

// The jobs that Python libraries do without PyTorch. Each starts a short-lived process.
namespace tensorbench::models {

struct HubRequest {
    bool weights = false;
    bool code = false;
    std::vector<std::string> extras{}; ///< Files that are fetched if the repository has them.
    std::string revision = "main";
};

/// The folder in the Hub's cache that holds the repository's config.json or adapter_config.json, and what
/// else was asked for. Throws BadInput for a repository that is missing, gated or unreachable.
std::filesystem::path fetchFromHub(const std::string& name, const HubRequest& request,
                                   const RunContext& context);

/// The tokenizer.json in a folder, or the given file itself.
std::filesystem::path tokenizerFile(const std::filesystem::path& tokenizer);

/// For the ids of each text, the piece of text that each of them adds.
std::vector<std::vector<std::string>> decodePieces(const std::filesystem::path& tokenizer,
                                                   const std::vector<std::vector<std::int64_t>>& texts,
                                                   const RunContext& context);

/// The uint32 ids of a UTF-8 text, without special tokens. Encoding may stop early once it has `enough` ids.
TensorView encodeText(const std::filesystem::path& tokenizer, std::string_view text,
                      const RunContext& context, std::optional<std::int64_t> enough = std::nullopt);

} // namespace tensorbench::models
