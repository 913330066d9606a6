// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/growth/tensor_recipe.h"

#include "core/base/split_mix.h"

#include <boost/math/special_functions/erf.hpp>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <numbers>
#include <numeric>

namespace tensorbench::growth {
namespace {

constexpr std::size_t quantileCount = 1 << 16;

/// Evenly spaced quantiles of N(0, 0.02²). Sampling from this table is fast enough to keep up with the disk.
const std::vector<float>& noiseQuantiles()
{
    static const std::vector<float> quantiles = [] {
        constexpr double deviation = 0.02;
        std::vector<float> values(quantileCount);
        for (std::size_t index = 0; index < quantileCount; ++index) {
            const double centre = (static_cast<double>((2 * index) + 1) / quantileCount) - 1;
            values[index] =
                static_cast<float>(deviation * std::numbers::sqrt2 * boost::math::erf_inv(centre));
        }
        return values;
    }();
    return quantiles;
}

/// Seeds a generator from the tensor's name, so that its noise does not depend on other tensors.
SplitMix noiseStream(std::uint64_t seed, const std::string& name)
{
    SplitMix random(seed);
    for (const char letter : name)
        random = SplitMix(random() ^ static_cast<unsigned char>(letter));
    return random;
}

template <std::size_t ElementSize>
void drawFromTable(const std::byte* table, SplitMix& random, std::span<std::byte> out)
{
    SplitMix local = random; // A local copy stays in a register: byte writes could alias `random`.
    constexpr std::size_t drawsPerWord = 4;
    std::size_t offset = 0;
    const auto put = [&](std::uint64_t bits) {
        std::memcpy(out.data() + offset, table + ((bits % quantileCount) * ElementSize), ElementSize);
        offset += ElementSize;
    };
    while (offset + (drawsPerWord * ElementSize) <= out.size()) {
        const std::uint64_t bits = local();
        put(bits);
        put(bits >> 16);
        put(bits >> 32);
        put(bits >> 48);
    }
    while (offset < out.size())
        put(local());
    random = local;
}

class RowMaker {
public:
    RowMaker(const TensorRecipe& recipe, std::uint64_t seed)
        : m_recipe(recipe), m_elementSize(dtypeSize(recipe.dtype)), m_random(noiseStream(seed, recipe.name))
    {
    }

    void makeNew(std::span<std::byte> row) { fill(m_recipe.newRows, row); }

    void makeFrom(const TensorView& source, std::int64_t sourceRow, std::span<std::byte> row)
    {
        const std::int64_t first = sourceRow * source.shape.back();
        const bool isVerbatim = m_recipe.scale == 1 && source.dtype == m_recipe.dtype;
        if (!isVerbatim || m_recipe.newColumns == Fill::RowMean || m_recipe.newColumns == Fill::RowRms) {
            m_oldRow.resize(static_cast<std::size_t>(source.shape.back()));
            source.readFloats(first, m_oldRow);
            for (float& value : m_oldRow)
                value = static_cast<float>(((value + m_recipe.offset) * m_recipe.scale) - m_recipe.offset);
        }
        for (const Run& run : m_recipe.columns) {
            const auto length = static_cast<std::size_t>(run.length);
            const std::span<std::byte> part = row.first(length * m_elementSize);
            row = row.subspan(part.size());
            if (!run.source)
                fill(m_recipe.newColumns, part);
            else if (isVerbatim)
                source.readBytes(first + *run.source, part);
            else
                fromFloat(m_recipe.dtype,
                          std::span(m_oldRow).subspan(static_cast<std::size_t>(*run.source), length),
                          part.data());
        }
    }

private:
    void fill(Fill kind, std::span<std::byte> out)
    {
        if (kind == Fill::Zero && m_recipe.offset == 0) {
            std::memset(out.data(), 0, out.size());
        } else if (kind == Fill::Random) {
            fillRandom(out);
        } else {
            m_repeated.assign(out.size() / m_elementSize,
                              static_cast<float>(constant(kind) - m_recipe.offset));
            fromFloat(m_recipe.dtype, m_repeated, out.data());
        }
    }

    void fillRandom(std::span<std::byte> out)
    {
        if (m_noise.empty()) {
            m_noise.resize(quantileCount * m_elementSize);
            fromFloat(m_recipe.dtype, noiseQuantiles(), m_noise.data());
        }
        if (m_elementSize == 2)
            drawFromTable<2>(m_noise.data(), m_random, out);
        else if (m_elementSize == 4)
            drawFromTable<4>(m_noise.data(), m_random, out);
        else
            drawFromTable<8>(m_noise.data(), m_random, out);
    }

    double constant(Fill kind) const
    {
        if (kind == Fill::Zero || kind == Fill::One)
            return kind == Fill::One ? 1 : 0;
        double sum = 0;
        for (const float stored : m_oldRow) {
            const double value = stored + m_recipe.offset;
            sum += kind == Fill::RowRms ? value * value : value;
        }
        const double mean = sum / static_cast<double>(m_oldRow.size());
        return kind == Fill::RowRms ? std::sqrt(mean) : mean;
    }

    const TensorRecipe& m_recipe;
    std::size_t m_elementSize;
    SplitMix m_random;
    std::vector<float> m_oldRow, m_repeated;
    std::vector<std::byte> m_noise;
};

void produce(const TensorRecipe& recipe, std::uint64_t seed, const ByteSink& sink)
{
    constexpr std::size_t pieceBytes = 1 << 20;
    const std::size_t rowBytes = static_cast<std::size_t>(recipe.shape.back()) * dtypeSize(recipe.dtype);
    const auto rowCount = static_cast<std::size_t>(rowsOf(recipe.shape));
    std::vector<std::byte> piece(std::clamp<std::size_t>(pieceBytes / rowBytes, 1, rowCount) * rowBytes);
    std::size_t used = 0;
    RowMaker maker(recipe, seed);
    for (const Run& run : recipe.rows) {
        for (std::int64_t index = 0; index < run.length; ++index) {
            if (used == piece.size()) {
                sink(piece);
                used = 0;
            }
            const std::span<std::byte> row = std::span(piece).subspan(used, rowBytes);
            used += rowBytes;
            if (recipe.source && run.source)
                maker.makeFrom(*recipe.source, *run.source + index, row);
            else
                maker.makeNew(row);
        }
    }
    sink(std::span(piece).first(used));
}

bool keepsEveryPosition(const Layout& layout)
{
    return layout.size() == 1 && layout.front().source == 0;
}

} // namespace

std::int64_t rowsOf(const std::vector<std::int64_t>& shape)
{
    return std::reduce(shape.begin(), shape.end() - 1, std::int64_t{1}, std::multiplies());
}

Layout appended(std::int64_t oldSize, std::int64_t newSize)
{
    Layout layout;
    if (oldSize > 0)
        layout.push_back({0, oldSize});
    if (newSize > oldSize)
        layout.push_back({std::nullopt, newSize - oldSize});
    return layout;
}

TensorToWrite tensorFrom(TensorRecipe recipe, std::uint64_t seed)
{
    if (recipe.source && recipe.scale == 1 && recipe.source->dtype == recipe.dtype &&
        keepsEveryPosition(recipe.rows) && keepsEveryPosition(recipe.columns))
        return copyOf(*recipe.source, recipe.name);
    TensorToWrite tensor{.name = recipe.name, .dtype = recipe.dtype, .shape = recipe.shape};
    tensor.produce = [recipe = std::move(recipe), seed](const ByteSink& sink) {
        produce(recipe, seed, sink);
    };
    return tensor;
}

} // namespace tensorbench::growth
