// SPDX-License-Identifier: GPL-3.0-or-later

// Decoding, summing and storing rows with Highway. This file has no include guard, because
// kernel_vector.cpp includes it once for each instruction set.

HWY_BEFORE_NAMESPACE();
namespace tensorbench::embedding::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::ScalableTag<float>;
using Floats = hn::Vec<FloatTag>;
constexpr FloatTag floats;
constexpr hn::RebindToSigned<FloatTag> integers;
constexpr hn::RebindToUnsigned<FloatTag> words;
constexpr hn::Rebind<std::uint16_t, FloatTag> shorts;
constexpr hn::Rebind<hwy::float16_t, FloatTag> halves;
constexpr int lanes = hn::MaxLanes(floats);

template <typename Tag>
HWY_INLINE hn::Vec<Tag> loadLanes(Tag tag, const std::uint8_t* bytes)
{
    return hn::LoadU(tag, reinterpret_cast<const hn::TFromD<Tag>*>(bytes));
}

template <typename Vector>
HWY_INLINE Floats widenHalves(Vector bits)
{
    return hn::PromoteTo(floats, hn::BitCast(halves, bits));
}

/// Each lane gets one byte.
HWY_INLINE auto loadBytes(const std::uint8_t* bytes)
{
    return hn::PromoteTo(integers, loadLanes(hn::Rebind<std::uint8_t, FloatTag>(), bytes));
}

// A decoder turns vector number `vector` of a block into floats. To save instructions, the lanes may be
// scaled, mixed or in another order. correct() undoes that in the sums, once for a bag.

template <WeightType Type>
struct FloatDecoder {
    static constexpr WeightType type = Type;

    HWY_INLINE Floats operator()(const std::uint8_t* block, int vector) const
    {
        const std::uint8_t* const values = block + vector * rowBytes(Type, lanes);
        if constexpr (Type == WeightType::Fp32)
            return loadLanes(floats, values);
        else if constexpr (Type == WeightType::Fp16)
            return widenHalves(loadLanes(shorts, values));
        else
            return hn::BitCast(floats, hn::ShiftLeft<16>(hn::PromoteTo(words, loadLanes(shorts, values))));
    }

    HWY_INLINE Floats correct(const Floats* sums, int vector) const { return sums[vector]; }
};

/// Shifts a code into the place of an fp16, whose conversion deals with subnormals at full speed.
class Fp8Decoder {
public:
    static constexpr WeightType type = WeightType::Fp8;

    HWY_INLINE explicit Fp8Decoder(Fp8Format fp8)
        : m_shift(hn::Set(shorts, 8 << fp8.exponentBits)),
          m_mask(hn::Set(shorts, 0x8000 | 0x3F8 << fp8.exponentBits)),
          m_factor(hn::Set(floats, floatFromBits(static_cast<std::uint32_t>(142 - fp8.exponentBias) << 23)))
    {
    }

    HWY_INLINE Floats operator()(const std::uint8_t* block, int vector) const
    {
        const auto codes =
            hn::PromoteTo(hn::Rebind<std::int16_t, FloatTag>(),
                          loadLanes(hn::Rebind<std::int8_t, FloatTag>(), block + vector * lanes));
        return widenHalves(hn::And(hn::Mul(hn::BitCast(shorts, codes), m_shift), m_mask));
    }

    HWY_INLINE Floats correct(const Floats* sums, int vector) const
    {
        return hn::Mul(sums[vector], m_factor);
    }

private:
    hn::Vec<decltype(shorts)> m_shift;
    hn::Vec<decltype(shorts)> m_mask;
    Floats m_factor;
};

constexpr auto bytesToInterleave = [] {
    std::array<std::int32_t, lanes> bytes{};
    for (int lane = 0; lane < lanes; ++lane)
        bytes[lane] = lane / 4 * 2 + lane % 2 + lane / 2 % 2 * lanes / 2;
    return bytes;
}();

/// For int8 and int4. Two vectors of int4 share one load: the even one sums the low halves of the bytes, and
/// the odd one the whole bytes.
template <WeightType Type, CodeDecoding Decoding>
struct ByteDecoder {
    static constexpr WeightType type = Type;
    /// Read as a float, a code is 2^-149 times its value. Raising an fp16 scale by 2^80 makes every product a
    /// normal number, so nothing more is rounded. A weight could undo that.
    static constexpr float scaleFactor = Decoding == CodeDecoding::Subnormal ? 0x1p80F : 1;

