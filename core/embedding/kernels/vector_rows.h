// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

// Decoding, summing and storing rows with AVX2.

#include "core/embedding/tables/row_format.h"

#include <immintrin.h>

// Attributes rather than compiler flags: no inline function that other files share may come to need AVX2.
#define TENSORBENCH_AVX2 __attribute__((target("avx2,fma,f16c")))
#define TENSORBENCH_AVX2_INLINE __attribute__((target("avx2,fma,f16c"), always_inline)) inline

namespace tensorbench::embedding {

inline constexpr int lanes = 8;

/// Turns eight stored values into floats. To save a shift, a lane may come out too large by a power of two,
/// which `correction` takes out of the sum at the end of a bag.
template <WeightType Type>
struct VectorDecoder {
    static constexpr int bytes = bitsOf(Type);

    TENSORBENCH_AVX2_INLINE explicit VectorDecoder(Fp8Format fp8)
    {
        if constexpr (Type == WeightType::Fp8) {
            // Shifted into the place of an fp16, whose conversion deals with subnormals at full speed.
            const int shift = 3 + fp8.exponentBits;
            spread = _mm256_set1_epi16(static_cast<short>(1 << shift));
            mask = _mm256_set1_epi16(static_cast<short>(0x8000 | 0x7F << shift));
            correction =
                _mm256_set1_ps(floatFromBits(static_cast<std::uint32_t>(142 - fp8.exponentBias) << 23));
        } else if constexpr (Type == WeightType::Int4) {
            // The mask leaves low nibbles in bytes 0 to 7 and high ones in bytes 8 to 15, for the shuffle to
            // pick from.
            spread = _mm256_or_si256(_mm256_setr_epi32(0, 8, 1, 9, 2, 10, 3, 11), _mm256_set1_epi32(~0xFF));
            spreadSecond = _mm256_add_epi32(spread, _mm256_set1_epi32(4));
            mask = _mm256_setr_epi64x(0x0F0F0F0F0F0F0F0F, ~0x0F0F0F0F0F0F0F0F, 0x0F0F0F0F0F0F0F0F,
                                      ~0x0F0F0F0F0F0F0F0F);
            correction = _mm256_setr_ps(1, 0x1p-4F, 1, 0x1p-4F, 1, 0x1p-4F, 1, 0x1p-4F);
        } else if constexpr (Type == WeightType::Int2) {
            mask = _mm256_setr_epi32(0x3, 0xC, 0x30, 0xC0, 0x300, 0xC00, 0x3000, 0xC000);
            correction = _mm256_setr_ps(1, 0x1p-2F, 0x1p-4F, 0x1p-6F, 0x1p-8F, 0x1p-10F, 0x1p-12F, 0x1p-14F);
        }
    }

    TENSORBENCH_AVX2_INLINE __m256 operator()(const std::uint8_t* values) const
    {
        if constexpr (Type == WeightType::Fp32) {
            return _mm256_loadu_ps(reinterpret_cast<const float*>(values));
        } else if constexpr (Type == WeightType::Fp16) {
            return _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(values)));
        } else if constexpr (Type == WeightType::Fp8) {
            const __m128i wide = _mm_cvtepi8_epi16(_mm_loadl_epi64(reinterpret_cast<const __m128i*>(values)));
            const __m128i shifted = _mm_mullo_epi16(wide, _mm256_castsi256_si128(spread));
            return _mm256_cvtph_ps(_mm_and_si128(shifted, _mm256_castsi256_si128(mask)));
        } else if constexpr (Type == WeightType::Int8) {
            return _mm256_cvtepi32_ps(
                _mm256_cvtepu8_epi32(_mm_loadl_epi64(reinterpret_cast<const __m128i*>(values))));
        } else if constexpr (Type == WeightType::Int4) {
            const __m256i pairs = _mm256_and_si256(_mm256_set1_epi32(loadAs<std::int32_t>(values)), mask);
            return _mm256_cvtepi32_ps(_mm256_shuffle_epi8(pairs, spread));
        } else {
            return _mm256_cvtepi32_ps(
                _mm256_and_si256(_mm256_set1_epi16(loadAs<std::int16_t>(values)), mask));
        }
    }

    /// Sixteen values. With int4, the two vectors share a load and a mask.
    TENSORBENCH_AVX2_INLINE void pair(const std::uint8_t* values, __m256& first, __m256& second) const
    {
        if constexpr (Type == WeightType::Int4) {
            const __m256i codes = _mm256_and_si256(_mm256_set1_epi64x(loadAs<std::int64_t>(values)), mask);
            first = _mm256_cvtepi32_ps(_mm256_shuffle_epi8(codes, spread));
            second = _mm256_cvtepi32_ps(_mm256_shuffle_epi8(codes, spreadSecond));
        } else {
            first = (*this)(values);
            second = (*this)(values + bytes);
        }
    }

    static constexpr bool needsCorrection =
        Type == WeightType::Fp8 || Type == WeightType::Int4 || Type == WeightType::Int2;
    __m256i spread{};
    __m256i spreadSecond{};
    __m256i mask{};
    __m256 correction{};
};

