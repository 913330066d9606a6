// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/contraction/files/numpy_array.h"

#include "core/base/errors.h"
#include "core/base/machine.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/formats/pickle/pickle_numpy.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace tensorbench::contraction {
namespace {

/// NumPy's own limit.
constexpr std::size_t mostNumpyAxes = 64;

struct ArrayParts {
    pickle::Value dtype;
    pickle::Value data;
    std::vector<std::int64_t> shape{};
    std::vector<std::int64_t> axisOrder{};
};

std::vector<std::int64_t> integersOf(pickle::Value tuple)
{
    std::vector<std::int64_t> integers;
    for (const pickle::Value item : tuple.items().first(std::min(tuple.items().size(), mostNumpyAxes + 1)))
        integers.push_back(item.integer().value_or(0));
    return integers;
}

std::vector<std::int64_t> reversedAxes(std::size_t count)
{
    std::vector<std::int64_t> axes(count);
    std::iota(axes.rbegin(), axes.rend(), 0);
    return axes;
}

/// As numpy.transpose, without moving the data. Returns nothing unless `order` is a permutation.
std::optional<ArrayParts> transposed(ArrayParts parts, const std::vector<std::int64_t>& order)
{
    const std::vector<std::int64_t> stored = parts.shape;
    parts.axisOrder = reversedAxes(stored.size());
    if (!std::ranges::is_permutation(order, parts.axisOrder))
        return std::nullopt;
    for (std::int64_t axis = 0; axis < std::ssize(order); ++axis) {
        parts.shape[axis] = stored[order[axis]];
        parts.axisOrder[order[axis]] = axis;
    }
    return parts;
}

/// Protocol 5 pickles an array as one call, and the earlier ones as an empty array with a state.
std::optional<ArrayParts> partsOf(pickle::Value value)
{
    const auto state = value.state().items();
    const auto call = value.arguments();
    if (pickle::isNumpyCore(value.name(), "multiarray.scalar") && call.size() == 2)
        return ArrayParts{call[0], call[1]};
    const bool isCall = pickle::isNumpyCore(value.name(), "numeric._frombuffer") && call.size() >= 4;
    if (!isCall && (!pickle::isNumpyCore(value.name(), "multiarray._reconstruct") || state.size() != 5))
        return std::nullopt;
    ArrayParts parts = isCall ? ArrayParts{call[1], call[0], integersOf(call[2])}
                              : ArrayParts{state[2], state[4], integersOf(state[1])};
    if (parts.shape.size() > mostNumpyAxes)
        return std::nullopt;
    if (isCall && call[3].text() == "K" && call.size() > 4)
        return transposed(std::move(parts), integersOf(call[4]));
    if (isCall ? call[3].text() == "F" : state[3].integer() == 1)
        parts.axisOrder = reversedAxes(parts.shape.size());
    return parts;
}

std::optional<std::array<double, 2>> complexOf(pickle::Value value)
{
    const auto call = value.arguments();
    if (value.name().ends_with(".complex") && call.size() == 2)
        return std::array{call[0].number().value_or(0), call[1].number().value_or(0)};
    return std::nullopt;
}

NumpyArray arrayOf(const ArrayParts& parts)
{
    const auto code = parts.dtype.arguments();
    const auto state = parts.dtype.state().items();
    return {fmt::format("{}{:.20}", state.size() > 1 && state[1].text() == ">" ? '>' : '<',
                        code.empty() ? "" : code[0].text()),
            parts.shape, parts.axisOrder, std::string(parts.data.text())};
}

NumpyArray numberAsArray(pickle::Value value)
{
    const auto pair = complexOf(value);
    const double real = value.number().value_or(static_cast<double>(value.integer().value_or(0)));
    const std::array number = pair.value_or(std::array{real, 0.0});
    return {pair ? "<c16" : "<f8", {}, {}, {reinterpret_cast<const char*>(number.data()), pair ? 16U : 8U}};
}

/// The text of a .npy header between `opening`, which follows the key, and `closing`.
std::string_view headerField(std::string_view header, std::string_view key, char opening, char closing)
{
    const std::size_t at = header.find(key);
    const std::size_t start = at == std::string_view::npos ? at : header.find(opening, at + key.size());
    if (start == std::string_view::npos)
        return {};
    return header.substr(start + 1, header.find(closing, start + 1) - start - 1);
}

} // namespace

std::optional<std::vector<std::int64_t>> pickledShape(pickle::Value value)
{
    if (value.number() || value.integer() || complexOf(value))
        return std::vector<std::int64_t>();
    const auto parts = partsOf(value);
    return parts ? std::optional(parts->shape) : std::nullopt;
}

std::vector<NumpyArray> pickledArrays(std::span<const pickle::Value> values, const std::string& origin)
{
    // A pickle can refer to one array many times.
    double bytes = 0;
    for (const pickle::Value value : values)
        bytes += static_cast<double>(partsOf(value).value_or(ArrayParts()).data.text().size());
    if (2 * bytes > static_cast<double>(allocatableBytes()))
        badInput("{}: its arrays take {}, and loading them needs twice that. Free some memory.", origin,
                 formatBytes(bytes));
    std::vector<NumpyArray> arrays;
    for (const pickle::Value value : values) {
        const auto parts = partsOf(value);
        arrays.push_back(parts ? arrayOf(*parts) : numberAsArray(value));
    }
    return arrays;
}

NumpyArray readNpy(std::string_view content, const std::string& origin)
{
    constexpr std::size_t lengthAt = 8;
    const std::size_t lengthBytes = content.size() > lengthAt && content[6] == 1 ? 2 : 4;
    const std::size_t start = lengthAt + lengthBytes;
    std::uint32_t length = 0;
    if (content.size() >= start)
        content.copy(reinterpret_cast<char*>(&length), lengthBytes, lengthAt);
    if (!content.starts_with("\x93NUMPY") || content.size() < start + length)
        badInput("{} is not a whole NumPy array. Save the tensors again with numpy.savez.", origin);
    const std::string_view header = content.substr(start, length);
    NumpyArray array{std::string(headerField(header, "'descr'", '\'', '\'')),
                     {},
                     {},
                     std::string(content.substr(start + length))};
    for (const std::string& size : split(headerField(header, "'shape'", '(', ')').substr(0, 2000), ",")) {
        if (!trimmed(size).empty())
            array.shape.push_back(parseInteger(trimmed(size)).value_or(0));
    }
    if (trimmed(headerField(header, "'fortran_order'", ':', ',')) == "True")
        array.axisOrder = reversedAxes(array.shape.size());
    return array;
}

} // namespace tensorbench::contraction
