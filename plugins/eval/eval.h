// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/model/bos_token.h"
#include "core/model/passages.h"
#include "plugins/common/model_job.h"

namespace tensorbench::eval {

/// What both kinds of data start from.
struct Subject {
    ModelSource source;
    DataChoice data;
    std::optional<std::filesystem::path> tokenizer{};
    BosToken bos{};
    std::optional<std::int64_t> addedBos{}; ///< Set by --bos.
};

struct Outcome {
    double loss = 0;
    std::string data{}; ///< What was scored, as it follows "on" in the answer.
    bool isPretrained = false;
};

/// On windows of a text or a token file, or on all of it.
Outcome evaluateText(const Job& job, const Subject& subject);
Outcome evaluateRecords(const Job& job, const Subject& subject, const std::string& format);

/// Opens the model for sequences of this length, and checks that it has the BOS that is added.
std::unique_ptr<models::Model> openSubject(const Job& job, const Subject& subject, std::int64_t length);
/// From `stride`, which is half of the context by default.
Stride strideFor(const Job& job, std::int64_t context);
/// Warns of each of these parameters that differs from the default beside it.
void warnOfUnused(const Job& job, const Json& defaults, const std::string& reason);

} // namespace tensorbench::eval
