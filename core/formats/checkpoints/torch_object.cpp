// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/formats/checkpoints/torch_object.h"

#include "core/base/errors.h"
#include "core/base/json_text.h"
#include "core/formats/format_limits.h"
#include "core/formats/checkpoints/python_values.h"
#include "core/formats/checkpoints/weight_names.h"

#include <unordered_set>

namespace tensorbench {

namespace {

/// Walks the saved object. A visit gives a value's metadata, or nothing if it holds only tensors.
class ObjectWalker {
public:
    ObjectWalker(const StorageSource& storages, const std::string& origin)
        : m_storages(storages), m_origin(origin)
    {
    }

    Checkpoint read(pickle::Value root)
    {
        if (auto metadata = visit(root)) {
            if (metadata->is_object())
                m_result.metadata.values = std::move(*metadata);
            else
                m_result.metadata.values["value"] = std::move(*metadata);
        }
        m_result.weightsRoot = chooseWeightsRoot(m_result.tensors, m_subtrees);
        if (m_tensorsWithoutData > 0)
            m_result.notes.push_back(
                fmt::format("{} has {} tensors without data, saved from the meta device. They "
                            "are listed as metadata.",
                            m_origin, m_tensorsWithoutData));
        return std::move(m_result);
    }

private:
    using Value = pickle::Value;
    using Kind = pickle::Kind;
    using Entries = std::span<const Value::Entry>;

    // Roughly what each takes in memory and time, in bytes.
    static constexpr std::size_t valueCost = 96;
    static constexpr std::size_t recordCost = 512;
    /// Objects of unknown classes may be a densely linked graph, which has too many paths to follow.
    static constexpr int mostVisitsToObject = 8;

    void charge(std::size_t bytes)
    {
        m_spent += bytes;
        if (m_spent > limits::expandedObjectBytes)
            badInput(
                "{} expands past the limit of 512 MiB of names and metadata once its shared references are "
                "followed. Save the weights without the other objects.",
                m_origin);
    }

    std::optional<Json> visitChild(std::string_view key, Value value, bool hasIntegerKey = false)
    {
        const std::size_t length = m_path.size();
        m_path.append(length > 0 ? "." : "").append(key);
        charge(valueCost + m_path.size());
        auto metadata = visit(value);
        if (metadata && hasIntegerKey)
            rememberPath(m_result.metadata.types.integerKeys);
        m_path.resize(length);
        return metadata;
    }

    void rememberPath(std::set<std::string>& paths)
    {
        charge(recordCost + m_path.size());
        paths.insert(m_path);
    }

    std::optional<Json> visit(Value value)
    {
        if (value.kind() < Kind::Tuple || value.is(Kind::Global)) {
            charge(value.is(Kind::String) ? value.text().size() : value.name().size());
            if (value.is(Kind::Integer) && !value.integer())
                charge(recordCost + value.integerBytes().size());
            return scalarToJson(value);
        }
        charge(valueCost + value.name().size());
        if (auto tensor = readTorchTensor(value, m_path, m_storages, m_origin)) {
            addTensor(std::move(*tensor));
            return std::nullopt;
        }
        if (m_ancestors.size() >= limits::objectDepth)
            badInput(
                "{} passes the limit of {} levels of nesting. Save the weights without the other objects.",
                m_origin, limits::objectDepth);
        if (!m_ancestors.insert(value.identity()).second)
            return "<contains itself>";
        const std::size_t tensorsBefore = m_result.tensors.size();
        auto metadata = visitContainer(value);
        m_ancestors.erase(value.identity());
        if (m_result.tensors.size() > tensorsBefore && !m_path.empty() && m_openModules == 0 &&
            m_ancestors.size() <= 2)
            rememberPath(m_subtrees);
        return metadata;
    }

    void addTensor(TorchTensor tensor)
    {
        std::string& path = tensor.view.path;
        charge(recordCost + 2 * path.size() + 2 * sizeof(std::int64_t) * tensor.view.shape.size());
        if (m_ancestors.empty())
            path = "tensor";
        // {"a.b": x} and {"a": {"b": y}} spell the same path.
        int& uses = m_pathUses[path];
        if (++uses > 1) {
            const std::string shared = path;
            while (!m_pathUses.emplace(path = fmt::format("{}#{}", shared, uses), 1).second)
                ++uses;
        }
        m_result.hasQuantisedTensors |= tensor.isQuantised;
        m_result.tensors.push_back(std::move(tensor.view));
    }

    std::optional<Json> visitContainer(Value value)
    {
        if (value.is(Kind::Dict))
            return visitEntries({value.entries()});
        if (value.is(Kind::Object))
            return visitObject(value);
        auto list = visitItems(value.items());
        if (list && value.is(Kind::Tuple))
            rememberPath(m_result.metadata.types.tuples);
        return list;
    }

    std::optional<Json> visitItems(std::span<const Value> items)
    {
        Json list = Json::array();
        bool hasMetadata = items.empty();
        for (const Value item : items) {
            auto metadata = visitChild(std::to_string(list.size()), item);
            hasMetadata = hasMetadata || metadata;
            list.push_back(metadata ? std::move(*metadata) : Json(nullptr));
        }
        return hasMetadata ? std::optional<Json>(std::move(list)) : std::nullopt;
    }

