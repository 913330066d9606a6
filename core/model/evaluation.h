// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/model/model.h"
#include "core/model/model_data.h"
#include "core/model/passages.h"

#include <functional>
#include <span>

namespace tensorbench {

struct WindowScore {
    std::vector<double> losses; ///< For each model, the mean cross-entropy in nats.
    double maxLogitError = 0;   ///< Between the first model and any other. NaN if a logit is.
};

/// The maximum, but NaN if either is.
double largerError(double first, double second);

/// Scores the models side by side, a few rows and a part of the vocabulary at a time, so that a window's
/// logits never exist at once. `onTokens` is told often how many more tokens are done, and may throw.
WindowScore scoreWindow(std::span<models::Model* const> scored, const ValidationSet& set, std::size_t window,
                        const std::function<void(std::int64_t)>& onTokens);

/// For each passage, the losses of its scored tokens. Passages of about the same length run together, and
/// without `mayPad` only those of one length do. `onTokens` is as above.
std::vector<std::vector<float>> scorePassages(models::Model& model, std::span<const Passage> passages,
                                              bool mayPad, const std::function<void(std::int64_t)>& onTokens);

/// Whether padding after a sequence is known to leave its logits unchanged. Some kinds of RoPE depend on the
/// length, and so may any model in Python.
bool allowsPadding(const models::Model& model, const ModelSource& source);

/// Makes malloc keep freed memory. Otherwise each large tensor is mapped afresh, and the page faults take a
/// seventh of a forward pass on the CPU.
void keepFreedMemory();

/// Rows of `length` + 1 tokens from these starts.
at::Tensor readRows(const ModelData& data, const std::vector<std::int64_t>& starts, std::int64_t length);

} // namespace tensorbench
