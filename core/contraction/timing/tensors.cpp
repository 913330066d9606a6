// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/contraction/timing/tensors.h"

#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/formats/checkpoints/checkpoint.h"
#include "core/formats/checkpoints/checkpoint_writer.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/randn.h>

#include <algorithm>

namespace tensorbench::contraction {
namespace {

constexpr std::array<std::pair<DType, at::ScalarType>, 6> scalarTypes{
    {{DType::Float16, at::kHalf},
     {DType::BFloat16, at::kBFloat16},
     {DType::Float32, at::kFloat},
     {DType::Float64, at::kDouble},
     {DType::Complex64, at::kComplexFloat},
     {DType::Complex128, at::kComplexDouble}}};

std::vector<std::int64_t> shapeOf(const Labels& labels, const Network& network)
{
    std::vector<std::int64_t> shape;
    for (const Label label : labels)
        shape.push_back(network.sizes[label]);
    return shape;
}

std::optional<std::int64_t> numberInName(const TensorView& tensor)
{
    return parseInteger(tensor.path.substr(tensor.path.find_last_not_of("0123456789") + 1));
}

} // namespace

std::optional<at::ScalarType> scalarTypeOf(DType dtype)
{
    const auto found =
        std::ranges::find_if(scalarTypes, [&](const auto& pair) { return pair.first == dtype; });
    return found == scalarTypes.end() ? std::nullopt : std::optional(found->second);
}

std::vector<at::Tensor> randomInputs(const Network& network, const at::TensorOptions& options,
                                     std::uint64_t seed)
{
    // A sum over an index multiplies the variance by its size. The tensors that hold it share the remedy.
    std::vector<double> exponents(network.sizes.size());
    for (const Labels& input : network.inputs) {
        for (const Label label : input)
            ++exponents[label];
    }
    for (double& exponent : exponents)
        exponent = -0.5 / exponent;
    for (const Label label : network.output)
        exponents[label] = 0;

    const at::Generator generator = at::detail::createCPUGenerator(seed);
    std::vector<at::Tensor> inputs;
    for (const Labels& input : network.inputs) {
        double scale = 1;
        for (const Label label : input)
            scale *= std::pow(static_cast<double>(network.sizes[label]), exponents[label]);
        inputs.push_back(
            at::randn(shapeOf(input, network), generator, options.device(at::kCPU)).mul_(scale).to(options));
    }
    return inputs;
}

std::vector<TensorView> openInputs(const std::filesystem::path& path, const Network& network)
{
    std::vector<TensorView> tensors = openCheckpoint(path).tensors;
    if (tensors.size() != network.inputs.size())
        badInput("{}: holds {} tensors, but the network has {}. Save the list of its inputs with torch.save.",
                 path.string(), tensors.size(), network.inputs.size());
    if (std::ranges::all_of(tensors,
                            [](const TensorView& tensor) { return numberInName(tensor).has_value(); }))
        std::ranges::stable_sort(tensors, {}, numberInName);
    for (std::size_t input = 0; input < tensors.size(); ++input) {
        const std::vector<std::int64_t> shape = shapeOf(network.inputs[input], network);
        const TensorView& tensor = tensors[input];
        if (tensor.shape != shape)
            badInput(
                "{}: '{}' has the shape {}, but input {} needs {}. Save the tensors in the network's order.",
                path.string(), tensor.path, formatShape(tensor.shape), input, formatShape(shape));
        if (!scalarTypeOf(tensor.dtype))
            badInput("{}: '{}' is {}. Save it as a floating or complex type of 16 bits or more.",
                     path.string(), tensor.path, dtypeName(tensor.dtype));
    }
    return tensors;
}

DType commonType(const std::vector<TensorView>& inputs)
{
    at::ScalarType common = *scalarTypeOf(inputs.front().dtype);
    for (const TensorView& input : inputs)
        common = c10::promoteTypes(common, *scalarTypeOf(input.dtype));
    return std::ranges::find_if(scalarTypes, [&](const auto& pair) { return pair.second == common; })->first;
}

std::vector<at::Tensor> loadInputs(const std::vector<TensorView>& inputs, const at::TensorOptions& options)
{
    std::vector<at::Tensor> tensors;
    for (const TensorView& input : inputs) {
        const at::Tensor stored =
            at::empty(input.shape, at::TensorOptions().dtype(scalarTypeOf(input.dtype)));
        input.readBytes(0, {static_cast<std::byte*>(stored.data_ptr()), stored.nbytes()});
        tensors.push_back(stored.to(options));
    }
    return tensors;
}

void saveResult(const std::filesystem::path& path, const at::Tensor& result, DType dtype)
{
    const at::Tensor data = result.to(at::kCPU).contiguous();
    const auto produce = [&](const ByteSink& sink) {
        sink({static_cast<const std::byte*>(data.const_data_ptr()), data.nbytes()});
    };
    const std::vector<TensorToWrite> tensors{{"result", dtype, data.sizes().vec(), produce}};
    if (lowerCase(path.extension().string()) == ".safetensors")
        writeSafetensors(path, tensors);
    else
        writeTorchFile(path, tensors, "", {});
}

} // namespace tensorbench::contraction