    HWY_INLINE Floats operator()(const std::uint8_t* block, int vector) const
    {
        auto codes = loadBytes(block + (Type == WeightType::Int8 ? vector : vector / 2) * lanes);
        if (Type == WeightType::Int4 && vector % 2 == 0)
            codes = hn::And(codes, hn::Set(integers, 0xF));
        return Decoding == CodeDecoding::Subnormal ? hn::BitCast(floats, codes)
                                                   : hn::ConvertTo(floats, codes);
    }

    HWY_INLINE Floats correct(const Floats* sums, int vector) const
    {
        Floats sum = sums[vector];
        if constexpr (Type == WeightType::Int4) {
            const Floats low = sums[vector & ~1];
            const Floats high = hn::Mul(hn::Sub(sums[vector | 1], low), hn::Set(floats, 0x1p-4F));
            // Interleaving works within groups of four lanes, so each group first gets its bytes of both
            // vectors.
            const auto bytes = hn::IndicesFromVec(floats, hn::LoadU(integers, bytesToInterleave.data()));
            const Floats evens = lanes == 4 ? low : hn::TableLookupLanes(low, bytes);
            const Floats odds = lanes == 4 ? high : hn::TableLookupLanes(high, bytes);
            sum = vector % 2 == 0 ? hn::InterleaveLower(floats, evens, odds)
                                  : hn::InterleaveUpper(floats, evens, odds);
        }
        return Decoding == CodeDecoding::Subnormal ? hn::Mul(sum, hn::Set(floats, 0x1p69F)) : sum;
    }
};

/// Copies the codes to all lanes, and masks one in each lane without shifting it down.
class Int2Decoder {
public:
    static constexpr WeightType type = WeightType::Int2;

    HWY_INLINE Int2Decoder()
    {
        const auto places = hn::Shl(hn::Set(words, 1), hn::ShiftLeft<1>(hn::Iota(words, 0)));
        m_masks = hn::Mul(places, hn::Set(words, 3));
        m_factors = hn::Div(hn::Set(floats, 1), toFloats(places));
    }

    HWY_INLINE Floats operator()(const std::uint8_t* block, int vector) const
    {
        return toFloats(hn::And(hn::Set(words, loadAs<std::uint32_t>(block + vector * lanes / 4)), m_masks));
    }

    HWY_INLINE Floats correct(const Floats* sums, int vector) const
    {
        return hn::Mul(sums[vector], m_factors);
    }

private:
    /// The sixteenth code reaches the sign bit. AVX2, with eight, can only convert signed integers.
    HWY_INLINE static Floats toFloats(hn::Vec<decltype(words)> codes)
    {
        return lanes < 16 ? hn::ConvertTo(floats, hn::BitCast(integers, codes))
                          : hn::ConvertTo(floats, codes);
    }

    hn::Vec<decltype(words)> m_masks;
    Floats m_factors;
};

template <typename Decoder>
HWY_INLINE Decoder makeDecoder(Fp8Format fp8)
{
    if constexpr (Decoder::type == WeightType::Fp8)
        return Decoder(fp8);
    else
        return Decoder();
}

/// Code is compiled for blocks of 1, 2, 3, 4, 6, 8, 12 and 16 vectors. Each also serves the sizes down to
/// this one, by skipping its last vectors.
constexpr int fewestVectors(int vectors)
{
    return vectors <= 4 ? vectors : vectors + 1 - static_cast<int>(std::bit_floor(vectors - 1U) / 2);
}

/// The running sums of `Vectors` vectors of columns, which stay in registers for a whole bag.
template <typename Decoder, int Vectors, bool Weighted>
class VectorSums {
public:
    HWY_INLINE VectorSums() : m_headers(hn::Zero(floats))
    {
#pragma GCC unroll 16
        for (Floats& sum : m_sums)
            sum = hn::Zero(floats);
    }