    std::optional<Json> visitEntries(std::initializer_list<Entries> groups)
    {
        std::size_t count = 0;
        for (const Entries entries : groups)
            count += entries.size();
        charge(count * valueCost);
        // Appended directly, as inserting would search all members, and reserved, as growing copies them.
        Json::object_t members;
        members.reserve(count);
        for (const Entries entries : groups) {
            for (const auto& [key, value] : entries) {
                std::string name = keyText(key);
                charge(key.is(Kind::String) ? 0 : recordCost / 4 + key.integerBytes().size());
                if (auto metadata = visitChild(name, value, key.is(Kind::Integer)))
                    members.emplace_back(std::move(name), std::move(*metadata));
            }
        }
        return members.empty() && count > 0 ? std::nullopt : std::optional<Json>(std::move(members));
    }

    std::optional<Json> visitObject(Value object)
    {
        const Value state = object.state();
        const auto pair = state.items();
        const bool hasSlots =
            pair.size() == 2 && (pair[0].is(Kind::None) || pair[0].is(Kind::Dict)) && pair[1].is(Kind::Dict);
        const Entries attributes = hasSlots ? pair[0].entries() : state.entries();
        const Entries slotValues = hasSlots ? pair[1].entries() : Entries();
        charge(sizeof(Value::Entry) * state.entries().size());

        if (state.find("_modules") && state.find("_parameters"))
            return visitModule(object);
        if (auto known = visitKnownClass(object))
            return known;
        if (++m_objectVisits[object.identity()] > mostVisitsToObject)
            return scalarToJson(object);
        // A subclass of dict often mirrors its items as attributes.
        if (!object.entries().empty())
            return visitEntries({object.entries()});
        if (!attributes.empty() || !slotValues.empty())
            return visitEntries({attributes, slotValues});
        if (!object.items().empty())
            return visitItems(object.items());
        if (!state.is(Kind::None))
            return visit(state);
        return visitCall(object);
    }

    /// A named tuple, an enumeration's member, a path: all that is known is how it would be made.
    std::optional<Json> visitCall(Value object)
    {
        auto arguments = visitItems(object.arguments());
        if (!arguments)
            return std::nullopt;
        const std::string text = jsonText(*arguments);
        charge(text.size());
        return fmt::format("{}({})", object.name(), std::string_view(text).substr(1, text.size() - 2));
    }

    /// Nothing for another class.
    std::optional<Json> visitKnownClass(Value object)
    {
        const std::string_view name = object.name();
        const auto arguments = object.arguments();
        if (isNumpyArray(object)) {
            charge(mostNumpyValuesShown * valueCost / 4);
            return numpyArrayToJson(object);
        }
        if (name == "torch.Size" && arguments.size() == 1)
            return visit(arguments[0]);
        if (name == "torch._utils._rebuild_meta_tensor_no_storage")
            ++m_tensorsWithoutData;
        if (name != "torch._utils._rebuild_sparse_tensor" || arguments.size() != 2 ||
            arguments[1].items().size() < 3)
            return std::nullopt;

        const auto parts = arguments[1].items();
        const bool isCompressed = parts[2].name().starts_with("torch._utils.");
        if (isCompressed)
            visitChild("compressed_indices", parts[0]);
        visitChild("indices", parts[isCompressed ? 1 : 0]);
        visitChild("values", parts[isCompressed ? 2 : 1]);
        return "<sparse tensor, listed as its indices and values>";
    }

    /// Gives the tensors of a whole torch.nn.Module the paths that state_dict() would.
    std::optional<Json> visitModule(Value module)
    {
        const auto part = [&](std::string_view name) { return module.attribute(name).value_or(Value()); };
        std::unordered_set<std::string_view> unsaved;
        for (const Value name : part("_non_persistent_buffers_set").items()) {
            charge(valueCost + name.text().size());
            unsaved.insert(name.text());
        }
        ++m_openModules;
        for (const std::string_view group : {"_parameters", "_buffers", "_modules"}) {
            for (const auto& [key, value] : part(group).entries()) {
                charge(valueCost + key.text().size());
                if (!unsaved.contains(key.text()))
                    visitChild(key.text(), value);
            }
        }
        --m_openModules;
        return scalarToJson(module);
    }

    const StorageSource& m_storages;
    const std::string& m_origin;
    Checkpoint m_result;
    std::string m_path;
    std::unordered_set<std::uintptr_t> m_ancestors;
    std::unordered_map<std::uintptr_t, int> m_objectVisits;
    std::unordered_map<std::string, int> m_pathUses;
    std::set<std::string> m_subtrees; ///< Paths of the outer containers that hold tensors.
    int m_openModules = 0;
    std::size_t m_tensorsWithoutData = 0;
    std::uint64_t m_spent = 0;
};

} // namespace

Checkpoint readTorchObject(pickle::Value root, const StorageSource& storages, const std::string& origin)
{
    return ObjectWalker(storages, origin).read(root);
}

} // namespace tensorbench
