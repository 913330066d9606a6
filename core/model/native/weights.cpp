// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/native/weights.h"

#include "core/model/stored_weights.h"

#include <ATen/ATen.h>
#include <ATen/CPUGeneratorImpl.h>

namespace tensorbench {
namespace {

at::Tensor copyStored(const TensorView& stored, const at::TensorOptions& options)
{
    if (options.device().is_meta())
        return at::empty(stored.shape, options);
    const auto count = static_cast<std::size_t>(stored.elementCount());
    if (stored.dtype == DType::BFloat16 && options.dtype() == at::kBFloat16) {
        at::Tensor values = at::empty(stored.shape, at::kBFloat16);
        stored.readBytes(0, {static_cast<std::byte*>(values.data_ptr()), values.nbytes()});
        return values;
    }
    at::Tensor values = at::empty(stored.shape, at::kFloat);
    stored.readFloats(0, {values.data_ptr<float>(), count});
    return values;
}

at::Tensor borrowStored(const TensorView& stored, const at::TensorOptions& options)
{
    const auto bytes = stored.contiguousBytes();
    if (!bytes || stored.dtype != DType::Float32 || options.device().is_meta() ||
        reinterpret_cast<std::uintptr_t>(bytes->data()) % alignof(float) != 0)
        return copyStored(stored, options);
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): LibTorch has no read-only tensors.
    auto* elements = const_cast<std::byte*>(bytes->data());
    return at::from_blob(elements, stored.shape, [owner = stored.storage.owner](void*) {}, at::kFloat);
}

WeightSource storedOrFresh(const ModelSource& model, std::uint64_t seed, decltype(&copyStored) load)
{
    if (!model.checkpoint)
        return freshWeights(seed);
    return [stored = std::make_shared<const StoredWeights>(model, model.config()),
            load](const ParameterSpec& spec, const at::TensorOptions& options) {
        return load(stored->at(spec.name), options);
    };
}

} // namespace

WeightSource freshWeights(std::uint64_t seed)
{
    return [seed](const ParameterSpec& spec, const at::TensorOptions& options) {
        if (options.device().is_meta())
            return at::empty(spec.shape, options);
        if (spec.deviation == 0)
            return at::full(spec.shape, spec.mean, options);
        // Seeded by name, so that the values depend neither on the device nor on what was drawn before.
        std::uint64_t mixed = seed;
        for (const char letter : spec.name)
            mixed = (mixed * 1'000'003) + static_cast<unsigned char>(letter);
        const auto generator = at::make_generator<at::CPUGeneratorImpl>(mixed ^ (mixed >> 32));
        const auto type = options.dtype() == at::kBFloat16 ? at::kBFloat16 : at::kFloat;
        return at::empty(spec.shape, type).normal_(spec.mean, spec.deviation, generator);
    };
}

WeightSource weightsOf(const ModelSource& model, std::uint64_t seed)
{
    return storedOrFresh(model, seed, copyStored);
}

WeightSource readOnlyWeightsOf(const ModelSource& model, std::uint64_t seed)
{
    return storedOrFresh(model, seed, borrowStored);
}

} // namespace tensorbench
