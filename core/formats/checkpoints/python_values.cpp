// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/formats/checkpoints/python_values.h"

#include "core/base/json_text.h"
#include "core/formats/bytes.h"
#include "core/formats/pickle/pickle_numpy.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace tensorbench {

namespace {

Json integerToJson(pickle::Value value)
{
    constexpr std::size_t longestSpelled = 64;
    if (const auto small = value.integer())
        return *small;
    const std::string bytes = value.integerBytes();
    if (bytes.size() == sizeof(std::uint64_t) + 1 && bytes.back() == '\0')
        return loadUnaligned<std::uint64_t>(bytes.data());
    return bytes.size() <= longestSpelled ? value.integerText()
                                          : fmt::format("<integer of {} bytes>", bytes.size());
}

std::string scalarText(pickle::Value value)
{
    const Json scalar = scalarToJson(value);
    if (scalar.is_null())
        return "None";
    if (scalar.is_boolean())
        return scalar.get<bool>() ? "True" : "False";
    return bareText(scalar);
}

struct NumpyArray {
    std::optional<pickle::NumpyType> type;
    std::vector<std::int64_t> shape;
    bool columnMajor = false;
    std::string_view data;

    std::vector<std::int64_t> elementStrides() const
    {
        if (!columnMajor)
            return rowMajorStrides(shape);
        std::vector<std::int64_t> reversed = rowMajorStrides({shape.rbegin(), shape.rend()});
        std::ranges::reverse(reversed);
        return reversed;
    }

    Json toJson(const std::vector<std::int64_t>& strides, std::size_t axis, std::int64_t position) const
    {
        if (axis == shape.size())
            return std::visit([](const auto& element) { return Json(element); },
                              type->read(data.substr(position * type->size)));
        Json list = Json::array();
        for (std::int64_t i = 0; i < shape[axis]; ++i)
            list.push_back(toJson(strides, axis + 1, position + i * strides[axis]));
        return list;
    }
};

std::optional<NumpyArray> readNumpyArray(pickle::Value value)
{
    constexpr std::size_t mostAxes = 8;
    NumpyArray array;
    std::span<const pickle::Value> shape;
    if (const auto state = value.state().items(); state.size() == 5) {
        array = {pickle::NumpyType::of(state[2]), {}, state[3].integer() == 1, state[4].text()};
        shape = state[1].items();
    } else if (const auto call = value.arguments(); call.size() == 4) {
        array = {pickle::NumpyType::of(call[1]), {}, call[3].text() == "F", call[0].text()};
        shape = call[2].items();
    } else {
        return std::nullopt;
    }
    if (shape.size() > mostAxes)
        return std::nullopt;
    for (const pickle::Value size : shape)
        array.shape.push_back(std::max<std::int64_t>(size.integer().value_or(0), 0));
    return array;
}

} // namespace

Json scalarToJson(pickle::Value value)
{
    switch (value.kind()) {
    case pickle::Kind::None:
        return nullptr;
    case pickle::Kind::Bool:
        return value.integer() == 1;
    case pickle::Kind::Integer:
        return integerToJson(value);
    case pickle::Kind::Float:
        return *value.number();
    case pickle::Kind::String:
        return value.text();
    case pickle::Kind::Bytes:
        return fmt::format("<{} bytes>", value.text().size());
    case pickle::Kind::Global:
        return value.name();
    default:
        return fmt::format("<{}>", value.name().empty() ? "object" : value.name());
    }
}

std::string keyText(pickle::Value key)
{
    constexpr std::size_t mostItems = 16;
    constexpr std::size_t longestItem = 200;
    if (!key.is(pickle::Kind::Tuple))
        return scalarText(key);
    std::vector<std::string> items;
    for (const pickle::Value item : key.items().first(std::min(key.items().size(), mostItems))) {
        items.push_back(item.is(pickle::Kind::String)
                            ? fmt::format("'{}'", item.text().substr(0, longestItem))
                            : scalarText(item));
    }
    return fmt::format("({}{})", fmt::join(items, ", "), items.size() == 1 ? "," : "");
}

bool isNumpyArray(pickle::Value value)
{
    return pickle::isNumpyCore(value.name(), "multiarray._reconstruct") ||
           pickle::isNumpyCore(value.name(), "numeric._frombuffer");
}

Json numpyArrayToJson(pickle::Value value)
{
    const auto array = readNumpyArray(value);
    if (!array)
        return "<numpy array>";
    double count = 1;
    double listed = 1; // An empty array can still have many empty rows.
    for (const std::int64_t size : array->shape) {
        count *= static_cast<double>(size);
        listed *= std::max(static_cast<double>(size), 1.0);
    }
    if (!array->type || listed > mostNumpyValuesShown ||
        array->data.size() > mostNumpyValuesShown * sizeof(double) ||
        count * static_cast<double>(array->type->size) != static_cast<double>(array->data.size()))
        return fmt::format("<numpy array {}>", formatShape(array->shape));

    return array->toJson(array->elementStrides(), 0, 0);
}

std::optional<DType> numpyElementType(pickle::Value value)
{
    const auto array = isNumpyArray(value) ? readNumpyArray(value) : std::nullopt;
    if (!array || !array->type || array->type->kind == 'U')
        return std::nullopt;
    const char kind = array->type->kind;
    if (kind == 'b')
        return array->type->size == 1 ? std::optional(DType::Bool) : std::nullopt;
    const char* name = kind == 'f' ? "float" : kind == 'i' ? "int" : "uint";
    return dtypeFromName(fmt::format("{}{}", name, 8 * array->type->size));
}

std::optional<TensorView> NumpyTensors::read(pickle::Value value, const std::string& path,
                                             const std::string& origin)
{
    const auto dtype = numpyElementType(value);
    const auto array = dtype ? readNumpyArray(value) : std::nullopt;
    if (!dtype || !array || !array->type)
        return std::nullopt;
    TensorView view{.path = path, .dtype = *dtype, .shape = array->shape};
    checkShape(view, origin);
    view.strides = array->elementStrides();

    const std::size_t swapped = array->type->bigEndian ? array->type->size : 0;
    const auto [copy, isNew] = m_copies.try_emplace({array->data.data(), swapped});
    if (isNew) {
        std::string bytes(array->data);
        for (std::size_t at = 0; swapped > 0 && at + swapped <= bytes.size(); at += swapped)
            std::reverse(&bytes[at], &bytes[at + swapped]);
        copy->second = Storage::ofBytes(std::move(bytes));
    }
    view.storage = copy->second;
    checkView(view, origin);
    return view;
}

} // namespace tensorbench
