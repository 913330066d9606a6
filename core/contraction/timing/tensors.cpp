// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/contraction/timing/tensors.h"

#include "core/base/errors.h"
#include "core/base/file_kind.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/contraction/files/tree_file.h"
#include "core/formats/checkpoints/checkpoint.h"
#include "core/formats/checkpoints/checkpoint_writer.h"
#include "core/formats/checkpoints/zip_reader.h"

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

bool isWhole(DType dtype)
{
    return dtype == DType::Bool || dtypeName(dtype).find("int") != std::string_view::npos;
}

at::ScalarType workingType(DType dtype)
{
    return scalarTypeOf(dtype).value_or(at::kDouble);
}

TensorView viewOfArray(NumpyArray array, const std::string& name, const std::string& origin)
{
    const std::map<char, std::string> kinds{{'f', "float"}, {'c', "complex"}, {'i', "int"}, {'u', "uint"}};
    const char kind = array.type.size() > 2 ? array.type[1] : '?';
    const auto size =
        kind == '?' ? 0 : std::clamp<std::int64_t>(parseInteger(array.type.substr(2)).value_or(0), 0, 99);
    const auto dtype = kinds.contains(kind) ? dtypeFromName(fmt::format("{}{}", kinds.at(kind), 8 * size))
                       : kind == 'b'        ? std::optional(DType::Bool)
                                            : std::nullopt;
    if (!dtype)
        badInput("{}: '{}' has NumPy's type '{:.20}'. Save it as numbers, such as float64 or complex128.",
                 origin, name, array.type);
    TensorView view{.path = name, .dtype = *dtype, .shape = std::move(array.shape)};
    checkShape(view, origin);
    view.strides = rowMajorStrides(view.shape);
    std::int64_t stride = 1;
    for (auto axis = array.axisOrder.rbegin(); axis != array.axisOrder.rend(); stride *= view.shape[*axis++])
        view.strides[*axis] = stride;
    if (array.type[0] == '>') {
        const std::size_t word = dtypeSize(*dtype) / (isComplex(*dtype) ? 2 : 1);
        for (std::size_t at = 0; at + word <= array.bytes.size(); at += word)
            std::reverse(&array.bytes[at], &array.bytes[at + word]);
    }
    view.storage = Storage::ofBytes(std::move(array.bytes));
    checkView(view, origin);
    return view;
}

/// Nothing for a zip file of another kind, such as torch.save writes.
std::optional<std::vector<TensorView>> readNpz(const Storage& file, const std::string& origin)
{
    ZipReader archive(file, origin);
    if (!std::ranges::all_of(archive.names(), [](std::string_view name) { return name.ends_with(".npy"); }))
        return std::nullopt;
    std::vector<TensorView> tensors;
    for (const std::string_view entry : archive.names()) {
        const std::string name(entry.substr(0, entry.rfind('.')));
        const Storage content = archive.read(std::string(entry));
        tensors.push_back(
            viewOfArray(readNpy(content.text(), fmt::format("{}: '{}'", origin, name)), name, origin));
    }
    return tensors;
}

void checkInputs(const std::vector<TensorView>& tensors, const Network& network, const std::string& origin)
{
    if (tensors.size() != network.inputs.size())
        badInput(
            "{}: holds {} tensors, but the network has {}. Save the list of its inputs with torch.save or "
            "numpy.savez.",
            origin, tensors.size(), network.inputs.size());
    for (std::size_t input = 0; input < tensors.size(); ++input) {
        const std::vector<std::int64_t> shape = shapeOf(network.inputs[input], network);
        const TensorView& tensor = tensors[input];
        if (tensor.shape != shape)
            badInput(
                "{}: '{}' has the shape {}, but input {} needs {}. Save the tensors in the network's order.",
                origin, tensor.path, formatShape(tensor.shape), input, formatShape(shape));
        if (!scalarTypeOf(tensor.dtype) && !isWhole(tensor.dtype))
            badInput("{}: '{}' is {}. Save it as a floating or complex type of 16 bits or more.", origin,
                     tensor.path, dtypeName(tensor.dtype));
    }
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
    std::optional<std::vector<TensorView>> tensors;
    if (const FileKind kind = identifyFile(path); kind == FileKind::Network || kind == FileKind::Tree) {
        const Storage file = Storage::ofFile(path);
        return inputsOfArrays(TreeFile(file.text(), path).arrays(), network, path);
    }
    if (std::error_code ignored; std::filesystem::is_regular_file(path, ignored)) {
        if (const Storage file = Storage::ofFile(path); sniffFormat(file.text()) == FileFormat::Zip)
            tensors = readNpz(file, path);
    }
    if (!tensors)
        tensors = openCheckpoint(path).tensors;
    if (std::ranges::all_of(*tensors,
                            [](const TensorView& tensor) { return numberInName(tensor).has_value(); }))
        std::ranges::stable_sort(*tensors, {}, numberInName);
    checkInputs(*tensors, network, path);
    return std::move(*tensors);
}

std::vector<TensorView> inputsOfArrays(std::vector<NumpyArray> arrays, const Network& network,
                                       const std::string& origin)
{
    std::vector<TensorView> tensors;
    tensors.reserve(arrays.size());
    for (NumpyArray& array : arrays)
        tensors.push_back(viewOfArray(std::move(array), fmt::format("tensor {}", tensors.size()), origin));
    checkInputs(tensors, network, origin);
    return tensors;
}

DType commonType(const std::vector<TensorView>& inputs)
{
    at::ScalarType common = workingType(inputs.front().dtype);
    for (const TensorView& input : inputs)
        common = c10::promoteTypes(common, workingType(input.dtype));
    return std::ranges::find_if(scalarTypes, [&](const auto& pair) { return pair.second == common; })->first;
}

std::vector<at::Tensor> loadInputs(const std::vector<TensorView>& inputs, const at::TensorOptions& options)
{
    std::vector<at::Tensor> tensors;
    for (const TensorView& input : inputs) {
        const at::Tensor stored = at::empty(input.shape, at::TensorOptions().dtype(workingType(input.dtype)));
        if (isWhole(input.dtype))
            input.readDoubles(0, {stored.data_ptr<double>(), static_cast<std::size_t>(stored.numel())});
        else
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
