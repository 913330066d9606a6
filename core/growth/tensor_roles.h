// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstdint>
#include <string_view>

namespace tensorbench::growth {

/// What a tensor does to the residual stream, which decides how it grows.
enum class Role : std::uint8_t {
    Embedding, ///< Writes to the stream, and never has new rows.
    Reader,    ///< Takes a norm's output to heads, MLP units or logits.
    ReaderBias,
    Writer, ///< Adds heads or MLP units to the stream.
    WriterBias,
    Gain, ///< The weight of a norm on the stream.
    NormBias,
    HeadGain,  ///< Qwen3's norms within a head, whose size never changes.
    Basis,     ///< TinyLiquid's `w`, which reads the stream and, transposed, writes to it.
    BasisGain, ///< Its GroupNorm, which scales what the basis writes.
    BasisBias,
    TowerInput,
    TowerOutput,
};

/// What a tensor's other axis, the one that is not the residual stream, consists of.
enum class Units : std::uint8_t { Plain, Queries, Keys, Values, Fused };

struct TensorRole {
    Role role;
    Units units = Units::Plain;
    bool isTransposed = false; ///< GPT-2 stores [inputs, outputs].
};

/// Accepts any name in parameterSpecs().
TensorRole roleOf(std::string_view name);

} // namespace tensorbench::growth
