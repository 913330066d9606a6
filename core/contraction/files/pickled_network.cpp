// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/contraction/files/pickled_network.h"

#include "core/base/document_limits.h"
#include "core/base/errors.h"
#include "core/base/object_builder.h"
#include "core/contraction/files/json_tree.h"
#include "core/contraction/files/numpy_array.h"
#include "core/contraction/tree_limits.h"

#include <algorithm>

namespace tensorbench::contraction {
namespace {

/// The items of a list, a tuple, a set or a named tuple.
std::span<const pickle::Value> sequenceOf(pickle::Value value)
{
    return value.is(pickle::Kind::Object) && !pickledShape(value) ? value.arguments() : value.items();
}

bool isSequence(pickle::Value value)
{
    return value.is(pickle::Kind::List) || value.is(pickle::Kind::Tuple);
}

class PlainValueReader {
public:
    explicit PlainValueReader(const std::string& origin) : m_origin(origin) {}

    /// Objects become lists of their arguments, which is right for named tuples. Arrays become empty lists.
    Json plain(pickle::Value value, int depth = 0)
    {
        constexpr int deepest = 20;
        spend(1, value.is(pickle::Kind::String) ? value.text().size() : 0);
        if (depth > deepest)
            badInput("{} passes the limit of {} levels of nesting. Pickle the network alone.", m_origin,
                     deepest);
        if (value.is(pickle::Kind::String))
            return value.text();
        if (const auto integer = value.integer())
            return *integer;
        if (const auto number = value.number())
            return *number;
        if (value.is(pickle::Kind::Dict))
            return mapping(value, depth);
        Json list = value.is(pickle::Kind::None) ? Json() : Json::array();
        for (const pickle::Value item : sequenceOf(value))
            list.push_back(plain(item, depth + 1));
        return list;
    }

    /// Takes a list of arrays, or else of shapes.
    void readOperands(pickle::Value list, PickledNetwork& network)
    {
        Json& shapes = network.document["shapes"] = Json::array();
        const bool areShapes = std::ranges::all_of(list.items(), isSequence);
        for (const pickle::Value operand : list.items()) {
            const auto shape = pickledShape(operand);
            if (!areShapes && !shape)
                badInput("{}: tensor {} is not a NumPy array. Pickle NumPy arrays, or only their shapes.",
                         m_origin, shapes.size());
            shapes.push_back(shape ? Json(*shape) : plain(operand));
            spend(shape ? 1 + shape->size() : 0, 0);
        }
        if (!areShapes)
            network.arrays = list.items();
    }

private:
    void spend(std::size_t values, std::size_t textBytes)
    {
        m_values += values;
        m_textBytes += textBytes;
        if (m_values > limits::jsonValues || m_textBytes > limits::networkBytes)
            badInput("{} passes the limit of {} values and {} MB of text. Use a smaller network.", m_origin,
                     limits::jsonValues, limits::networkBytes / 1'000'000);
    }

    Json mapping(pickle::Value dict, int depth)
    {
        ObjectBuilder object;
        for (const auto& [key, entry] : dict.entries()) {
            std::string name = labelName(plain(key, depth + 1));
            if (object.contains(name))
                badInput("{}: two keys are both written {:.200}. Rename one.", m_origin, name);
            object.set(std::move(name), plain(entry, depth + 1));
        }
        return object.finish();
    }

    const std::string& m_origin;
    std::size_t m_values = 0;
    std::size_t m_textBytes = 0;
};

/// Finds the paths in a value such as ((path, size, flops), (path, size, flops)).
void collectPaths(Json& value, Json& paths)
{
    if (looksLikePath(value)) {
        paths.push_back(std::move(value));
    } else if (value.is_structured()) {
        for (Json& item : value)
            collectPaths(item, paths);
    }
}

} // namespace

std::optional<PickledNetwork> readPickledNetwork(pickle::Value root, const std::string& origin)
{
    PlainValueReader reader(origin);
    PickledNetwork network;
    const auto items = sequenceOf(root);
    if (root.is(pickle::Kind::Dict)) {
        const auto namesInputs = [](const pickle::Value::Entry& entry) {
            return isInputsKey(entry.key.text());
        };
        if (root.find("trees") || std::ranges::none_of(root.entries(), namesInputs))
            return std::nullopt;
        network.document = reader.plain(root);
        if (const auto arrays = root.find("arrays") ? root.find("arrays") : root.find("tensors");
            arrays && isSequence(*arrays))
            reader.readOperands(*arrays, network);
    } else if (items.size() >= 2 && items[0].is(pickle::Kind::String) && isSequence(items[1])) {
        network.document["equation"] = reader.plain(items[0]);
        reader.readOperands(items[1], network);
        Json paths = items.size() > 2 ? reader.plain(items[2]) : Json();
        collectPaths(paths, network.paths);
    } else if (items.size() >= 3 && isSequence(items[0]) && items.back().is(pickle::Kind::Dict)) {
        network.document["inputs"] = reader.plain(items[0]);
        network.document["output"] = reader.plain(items[1]);
        network.document["size_dict"] = reader.plain(items.back());
    } else {
        return std::nullopt;
    }
    return network;
}

} // namespace tensorbench::contraction
