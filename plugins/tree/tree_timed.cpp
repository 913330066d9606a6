// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/errors.h"
#include "core/base/machine.h"
#include "core/base/stopwatch.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/contraction/memory_profile.h"
#include "core/contraction/search/search.h"
#include "core/contraction/timing/contract.h"
#include "core/contraction/timing/run_kernel.h"
#include "core/contraction/timing/tensors.h"
#include "core/model/native/device.h"
#include "plugins/tree/time_report.h"

#include <ATen/DeviceAccelerator.h>
#include <c10/core/InferenceMode.h>

#include <cfloat>

namespace tensorbench::contraction {
namespace {

constexpr double longestContraction = 30 * 86400.0;

double memoryBudget(const Job& job, c10::Device device)
{
    const auto free = static_cast<double>(
        device.is_cpu()
            ? availableMemoryBytes()
            : at::accelerator::getMemoryInfo(std::max<c10::DeviceIndex>(device.index(), 0)).first);
    return std::min(job.find<double>("memory_limit").value_or(0.8 * free), free);
}

DType chooseType(const Job& job, const std::vector<TensorView>& stored)
{
    const bool isChosen = job.has("dtype") || (!job.has("tensors") &&
                                               job.get<std::int64_t>("dtype_bytes") != ElementType().bytes);
    if (!stored.empty() && !isChosen)
        return commonType(stored);
    const ElementType type = elementTypeOf(job);
    const auto dtype = dtypeFromName(type.name);
    if (!dtype)
        badInput("No type of {} bytes can be timed. Choose one with --dtype.", type.bytes);
    if (!stored.empty() && isComplex(commonType(stored)) && !isComplex(*dtype))
        badInput("{}: its tensors are complex, and --dtype {} is not. Leave --dtype out.",
                 job.get<std::string>(job.has("tensors") ? "tensors" : "file"), type.name);
    return *dtype;
}

double peakElements(const Study& study)
{
    return toDouble(MemoryProfile(study.tree, study.analysis).peak);
}

/// The reference is unsliced and in double precision, so it needs more memory than the tree itself.
void compareWithEinsum(const Job& job, const Tree& tree, const Bench& bench,
                       const std::vector<at::Tensor>& inputs, const at::Tensor& result)
{
    const double preciseBytes = result.is_complex() ? 16 : 8;
    if (tree.network.labelCount() > mostEinsumLabels) {
        job.log(fmt::format("The value is not compared with torch.einsum, which takes up to {} indices.",
                            mostEinsumLabels));
    } else if (3 * preciseBytes * peakElements(Study(slicedToFit(tree, unlimited))) > bench.memoryBytes) {
        job.log("The value is not compared with torch.einsum, which would need too much memory.");
    } else {
        job.progress(-1, "comparing with torch.einsum");
        const double error = errorAgainstEinsum(tree, inputs, result);
        job.summary("relative_error", error);
        job.print(fmt::format("einsum relative_error={:.3e}\n", error));
        if (error > (bench.type.bytes == 2 ? 0.1 : 1e-3))
            job.warn(fmt::format(
                "The value differs from torch.einsum's in double precision by {:.2g} of its size. "
                "Try a wider --dtype.",
                error));
    }
}

void requireFeasible(const Study& study, const Bench& bench, double estimate)
{
    const double peakBytes = peakElements(study) * static_cast<double>(bench.type.bytes);
    if (peakBytes > bench.memoryBytes)
        badInput("Contracting this tree takes {}, and {} may be used. Slice it with --max-width, or use "
                 "--time alone.",
                 formatBytes(peakBytes), formatBytes(bench.memoryBytes));
    if (estimate > longestContraction)
        badInput(
            "Contracting this tree would take about {}. Improve it with --optimize, or use --time alone.",
            formatSeconds(estimate));
}

/// Starts the answer, for a scalar that was contracted from the user's values.
std::string valueSentence(const Job& job, const Tree& tree, const at::Tensor& result)
{
    const auto value = result.item<c10::complex<double>>();
    job.print(fmt::format("value real={:.9e} imaginary={:.9e}\n", value.real(), value.imag()));
    const std::string number = result.is_complex()
                                   ? fmt::format("{:.6g} {} {:.6g}i", value.real(),
                                                 value.imag() < 0 ? '-' : '+', std::abs(value.imag()))
                                   : fmt::format("{:.6g}", value.real());
    if (tree.values.empty() || job.has("tensors"))
        return fmt::format("The value is {}. ", number);
    const double size = std::hypot(value.real(), value.imag());
    if (size < (result.scalar_type() == at::kComplexDouble ? DBL_MIN : FLT_MIN))
        return "The amplitude is 0, or too small for the element type. ";
    return fmt::format("The amplitude is {}, a probability of {:.4g}. ", number,
                       static_cast<long double>(size) * size);
}

at::Tensor contractAndTime(const Job& job, const Study& study, const std::vector<at::Tensor>& inputs,
                           double estimate, bool isRandom)
{
    job.estimate(estimate);
    synchronize(inputs.front().device());
    const Stopwatch stopwatch;
    Stopwatch sinceReported;
    at::Tensor result = contract(study.tree, study.analysis, inputs, [&](double fraction) {
        if (sinceReported.seconds() > 0.1) {
            job.throwIfStopped();
            job.progress(fraction, "contracting");
            sinceReported.restart();
        }
    });
    const double seconds = stopwatch.seconds();
    const auto norm = result.norm().item<double>();
    job.headline({"contraction_seconds", "s", "Time for all slices (measured)"}, seconds);
    job.summary("result_norm", norm);
    if (result.numel() == 1) {
        const auto value = result.item<c10::complex<double>>();
        job.summary("result_real", value.real());
        job.summary("result_imaginary", value.imag());
    }
    if (!std::isfinite(norm))
        job.warn("The result is not finite. Try a wider --dtype.");
    job.print(fmt::format("contracted seconds={:.3e} norm={:.6e}\n", seconds, norm));
    job.answer(fmt::format("{}The contraction{} took {}, against an estimate of {}.",
                           isRandom || result.numel() != 1 ? "" : valueSentence(job, study.tree, result),
                           isRandom ? " of random values" : "", formatSeconds(seconds),
                           formatSeconds(estimate)));
    return result;
}

void runTimedTree(Job& job)
{
    const c10::InferenceMode inference;
    useThreads(job.find<int>("threads"));
    const c10::Device device = chooseDevice(job.get<std::string>("device"));
    job.environment("device", describeDevice(device));
    const auto resultPath = job.find<std::filesystem::path>("save_result");

    auto [tree, arrays] = openTree(job, !job.has("tensors"));
    std::vector<TensorView> stored;
    if (job.has("tensors"))
        stored = openInputs(job.get<std::string>("tensors"), tree.network);
    else if (!arrays.empty())
        stored = inputsOfArrays(std::move(arrays), tree.network, job.get<std::string>("file"));
    const DType dtype = chooseType(job, stored);
    if (resultPath && lowerCase(resultPath->extension().string()) == ".safetensors" &&
        dtypeInfo(dtype).safetensorsName.empty())
        badInput("{}: safetensors cannot hold {}. Save the result as a .pt file.", resultPath->string(),
                 dtypeName(dtype));
    const Bench bench{{std::string(dtypeName(dtype)), static_cast<std::int64_t>(dtypeSize(dtype))},
                      at::device(device).dtype(scalarTypeOf(dtype)),
                      memoryBudget(job, device)};
    startTimeReport(job);
    const Study study = studyTree(job, std::move(tree), bench.type);
    const double estimate = reportTimes(job, study, bench);
    if (!job.get<bool>("contract") && !job.has("tensors") && !resultPath)
        return;

    requireFeasible(study, bench, estimate);
    job.summary("values", stored.empty() ? "random" : "file");
    const std::vector<at::Tensor> inputs =
        stored.empty() ? randomInputs(study.tree.network, bench.options, job.get<std::uint64_t>("seed"))
                       : loadInputs(stored, bench.options);
    const at::Tensor result = contractAndTime(job, study, inputs, estimate, stored.empty());
    if (resultPath)
        saveResult(*resultPath, result, dtype);
    compareWithEinsum(job, study.tree, bench, inputs, result);
}

} // namespace
} // namespace tensorbench::contraction

TENSORBENCH_PLUGIN(tensorbench::contraction::runTimedTree)