    /// `block` is the row, moved on by the bytes of the columns that come before these.
    HWY_INLINE void add(const Decoder& decode, const std::uint8_t* row, const std::uint8_t* block,
                        float weight, int usedVectors)
    {
        Floats scale = hn::Set(floats, weight);
        if constexpr (header > 0) {
            // As floats, because GCC would spend a shuffle on broadcasting an integer.
            Floats pairs = widenHalves(hn::Set(hn::Half<FloatTag>(), loadAs<float>(row)));
            if constexpr (Weighted)
                pairs = hn::Mul(pairs, scale);
            m_headers = hn::Add(m_headers, pairs);
            scale = hn::DupEven(pairs);
            if constexpr (requires { requires Decoder::scaleFactor != 1; })
                scale = hn::Mul(scale, hn::Set(floats, Decoder::scaleFactor));
        }
#pragma GCC unroll 16
        for (int vector = 0; vector < Vectors; ++vector) {
            // Both vectors of an int4 pair are needed for either.
            if (vector >= fewestVectors(Vectors) && (Decoder::type != WeightType::Int4 || vector % 2 == 0) &&
                vector >= usedVectors)
                break;
            const Floats values = decode(block + header, vector);
            if constexpr (header > 0 || Weighted || addsByMultiplying)
                m_sums[vector] = hn::MulAdd(values, scale, m_sums[vector]);
            else
                m_sums[vector] = hn::Add(values, m_sums[vector]);
        }
    }

    HWY_INLINE void merge(const VectorSums& other)
    {
        m_headers = hn::Add(m_headers, other.m_headers);
#pragma GCC unroll 16
        for (int vector = 0; vector < Vectors; ++vector)
            m_sums[vector] = hn::Add(m_sums[vector], other.m_sums[vector]);
    }

    HWY_INLINE Floats result(const Decoder& decode, int vector) const
    {
        const Floats sum = decode.correct(m_sums, vector);
        return header > 0 ? hn::Add(sum, hn::DupOdd(m_headers)) : sum;
    }

private:
    static constexpr int header = headerBytes(Decoder::type);
    /// On AMD's processors, additions wait for the units that convert fp16, and multiply-adds do not.
    static constexpr bool addsByMultiplying =
        Vectors >= 4 && (Decoder::type == WeightType::Fp16 || Decoder::type == WeightType::Fp8);

    Floats m_sums[Vectors];
    /// Scales in the even lanes and biases in the odd ones: the biases are added once a bag, not once a row.
    Floats m_headers;
};

/// Highway's own conversion to bf16 truncates.
HWY_INLINE auto roundToBfloat(Floats values)
{
    const auto bits = hn::BitCast(words, values);
    const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(words, 1));
    const auto rounded = hn::ShiftRight<16>(hn::Add(hn::Add(bits, odd), hn::Set(words, 0x7FFF)));
    return hn::DemoteTo(shorts, hn::BitCast(integers, rounded));
}

HWY_INLINE void storeHalves(Floats values, std::uint8_t* output)
{
    hn::StoreU(hn::BitCast(shorts, hn::DemoteTo(halves, values)), shorts,
               reinterpret_cast<std::uint16_t*>(output));
}

/// Converts the values in place and copies `count` of them. One copy of this serves all kernels.
HWY_NOINLINE void storeFromMemory(std::uint8_t* values, int count, OutputType type, std::uint8_t* output)
{
    for (int column = 0; column < count && type != OutputType::Fp32; column += lanes) {
        const Floats wide = loadLanes(floats, values + 4 * column);
        if (type == OutputType::Fp16)
            storeHalves(wide, values + 2 * column);
        else
            hn::StoreU(roundToBfloat(wide), shorts, reinterpret_cast<std::uint16_t*>(values) + column);
    }
    memcpy(output, values, static_cast<std::size_t>(count) * bytesOf(type));
}

/// Stores the first `count` values.
template <int Vectors>
HWY_INLINE void storeVectors(const Floats (&values)[Vectors], int count, OutputType type,
                             std::uint8_t* output)
{
    const bool whole = count % lanes == 0 && count >= fewestVectors(Vectors) * lanes;
    const auto isUsed = [count](int vector) {
        return vector < fewestVectors(Vectors) || vector * lanes < count;
    };
    if (whole && type == OutputType::Fp16) {
#pragma GCC unroll 16
        for (int vector = 0; vector < Vectors; ++vector) {
            if (isUsed(vector))
                storeHalves(values[vector], output + 2 * vector * lanes);
        }
        return;
    }
    HWY_ALIGN std::uint8_t buffer[sizeof values];
    const bool direct = whole && type == OutputType::Fp32;
#pragma GCC unroll 16
    for (int vector = 0; vector < Vectors; ++vector) {
        if (isUsed(vector))
            hn::StoreU(values[vector], floats,
                       reinterpret_cast<float*>(direct ? output : buffer) + vector * lanes);
    }
    if (!direct)
        storeFromMemory(buffer, count, type, output);
}

} // namespace
} // namespace tensorbench::embedding::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
