// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/formats/encodings.h"

// The tensor types of GGML, the library behind llama.cpp.
namespace tensorbench {

/// A quantised type stores each run of `blockLength` values in `blockBytes` bytes, with its own scales.
struct GgufType {
    std::uint32_t id;
    std::string_view name; ///< PyTorch's name for a plain type, whose blocks hold one value.
    std::int64_t blockLength;
    std::int64_t blockBytes;
    /// Decodes `out.size()` values, from value number `first` of the blocks. May be null.
    void (*decode)(const GgufType& type, const std::byte* blocks, std::int64_t first,
                   std::span<float> out) = nullptr;
};

const GgufType* findGgufType(std::uint32_t id);

} // namespace tensorbench
