// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/formats/checkpoints/torch_tensor.h"

#include "core/base/errors.h"
#include "core/formats/format_limits.h"

namespace tensorbench {

namespace {

using pickle::Kind;
using pickle::Value;

std::optional<DType> storageType(std::string_view name)
{
    if (name == "UntypedStorage" || name == "QUInt8Storage")
        return DType::UInt8;
    if (name == "QInt8Storage")
        return DType::Int8;
    if (name == "QInt32Storage")
        return DType::Int32;
    const auto found = std::ranges::find(allDTypes(), name, &DTypeInfo::storageClass);
    return name.empty() || found == allDTypes().end() ? std::nullopt : std::optional(found->dtype);
}

bool hasLazyFlag(std::span<const Value> arguments, std::size_t position, std::string_view flag)
{
    constexpr std::size_t mostFlags = 16;
    if (position >= arguments.size() || arguments[position].entries().size() > mostFlags)
        return false;
    return arguments[position].find(flag).value_or(Value()).integer() == 1;
}

TensorView viewOfStorage(const StorageReference& reference, const std::string& path,
                         const StorageSource& storages)
{
    TensorView view{
        .path = path, .dtype = reference.dtype, .strides = {1}, .storage = storages(reference.key)};
    const std::size_t size = dtypeSize(view.dtype);
    const std::size_t count = view.storage.bytes.size() / size;
    const std::size_t skipped = std::min<std::size_t>(reference.firstElement, count);
    view.storage.bytes = view.storage.bytes.subspan(skipped * size);
    view.shape = {static_cast<std::int64_t>(count - skipped)};
    return view;
}

} // namespace

RebuildCall unwrapTensor(Value value)
{
    constexpr int mostWrappers = 4;
    RebuildCall call{value.name(), value.arguments()};
    for (int i = 0; i < mostWrappers && !call.arguments.empty(); ++i) {
        const Value first = call.arguments[0];
        if (call.function.starts_with("torch._utils._rebuild_parameter") ||
            call.function == "torch._utils._rebuild_device_tensor_from_cpu_tensor" ||
            call.function == "torch.nn.parameter.Parameter")
            call = {first.name(), first.arguments()};
        else if (call.function.starts_with("torch._tensor._rebuild_from_type") && call.arguments.size() > 3)
            call = {first.name(), call.arguments[2].items(), call.arguments[3]};
    }
    return call;
}

std::string_view lastNamePart(Value global)
{
    constexpr std::size_t longestName = 100;
    const std::string_view name = global.name().substr(0, longestName);
    return name.substr(name.rfind('.') + 1);
}

std::vector<std::int64_t> readDimensions(Value tuple)
{
    if (tuple.name() == "torch.Size" && !tuple.arguments().empty())
        tuple = tuple.arguments()[0];
    if (!tuple.is(Kind::Tuple) && !tuple.is(Kind::List))
        return {-1};
    std::vector<std::int64_t> numbers;
    for (const Value item : tuple.items().first(std::min(tuple.items().size(), limits::tensorRank + 1)))
        numbers.push_back(item.integer().value_or(-1));
    return numbers;
}

std::optional<StorageReference> readStorageReference(Value value, const std::string& origin)
{
    constexpr std::size_t longestKey = 256;
    // ("storage", class, key, device, element count), and in legacy files a view or None.
    const auto id = value.is(Kind::Persistent) ? value.items()[0].items() : std::span<const Value>();
    if (id.size() < 5 || id[0].text() != "storage" || id[2].text().size() > longestKey)
        return std::nullopt;
    const auto dtype = storageType(lastNamePart(id[1]));
    if (!dtype)
        badInput("{} holds a {}, which Tensorbench does not read. Save the tensors in an ordinary type.",
                 origin, lastNamePart(id[1]));
    const auto view = id.size() > 5 ? id[5].items() : std::span<const Value>();
    return StorageReference{id[2].text(), *dtype, view.size() == 3 ? view[1].integer().value_or(0) : 0};
}

std::optional<TorchTensor> readTorchTensor(Value value, const std::string& path,
                                           const StorageSource& storages, const std::string& origin)
{
    if (const auto bare = readStorageReference(value, origin))
        return TorchTensor{viewOfStorage(*bare, path, storages)};

    const auto [function, arguments, state] = unwrapTensor(value);
    const bool isQuantised = function == "torch._utils._rebuild_qtensor";
    const bool namesItsType = function == "torch._utils._rebuild_tensor_v3";
    if (!isQuantised && !namesItsType && function != "torch._utils._rebuild_tensor_v2" &&
        function != "torch._utils._rebuild_tensor")
        return std::nullopt;

    // (storage, offset, shape, strides, requires_grad, hooks), then the type if any, then the flags if any.
    constexpr std::size_t typePosition = 6;
    const bool isComplete = arguments.size() > (namesItsType ? typePosition : 3);
    const auto reference = isComplete ? readStorageReference(arguments[0], origin) : std::nullopt;
    if (!reference)
        badInput("{} is damaged: the tensor '{}' names no storage. Get the file again.", origin, path);

    TensorView view = viewOfStorage(*reference, path, storages);
    if (namesItsType) {
        const auto dtype = dtypeFromName(lastNamePart(arguments[typePosition]));
        if (!dtype)
            badInput("{} stores '{}' as {}, which Tensorbench does not read. Save it in an ordinary type.",
                     origin, path, lastNamePart(arguments[typePosition]));
        view.dtype = *dtype;
    }
    view.offset = arguments[1].integer().value_or(-1);
    view.shape = readDimensions(arguments[2]);
    view.strides = readDimensions(arguments[3]);
    const std::size_t flagsPosition = typePosition + (namesItsType ? 1 : 0);
    view.conjugate = isComplex(view.dtype) && hasLazyFlag(arguments, flagsPosition, "conj");
    view.negative = hasLazyFlag(arguments, flagsPosition, "neg");
    checkView(view, origin);
    return TorchTensor{std::move(view), isQuantised};
}

} // namespace tensorbench
