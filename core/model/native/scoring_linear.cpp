// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/native/scoring_linear.h"

#include <ATen/ATen.h>
#include <ATen/TensorIterator.h>

#include <immintrin.h>

#include <algorithm>
#include <array>

namespace tensorbench {
namespace {

/// A tile of the output fills 12 of the 16 vector registers.
constexpr std::int64_t tileRows = 6;
constexpr std::int64_t tileColumns = 16;
/// A packed block of the weights fills half of the second-level cache.
constexpr std::int64_t blockColumns = 96;
constexpr std::int64_t blockDepth = 640;
/// With fewer rows, packing the weights costs more than the kernel gains.
constexpr std::int64_t fewestRows = 32;

/// The weights of one input for a tile's columns.
struct alignas(64) PackedLine {
    std::array<float, tileColumns> values;
};

/// output += input · weightᵀ, in strips of one tile's rows by one block's columns.
class Product {
public:
    Product(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& output, bool startsAtZero)
        : m_input(input.const_data_ptr<float>()),
          m_weight(weight.const_data_ptr<float>()),
          m_output(output.data_ptr<float>()),
          m_depth(weight.size(1)),
          m_columns(weight.size(0)),
          m_rows(input.numel() / m_depth),
          m_isTransposed(!weight.is_contiguous()),
          m_startsAtZero(startsAtZero)
    {
    }

    std::int64_t strips() const { return stripsPerBlock() * ((m_columns + blockColumns - 1) / blockColumns); }

    void compute(std::int64_t firstStrip, std::int64_t endStrip) const
    {
        thread_local std::vector<PackedLine> packed(blockDepth * blockColumns / tileColumns);
        while (firstStrip < endStrip) {
            const std::int64_t column = firstStrip / stripsPerBlock() * blockColumns;
            const std::int64_t tiles = std::min(blockColumns, m_columns - column) / tileColumns;
            const std::int64_t first = firstStrip % stripsPerBlock();
            const std::int64_t count = std::min(endStrip - firstStrip, stripsPerBlock() - first);
            for (std::int64_t from = 0; from < m_depth; from += blockDepth) {
                const std::int64_t depth = std::min(blockDepth, m_depth - from);
                for (std::int64_t tile = 0; tile < tiles; ++tile)
                    pack(column + (tile * tileColumns), from, depth, &packed[tile * depth]);
                for (std::int64_t strip = first; strip < first + count; ++strip) {
                    for (std::int64_t tile = 0; tile < tiles; ++tile)
                        addTile(strip * tileRows, column + (tile * tileColumns), from, depth,
                                &packed[tile * depth]);
                }
            }
            firstStrip += count;
        }
    }

private:
    std::int64_t stripsPerBlock() const { return (m_rows + tileRows - 1) / tileRows; }

    void pack(std::int64_t column, std::int64_t from, std::int64_t depth, PackedLine* lines) const
    {
        if (m_isTransposed) {
            for (std::int64_t line = 0; line < depth; ++line)
                std::copy_n(m_weight + ((from + line) * m_columns) + column, tileColumns,
                            lines[line].values.begin());
            return;
        }
        for (std::int64_t group = 0; group < tileColumns; group += 4) {
            for (std::int64_t line = 0; line < depth; line += 4) {
                const float* corner = m_weight + ((column + group) * m_depth) + from + line;
                __m128 first = _mm_loadu_ps(corner), second = _mm_loadu_ps(corner + m_depth),
                       third = _mm_loadu_ps(corner + (2 * m_depth)),
                       fourth = _mm_loadu_ps(corner + (3 * m_depth));
                _MM_TRANSPOSE4_PS(first, second, third, fourth);
                _mm_store_ps(&lines[line].values[group], first);
                _mm_store_ps(&lines[line + 1].values[group], second);
                _mm_store_ps(&lines[line + 2].values[group], third);
                _mm_store_ps(&lines[line + 3].values[group], fourth);
            }
        }
    }

    __attribute__((target("avx2,fma"))) void addTile(std::int64_t firstRow, std::int64_t column,
                                                     std::int64_t from, std::int64_t depth,
                                                     const PackedLine* lines) const
    {
        struct Row {
            const float* input;
            float* output;
            __m256 left, right;
        };
        std::array<Row, tileRows> rows{};
#pragma GCC unroll 6
        for (std::int64_t row = 0; row < tileRows; ++row) {
            // Rows past the end repeat the last one, and are not stored.
            const std::int64_t place = std::min(firstRow + row, m_rows - 1);
            rows[row].input = m_input + (place * m_depth) + from;
            rows[row].output = m_output + (place * m_columns) + column;
            __builtin_prefetch(rows[row].output);
        }
#pragma GCC unroll 4
        for (std::int64_t line = 0; line < depth; ++line) {
            const __m256 left = _mm256_load_ps(lines[line].values.data());
            const __m256 right = _mm256_load_ps(lines[line].values.data() + 8);
#pragma GCC unroll 6
            for (Row& row : rows) {
                const __m256 factor = _mm256_set1_ps(row.input[line]);
                row.left = _mm256_fmadd_ps(factor, left, row.left);
                row.right = _mm256_fmadd_ps(factor, right, row.right);
            }
        }
        const bool overwrites = m_startsAtZero && from == 0;
        const std::int64_t stored = m_rows - firstRow;
#pragma GCC unroll 6
        for (std::int64_t row = 0; row < tileRows; ++row) {
            if (row >= stored)
                break;
            const auto& [input, output, left, right] = rows[row];
            _mm256_storeu_ps(output, overwrites ? left : left + _mm256_loadu_ps(output));
            _mm256_storeu_ps(output + 8, overwrites ? right : right + _mm256_loadu_ps(output + 8));
        }
    }

    const float* m_input;
    const float* m_weight;
    float* m_output;
    std::int64_t m_depth, m_columns, m_rows;
    bool m_isTransposed, m_startsAtZero;
};

bool suitsKernel(const at::Tensor& x, const at::Tensor& weight)
{
    static const bool suitsProcessor = __builtin_cpu_is("amd") && __builtin_cpu_supports("avx2") &&
                                       __builtin_cpu_supports("fma") && !__builtin_cpu_supports("avx512f");
    return suitsProcessor && x.is_cpu() && x.scalar_type() == at::kFloat &&
           weight.scalar_type() == at::kFloat && (weight.is_contiguous() || weight.t().is_contiguous()) &&
           x.size(-1) == weight.size(1) && weight.numel() > 0 && weight.size(0) % tileColumns == 0 &&
           weight.size(1) % 4 == 0 && x.numel() >= fewestRows * weight.size(1);
}

} // namespace

at::Tensor scoringLinear(const at::Tensor& x, const at::Tensor& weight, const at::Tensor& bias)
{
    if (!suitsKernel(x, weight))
        return at::linear(x, weight, bias);
    const at::Tensor input = x.contiguous();
    std::vector<std::int64_t> shape = x.sizes().vec();
    shape.back() = weight.size(0);
    at::Tensor output = at::empty(shape, x.options());
    if (bias.defined())
        output.copy_(bias);
    const Product product(input, weight, output, !bias.defined());

    // An iterator runs on LibTorch's threads. at::parallel_for would need this file built with OpenMP.
    const at::Tensor strips = at::arange(product.strips(), at::kLong);
    at::TensorIteratorConfig().add_const_input(strips).build().for_each(
        [&](char** data, const std::int64_t*, std::int64_t count, std::int64_t) {
            const std::int64_t first = *reinterpret_cast<const std::int64_t*>(data[0]);
            product.compute(first, first + count);
        },
        1);
    return output;
}

} // namespace tensorbench
