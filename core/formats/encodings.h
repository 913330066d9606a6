// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/formats/tensor_view.h"

// Helpers for the readers of quantised and packed tensors.
namespace tensorbench {

using FloatDecoder = std::function<void(std::int64_t first, std::span<float> out)>;

/// Makes `tensor`, whose shape is checked, read as the float32 values of `decode`, which may be empty.
void setEncoding(TensorView& tensor, Encoding encoding, FloatDecoder decode);

/// The value of a 4-bit float (E2M1).
float float4Value(unsigned code);

/// The storage holds two 4-bit floats in each byte, with the first in the low bits.
void setPackedFloat4(TensorView& tensor);

} // namespace tensorbench
