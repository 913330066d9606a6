// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/formats/encodings.h"

#include <array>
#include <cstring>

namespace tensorbench {

void setEncoding(TensorView& tensor, Encoding encoding, FloatDecoder decode)
{
    if (decode) {
        encoding.decode = [decode = std::move(decode)](std::int64_t first, std::span<std::byte> out) {
            std::array<float, 2048> buffer; // `out` may be unaligned.
            while (!out.empty()) {
                const auto piece =
                    std::span(buffer).first(std::min(buffer.size(), out.size() / sizeof(float)));
                decode(first, piece);
                std::memcpy(out.data(), piece.data(), piece.size_bytes());
                first += std::ssize(piece);
                out = out.subspan(piece.size_bytes());
            }
        };
    }
    tensor.dtype = DType::Float32;
    tensor.strides = rowMajorStrides(tensor.shape);
    tensor.encoding = std::make_shared<const Encoding>(std::move(encoding));
}

float float4Value(unsigned code)
{
    static constexpr std::array magnitudes{0.0F, 0.5F, 1.0F, 1.5F, 2.0F, 3.0F, 4.0F, 6.0F};
    return (code & 8) != 0 ? -magnitudes[code & 7] : magnitudes[code & 7];
}

void setPackedFloat4(TensorView& tensor)
{
    setEncoding(tensor, {"float4_e2m1fn", tensor.storage.bytes.size()},
                [storage = tensor.storage](std::int64_t index, std::span<float> out) {
                    for (float& value : out) {
                        value = float4Value(std::to_integer<unsigned>(storage.bytes[index / 2]) >>
                                            (index % 2 * 4));
                        ++index;
                    }
                });
}

} // namespace tensorbench
