// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/formats/checkpoints/gguf_types.h"

#include "core/formats/bytes.h"
#include "core/formats/small_floats.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace tensorbench {

namespace {

/// One block. Each method that is named after a type gives value number `i`. The numbers are byte offsets.
class QuantBlock {
public:
    explicit QuantBlock(const std::byte* bytes) : m_bytes(bytes) {}

    float q4_0(int i) const { return half(0) * real(code(2, 16, 4, i) - 8); }
    float q4_1(int i) const { return half(0) * real(code(4, 16, 4, i)) + half(2); }
    float q5_0(int i) const { return half(0) * real((code(6, 16, 4, i) | code(2, 1, 1, i) << 4) - 16); }
    float q5_1(int i) const { return half(0) * real(code(8, 16, 4, i) | code(4, 1, 1, i) << 4) + half(2); }
    float q8_0(int i) const { return half(0) * signedByte(2 + i); }
    float q2_k(int i) const
    {
        const int scales = byte(i / 16);
        return half(80) * real(scales & 15) * real(code(16, 32, 2, i)) - half(82) * real(scales >> 4);
    }
    float q3_k(int i) const
    {
        const int scale = (code(96, 8, 4, i / 16) | code(104, 4, 2, i / 16) << 4) - 32;
        return half(108) * real(scale) * real((code(32, 32, 2, i) | code(0, 32, 1, i) << 2) - 4);
    }
    float q4_k(int i) const { return withSixBitScales(i / 32, code(16, 32, 4, i)); }
    float q5_k(int i) const { return withSixBitScales(i / 32, code(48, 32, 4, i) | code(16, 32, 1, i) << 4); }
    float q6_k(int i) const
    {
        return half(208) * signedByte(192 + i / 16) *
               real((code(0, 64, 4, i) | code(128, 32, 2, i) << 4) - 32);
    }
    float iq4_nl(int i) const { return half(0) * nonLinear[code(2, 16, 4, i)]; }
    float iq4_xs(int i) const
    {
        const int scale = (code(4, 1, 4, i / 32) | code(2, 1, 2, i / 32) << 4) - 32;
        return half(0) * real(scale) * nonLinear[code(8, 16, 4, i)];
    }
    float mxfp4(int i) const { return std::ldexp(float4Value(code(1, 16, 4, i)), byte(0) - 127); }

private:
    static constexpr std::array<float, 16> nonLinear{-127, -104, -83, -65, -49, -35, -22, -10,
                                                     1,    13,   25,  38,  53,  69,  89,  113};

    static float real(int number) { return static_cast<float>(number); }
    int byte(int offset) const { return std::to_integer<int>(m_bytes[offset]); }
    float signedByte(int offset) const { return static_cast<std::int8_t>(m_bytes[offset]); }
    float half(int offset) const { return halfToFloat(loadUnaligned<std::uint16_t>(m_bytes + offset)); }

    /// Codes of `bits` bits fill the lowest bits of `run` bytes, then their next bits, then the next run.
    int code(int offset, int run, int bits, int i) const
    {
        const int perByte = 8 / bits;
        return byte(offset + i / (run * perByte) * run + i % run) >> (i / run % perByte * bits) &
               ((1 << bits) - 1);
    }

    /// Q4_K and Q5_K pack a 6-bit scale and minimum for each of 8 groups into bytes 4 to 15.
    float withSixBitScales(int group, int value) const
    {
        const auto sixBits = [&](int offset, int shift) {
            return real(group < 4 ? byte(offset + group) & 63
                                  : (byte(8 + group) >> shift & 15) | byte(offset + group - 4) >> 6 << 4);
        };
        return half(0) * sixBits(4, 0) * real(value) - half(2) * sixBits(8, 4);
    }

    const std::byte* m_bytes;
};

template <float (QuantBlock::*Value)(int) const>
void decodeBlocks(const GgufType& type, const std::byte* blocks, std::int64_t first, std::span<float> out)
{
    blocks += first / type.blockLength * type.blockBytes;
    int index = static_cast<int>(first % type.blockLength);
    for (float& value : out) {
        value = (QuantBlock(blocks).*Value)(index);
        if (++index == type.blockLength) {
            index = 0;
            blocks += type.blockBytes;
        }
    }
}

constexpr auto ggufTypes = std::to_array<GgufType>({
    {0, "float32", 1, 4},
    {1, "float16", 1, 2},
    {2, "Q4_0", 32, 18, decodeBlocks<&QuantBlock::q4_0>},
    {3, "Q4_1", 32, 20, decodeBlocks<&QuantBlock::q4_1>},
    {6, "Q5_0", 32, 22, decodeBlocks<&QuantBlock::q5_0>},
    {7, "Q5_1", 32, 24, decodeBlocks<&QuantBlock::q5_1>},
    {8, "Q8_0", 32, 34, decodeBlocks<&QuantBlock::q8_0>},
    {9, "Q8_1", 32, 36},
    {10, "Q2_K", 256, 84, decodeBlocks<&QuantBlock::q2_k>},
    {11, "Q3_K", 256, 110, decodeBlocks<&QuantBlock::q3_k>},
    {12, "Q4_K", 256, 144, decodeBlocks<&QuantBlock::q4_k>},
    {13, "Q5_K", 256, 176, decodeBlocks<&QuantBlock::q5_k>},
    {14, "Q6_K", 256, 210, decodeBlocks<&QuantBlock::q6_k>},
    {15, "Q8_K", 256, 292},
    {16, "IQ2_XXS", 256, 66},
    {17, "IQ2_XS", 256, 74},
    {18, "IQ3_XXS", 256, 98},
    {19, "IQ1_S", 256, 50},
    {20, "IQ4_NL", 32, 18, decodeBlocks<&QuantBlock::iq4_nl>},
    {21, "IQ3_S", 256, 110},
    {22, "IQ2_S", 256, 82},
    {23, "IQ4_XS", 256, 136, decodeBlocks<&QuantBlock::iq4_xs>},
    {24, "int8", 1, 1},
    {25, "int16", 1, 2},
    {26, "int32", 1, 4},
    {27, "int64", 1, 8},
    {28, "float64", 1, 8},
    {29, "IQ1_M", 256, 56},
    {30, "bfloat16", 1, 2},
    {34, "TQ1_0", 256, 54},
    {35, "TQ2_0", 256, 66},
    {39, "MXFP4", 32, 17, decodeBlocks<&QuantBlock::mxfp4>},
    {40, "NVFP4", 64, 36},
    {41, "Q1_0", 128, 18},
});

} // namespace

const GgufType* findGgufType(std::uint32_t id)
{
    const auto* const found = std::ranges::find(ggufTypes, id, &GgufType::id);
    return found == ggufTypes.end() ? nullptr : found;
}

} // namespace tensorbench
