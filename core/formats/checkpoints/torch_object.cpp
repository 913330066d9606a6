// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/formats/checkpoints/torch_object.h"

#include "core/base/errors.h"
#include "core/base/json_text.h"
#include "core/formats/checkpoints/python_values.h"
#include "core/formats/checkpoints/tensor_subclass.h"
#include "core/formats/checkpoints/weight_names.h"
#include "core/formats/format_limits.h"

#include <unordered_set>

namespace tensorbench {

namespace {

enum class Arrays : std::uint8_t { AsMetadata, AsTensors };

bool hasKeys(std::span<const pickle::Value::Entry> entries, std::initializer_list<std::string_view> keys)
{
    return std::ranges::all_of(keys, [&](std::string_view key) {
        return std::ranges::any_of(entries, [&](const auto& entry) { return entry.key.text() == key; });
    });
}

/// Walks the saved object. Visiting a value returns its metadata, or nothing if it holds only tensors.
class ObjectWalker {
public:
    ObjectWalker(const StorageSource& storages, const std::string& origin, Arrays arrays)
        : m_storages(storages), m_origin(origin), m_arrays(arrays)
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

    /// After read(): whether the weights are NumPy arrays, as in a model converted from another framework.
    bool foundArraysOfWeights() const
    {
        return m_hasArrayNamedAsWeight || (m_hasFloatArray && !m_hasWeights);
    }

private:
    using Value = pickle::Value;
    using Kind = pickle::Kind;
    using Entries = std::span<const Value::Entry>;

    // The approximate cost of a value and of a record, in bytes, for the limit on expansion.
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
        if (auto tensor = readTensorOrSubclass(value, m_path, m_storages, m_origin)) {
            addTensor(std::move(*tensor));
            return std::nullopt;
        }
        if (auto array =
                m_arrays == Arrays::AsTensors ? m_numpy.read(value, m_path, m_origin) : std::nullopt) {
            addTensor({std::move(*array)});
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
        charge(valueCost / 4 * tensor.valuesVisited +
               (tensor.view.encoding ? recordCost * tensor.view.encoding->parts.size() : 0));
        if (m_ancestors.empty())
            path = "tensor";
        tensor.view.isTrainingState = m_inTrainingState || isNamedAsTrainingState(tensor.view);
        m_hasWeights |= !tensor.view.isTrainingState;
        // {"a.b": x} and {"a": {"b": y}} have the same path, so the second gets a suffix.
        int& uses = m_pathUses[path];
        if (++uses > 1) {
            const std::string shared = path;
            while (!m_pathUses.emplace(path = fmt::format("{}#{}", shared, uses), 1).second)
                ++uses;
        }
        m_result.hasQuantisedTensors |= tensor.isQuantised;
        m_result.rankCount = std::max(m_result.rankCount, tensor.rankCount);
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
        const bool wasInTrainingState = m_inTrainingState;
        // Append directly, because inserting searches all members. Reserve, because growing copies them.
        Json::object_t members;
        members.reserve(count);
        for (const Entries entries : groups) {
            // An optimizer's state_dict(), and the rng_state.pth of Hugging Face's Trainer, have fixed keys.
            const bool isOptimizer = hasKeys(entries, {"state", "param_groups"});
            const bool isRandomState = hasKeys(entries, {"python", "numpy", "cpu"});
            for (const auto& [key, value] : entries) {
                std::string name = keyText(key);
                m_inTrainingState = wasInTrainingState || isRandomState ||
                                    (isOptimizer && (name == "state" || name == "param_groups"));
                charge(key.is(Kind::String) ? 0 : recordCost / 4 + key.integerBytes().size());
                if (auto metadata = visitChild(name, value, key.is(Kind::Integer)))
                    members.emplace_back(std::move(name), std::move(*metadata));
            }
        }
        m_inTrainingState = wasInTrainingState;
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

    /// Shows a named tuple, an enum member or a path as the call that constructs it.
    std::optional<Json> visitCall(Value object)
    {
        auto arguments = visitItems(object.arguments());
        if (!arguments)
            return std::nullopt;
        const std::string text = jsonText(*arguments);
        charge(text.size());
        return fmt::format("{}({})", object.name(), std::string_view(text).substr(1, text.size() - 2));
    }

    /// Handles NumPy arrays, torch.Size, and meta and sparse tensors. Returns nothing for other classes.
    std::optional<Json> visitKnownClass(Value object)
    {
        const std::string_view name = object.name();
        const auto arguments = object.arguments();
        if (isNumpyArray(object)) {
            charge(mostNumpyValuesShown * valueCost / 4);
            if (const auto type = numpyElementType(object); type && isFloating(*type) && !m_inTrainingState) {
                m_hasFloatArray = true;
                m_hasArrayNamedAsWeight |= m_path.ends_with(".weight") || m_path.ends_with(".bias");
            }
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
    Arrays m_arrays;
    NumpyTensors m_numpy;
    Checkpoint m_result;
    std::string m_path;
    std::unordered_set<std::uintptr_t> m_ancestors;
    std::unordered_map<std::uintptr_t, int> m_objectVisits;
    std::unordered_map<std::string, int> m_pathUses;
    std::set<std::string> m_subtrees; ///< Paths of the outer containers that hold tensors.
    int m_openModules = 0;
    bool m_inTrainingState = false;
    bool m_hasWeights = false;
    bool m_hasFloatArray = false;
    bool m_hasArrayNamedAsWeight = false;
    std::size_t m_tensorsWithoutData = 0;
    std::uint64_t m_spent = 0;
};

} // namespace

Checkpoint readTorchObject(pickle::Value root, const StorageSource& storages, const std::string& origin)
{
    {
        ObjectWalker walker(storages, origin, Arrays::AsMetadata);
        if (Checkpoint checkpoint = walker.read(root); !walker.foundArraysOfWeights())
            return checkpoint;
    }
    return ObjectWalker(storages, origin, Arrays::AsTensors).read(root);
}

} // namespace tensorbench
