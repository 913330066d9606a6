// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/memory/search/advice.h"
#include "plugins/batch/study.h"

namespace tensorbench::memory {

enum class Source : std::uint8_t { Predicted, Measured };

struct Conclusion {
    SearchResult result{};
    Source source = Source::Predicted;
    /// At the maximum. Where nothing fits, what the smallest size needs, which may only be predicted.
    std::optional<Usage> usage{};
    Source usageSource = Source::Predicted;
    std::optional<double> secondsPerStep{};
    std::vector<Remedy> remedies{};
    std::optional<Accumulation> accumulation{};
};

/// The conclusion in words.
std::string answerFor(const Question& question, const Conclusion& conclusion);

} // namespace tensorbench::memory
