// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>

namespace tensorbench::embedding {

/// With g the sum of a row's gradients in a batch:
/// - SGD: row -= rate · g
/// - row-wise Adagrad: state += mean(g²), then row -= rate / (√state + ε) · g
enum class Optimizer { Sgd, RowwiseAdagrad };

inline constexpr std::array<std::string_view, 2> optimizerNames{"sgd", "rowwise-adagrad"};

// FBGEMM's defaults. The time of a step does not depend on them.
inline constexpr float learningRate = 0.01F;
inline constexpr float adagradEpsilon = 1e-8F;

inline std::string nameOf(Optimizer optimizer)
{
    return std::string(optimizerNames.at(static_cast<std::size_t>(optimizer)));
}

} // namespace tensorbench::embedding
