// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/formats/checkpoints/tensor_subclass.h"

#include "core/base/errors.h"
#include "core/formats/checkpoints/torchao.h"
#include "core/formats/format_limits.h"

namespace tensorbench {

namespace {

/// The number of processes in a DTensor's device mesh, or 0 if the pickle does not say.
std::int64_t meshSize(pickle::Value state, const StorageSource& storages, const std::string& origin)
{
    const pickle::Value mesh = attributeOf(attributeOf(state, "_spec"), "mesh");
    for (const char* name : {"_rank_map", "mesh", "_mesh"}) {
        const pickle::Value ranks = attributeOf(mesh, name);
        if (const auto tensor = readTorchTensor(ranks, name, storages, origin))
            return tensor->view.elementCount();
    }
    return 0;
}

class SubclassReader {
public:
    SubclassReader(const StorageSource& storages, const std::string& origin)
        : m_storages(storages), m_origin(origin)
    {
    }

    /// Any tensor, plain or not.
    std::optional<TorchTensor> read(pickle::Value value, const std::string& path)
    {
        const RebuildCall call = unwrapTensor(value);
        // (class, type, shape, strides, offset, layout, device, requires_grad)
        if (call.function != "torch._utils._rebuild_wrapper_subclass" || call.arguments.size() < 3)
            return readTorchTensor(value, path, m_storages, m_origin);
        TensorView whole{.path = path, .shape = readDimensions(call.arguments[2])};
        checkShape(whole, m_origin);
        whole.dtype = dtypeFromName(lastNamePart(call.arguments[1])).value_or(DType::Float32);
        const std::string_view className = lastNamePart(call.arguments[0]);

        std::vector<TensorView> parts;
        if (className == "DTensor") {
            collect(attributeOf(call.state, "_local_tensor"), path, parts);
            m_rankCount = meshSize(call.state, m_storages, m_origin);
        } else if (const auto state = call.state.items(); className == "ShardedTensor" && state.size() > 2) {
            collect(state[0], "shard", parts);
            m_rankCount = attributeOf(state[2], "local_world_size").integer().value_or(0);
            if (state[0].items().empty())
                parts.push_back({.dtype = whole.dtype, .shape = {0}, .strides = {1}});
        } else {
            collect(call.state, "", parts);
            const bool onlyWraps = parts.size() == 1 && parts[0].shape == whole.shape &&
                                   (parts[0].dtype == whole.dtype || parts[0].encoding);
            if (!onlyWraps) {
                m_isQuantised |= std::ranges::any_of(parts, [](const TensorView& part) {
                    return !isFloating(part.dtype) || dtypeSize(part.dtype) == 1;
                });
                return result(joinParts(std::move(whole), className, std::move(parts)));
            }
        }
        TensorView local =
            parts.size() == 1 ? std::move(parts[0]) : joinParts(whole, className, std::move(parts));
        local.path = path;
        if (local.shape != whole.shape)
            local.wholeShape = whole.shape;
        return result(std::move(local));
    }

    int valuesVisited() const { return m_visited; }

private:
    TorchTensor result(TensorView view) const { return {std::move(view), m_isQuantised, m_rankCount}; }

    /// Finds the tensors among a subclass's attributes, and names each by its attribute.
    void collect(pickle::Value value, std::string_view name, std::vector<TensorView>& parts)
    {
        constexpr std::size_t longestName = 100;
        if (++m_visited > limits::subclassValues)
            badInput("{} holds a tensor subclass whose attributes pass the limit of {} values. Save plain "
                     "tensors.",
                     m_origin, limits::subclassValues);
        if (value.kind() < pickle::Kind::Tuple)
            return;
        const std::string path(name.substr(0, longestName));
        if (auto part = read(value, path)) {
            parts.push_back(std::move(part->view));
            return;
        }
        for (const auto& [key, member] : value.entries())
            collect(member, key.text(), parts);
        for (const pickle::Value item : value.items())
            collect(item, path, parts);
        // ShardedTensor wraps each piece in a Shard. Other objects are settings.
        if (value.name().ends_with(".Shard"))
            collect(attributeOf(value, "tensor"), path, parts);
    }

    const StorageSource& m_storages;
    const std::string& m_origin;
    int m_visited = 0;
    bool m_isQuantised = false;
    std::int64_t m_rankCount = 0;
};

} // namespace

pickle::Value attributeOf(pickle::Value holder, std::string_view name)
{
    constexpr std::size_t mostAttributes = 256; // The search is linear.
    const pickle::Value state = holder.is(pickle::Kind::Object) ? holder.state() : holder;
    // A class with slots saves a pair of dicts.
    for (const pickle::Value group : state.items().size() == 2 ? state.items() : std::span(&state, 1)) {
        if (const auto found = group.entries().size() <= mostAttributes ? group.find(name) : std::nullopt)
            return *found;
    }
    return {};
}

std::optional<TorchTensor> readTensorOrSubclass(pickle::Value value, const std::string& path,
                                                const StorageSource& storages, const std::string& origin)
{
    SubclassReader reader(storages, origin);
    auto tensor = reader.read(value, path);
    if (tensor)
        tensor->valuesVisited = reader.valuesVisited();
    return tensor;
}

} // namespace tensorbench