/// The running sums of `Vectors` × 8 columns, which stay in registers for a whole bag.
template <WeightType Type, int Vectors, bool Weighted>
struct VectorSums {
    static constexpr int header = headerBytes(Type);

    TENSORBENCH_AVX2_INLINE void add(const VectorDecoder<Type>& decode, const std::uint8_t* row,
                                     const std::uint8_t* block, const float* weight)
    {
        __m256 scale = Weighted ? _mm256_broadcast_ss(weight) : _mm256_setzero_ps();
        if constexpr (header > 0) {
            __m256 pairs =
                _mm256_cvtph_ps(_mm_castps_si128(_mm_broadcast_ss(reinterpret_cast<const float*>(row))));
            if constexpr (Weighted)
                pairs = _mm256_mul_ps(pairs, scale);
            headers = _mm256_add_ps(headers, pairs);
            scale = _mm256_moveldup_ps(pairs);
        }
        if constexpr (Vectors == 1) {
            accumulate(0, decode(block + header), scale);
        } else {
#pragma GCC unroll 16
            for (int vector = 0; vector < Vectors; vector += 2) {
                __m256 first;
                __m256 second;
                decode.pair(block + header + vector * decode.bytes, first, second);
                accumulate(vector, first, scale);
                accumulate(vector + 1, second, scale);
            }
        }
    }

    TENSORBENCH_AVX2_INLINE void accumulate(int vector, __m256 values, __m256 scale)
    {
        sums[vector] = header > 0 || Weighted ? _mm256_fmadd_ps(values, scale, sums[vector])
                                              : _mm256_add_ps(values, sums[vector]);
    }

    TENSORBENCH_AVX2_INLINE void merge(const VectorSums& other)
    {
        headers = _mm256_add_ps(headers, other.headers);
#pragma GCC unroll 16
        for (int vector = 0; vector < Vectors; ++vector)
            sums[vector] = _mm256_add_ps(sums[vector], other.sums[vector]);
    }

    TENSORBENCH_AVX2_INLINE __m256 result(const VectorDecoder<Type>& decode, int vector) const
    {
        const __m256 sum =
            decode.needsCorrection ? _mm256_mul_ps(sums[vector], decode.correction) : sums[vector];
        return header > 0 ? _mm256_add_ps(sum, _mm256_movehdup_ps(headers)) : sum;
    }

    __m256 sums[Vectors]{};
    /// Scales in the even lanes and biases in the odd ones: the biases are added once a bag, not once a row.
    __m256 headers{};
};

TENSORBENCH_AVX2_INLINE __m128i narrowToBfloat(__m256 values)
{
    const __m256i bits = _mm256_castps_si256(values);
    const __m256i odd = _mm256_and_si256(_mm256_srli_epi32(bits, 16), _mm256_set1_epi32(1));
    const __m256i high =
        _mm256_srli_epi32(_mm256_add_epi32(_mm256_add_epi32(bits, odd), _mm256_set1_epi32(0x7FFF)), 16);
    return _mm_packus_epi32(_mm256_castsi256_si128(high), _mm256_extracti128_si256(high, 1));
}

template <int Vectors>
TENSORBENCH_AVX2_INLINE void storeVectors(const __m256 (&values)[Vectors], OutputType type, void* output)
{
    if (type == OutputType::Fp16) {
#pragma GCC unroll 16
        for (int vector = 0; vector < Vectors; ++vector)
            _mm_storeu_si128(static_cast<__m128i*>(output) + vector,
                             _mm256_cvtps_ph(values[vector], _MM_FROUND_TO_NEAREST_INT));
    } else if (type == OutputType::Fp32) {
#pragma GCC unroll 16
        for (int vector = 0; vector < Vectors; ++vector)
            _mm256_storeu_ps(static_cast<float*>(output) + vector * lanes, values[vector]);
    } else {
#pragma GCC unroll 16
        for (int vector = 0; vector < Vectors; ++vector)
            _mm_storeu_si128(static_cast<__m128i*>(output) + vector, narrowToBfloat(values[vector]));
    }
}

} // namespace tensorbench::embedding
