// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/tables/quantisation.h"

#include <boost/random/normal_distribution.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

namespace tensorbench::embedding {
namespace {

std::uint8_t nearestFp8(float value, Fp8Format format)
{
    // Codes below 128 rise with their values.
    const float magnitude = std::abs(value);
    std::uint32_t code = 0;
    for (std::uint32_t step = 64; step > 0; step /= 2) {
        if (fp8ToFloat(code + step, format) <= magnitude)
            code += step;
    }
    if (code < 127 && fp8ToFloat(code + 1, format) - magnitude < magnitude - fp8ToFloat(code, format))
        ++code;
    return static_cast<std::uint8_t>(value < 0 ? code | 0x80U : code);
}

void encodeIntegerRow(std::span<const float> values, WeightType type, std::uint8_t* row)
{
    const int bits = bitsOf(type);
    const auto largestCode = static_cast<float>((1 << bits) - 1);
    const auto [lowest, highest] = std::ranges::minmax(values);
    const float bias = halfToFloat(floatToHalf(lowest));
    const float step = halfToFloat(floatToHalf((highest - bias) / largestCode));
    const float scale = step > 0 ? step : 1;
    const std::array header{floatToHalf(scale), floatToHalf(bias)};

    std::fill_n(row, rowBytes(type, static_cast<int>(values.size())), 0);
    memcpy(row, header.data(), sizeof header);
    for (std::size_t column = 0; column < values.size(); ++column) {
        const auto code =
            static_cast<int>(std::clamp(std::rint((values[column] - bias) / scale), 0.0F, largestCode));
        row[sizeof header + column * bits / 8] |= static_cast<std::uint8_t>(code << (column * bits % 8));
    }
}

double squaredErrorAtWidth(int dim, RowFormat format, int sampleValues)
{
    Random random(0);
    std::vector<float> values(dim);
    std::vector<float> restored(dim);
    std::vector<std::uint8_t> row(rowBytes(format.type, dim));
    double error = 0;
    double signal = 0;
    for (int sampled = 0; sampled < sampleValues; sampled += dim) {
        drawNormalValues(random, values);
        encodeRow(values, format, row.data());
        decodeRow(row.data(), format, restored);
        for (int column = 0; column < dim; ++column) {
            const double difference = restored[column] - values[column];
            error += difference * difference;
            signal += values[column] * values[column];
        }
    }
    return error / signal;
}

} // namespace

void encodeRow(std::span<const float> values, RowFormat format, std::uint8_t* row)
{
    if (format.type == WeightType::Fp32) {
        memcpy(row, values.data(), values.size_bytes());
    } else if (bitsOf(format.type) == 16) {
        const auto narrow = format.type == WeightType::Fp16 ? floatToHalf : floatToBfloat;
        for (std::size_t column = 0; column < values.size(); ++column) {
            const std::uint16_t half = narrow(values[column]);
            memcpy(row + 2 * column, &half, sizeof half);
        }
    } else if (format.type == WeightType::Fp8) {
        std::ranges::transform(values, row, [&](float value) { return nearestFp8(value, format.fp8); });
    } else {
        encodeIntegerRow(values, format.type, row);
    }
}

void decodeRow(const std::uint8_t* row, RowFormat format, std::span<float> values)
{
    // The kernels' shortcut would turn infinity and NaN into finite values.
    if (format.type == WeightType::Fp16) {
        for (std::size_t column = 0; column < values.size(); ++column)
            values[column] = halfToFloat(loadAs<std::uint16_t>(row + 2 * column));
        return;
    }
    const int header = headerBytes(format.type);
    const double scale = header > 0 ? halfToFloat(loadAs<std::uint16_t>(row)) : 1;
    const double bias = header > 0 ? halfToFloat(loadAs<std::uint16_t>(row + 2)) : 0;
    withWeightType(format.type, [&]<WeightType Type>(WeightTag<Type>) {
        for (int column = 0; column < std::ssize(values); ++column)
            values[column] =
                static_cast<float>(scale * storedValue<Type>(row + header, column, format.fp8) + bias);
    });
}

void drawNormalValues(Random& random, std::span<float> values)
{
    boost::random::normal_distribution<float> normal;
    std::ranges::generate(values, [&] { return normal(random); });
}

double quantisationError(const Shapes& shapes, RowFormat format)
{
    std::map<int, double> valuesByWidth;
    for (const Shape& shape : shapes)
        valuesByWidth[shape.dim] += static_cast<double>(shape.rows) * shape.dim;
    const int sampleValues = std::max(1, 65'536 / static_cast<int>(valuesByWidth.size()));
    double error = 0;
    double total = 0;
    for (const auto& [dim, count] : valuesByWidth) {
        error += count * squaredErrorAtWidth(dim, format, sampleValues);
        total += count;
    }
    return std::sqrt(error / total);
}

} // namespace tensorbench::embedding
