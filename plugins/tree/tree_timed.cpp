// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/errors.h"
#include "core/base/machine.h"
#include "core/base/stopwatch.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/contraction/files/plan_json.h"
#include "core/contraction/memory_profile.h"
#include "core/contraction/timing/contract.h"
#include "core/contraction/timing/run_kernel.h"
#include "core/contraction/timing/tensors.h"
#include "core/model/native/device.h"
#include "plugins/tree/slice_tasks.h"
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

/// The reference is unsliced and in double precision, so it needs more memory than the tree itself.
void compareWithEinsum(const Job& job, const Tree& tree, const Bench& bench,
                       const std::vector<at::Tensor>& inputs, const at::Tensor& result)
{
    const double preciseBytes = result.is_complex() ? 16 : 8;
    if (tree.network.labelCount() > mostEinsumLabels) {
        job.log(fmt::format("The value is not compared with torch.einsum, which takes up to {} indices.",
                            mostEinsumLabels));
    } else if (3 * preciseBytes * peakElements(withSlices(tree, {})) > bench.memoryBytes) {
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
    const double peakBytes = peakElements(study.tree) * static_cast<double>(bench.type.bytes);
    if (peakBytes > bench.memoryBytes)
        badInput("Contracting this tree takes {}, and {} may be used. Slice it with --max-memory, or use "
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

/// `timing` ends the answer.
void reportResult(const Job& job, const Tree& tree, const at::Tensor& result, double seconds, bool isRandom,
                  const std::string& timing)
{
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
    const std::string answer =
        fmt::format("{}The contraction{} took {}{}.",
                    isRandom || result.numel() != 1 ? "" : valueSentence(job, tree, result),
                    isRandom ? " of random values" : "", formatSeconds(seconds), timing);
    job.answer(answer);
    job.print(answer + "\n");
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
    reportResult(job, study.tree, result, stopwatch.seconds(), isRandom,
                 ", against an estimate of " + formatSeconds(estimate));
    return result;
}

/// A tree with the values that it is to be contracted on.
struct Problem {
    Tree tree;
    std::vector<TensorView> stored; ///< Empty for random values.
    DType dtype;

    ElementType type() const
    {
        return {std::string(dtypeName(dtype)), static_cast<std::int64_t>(dtypeSize(dtype))};
    }
};

Problem openProblem(const Job& job)
{
    auto [tree, arrays] = openTree(job, !job.has("tensors"));
    std::vector<TensorView> stored;
    if (job.has("tensors"))
        stored = openInputs(job.get<std::string>("tensors"), tree.network);
    else if (!arrays.empty())
        stored = inputsOfArrays(std::move(arrays), tree.network, job.get<std::string>("file"));
    const DType dtype = chooseType(job, stored);
    const auto resultPath = job.find<std::filesystem::path>("save_result");
    if (resultPath && lowerCase(resultPath->extension().string()) == ".safetensors" &&
        dtypeInfo(dtype).safetensorsName.empty())
        badInput("{}: safetensors cannot hold {}. Save the result as a .pt file.", resultPath->string(),
                 dtypeName(dtype));
    return {std::move(tree), std::move(stored), dtype};
}

Bench benchFor(const Job& job, const Problem& problem)
{
    const c10::Device device =
        chooseDevice(job.get<std::string>("device"), [&](const std::string& text) { job.warn(text); });
    job.environment("device", describeDevice(device));
    return {problem.type(), at::device(device).dtype(scalarTypeOf(problem.dtype)), memoryBudget(job, device)};
}

std::vector<at::Tensor> inputsOf(const Job& job, const Problem& problem, const Bench& bench)
{
    return problem.stored.empty()
               ? randomInputs(problem.tree.network, bench.options, job.get<std::uint64_t>("seed"))
               : loadInputs(problem.stored, bench.options);
}

void runHere(const Job& job, const Problem& problem)
{
    const Bench bench = benchFor(job, problem);
    if (!bench.options.device().is_cpu() && job.get<std::string>("minimize") == "time" && !job.has("target"))
        job.warn(
            "--minimize time plans for the CPU, but the tree runs on a GPU. Name its card with --target.");
    startTimeReport(job);
    const Study study = studyTree(job, problem.tree, bench.type);
    const double estimate = reportTimes(job, study, bench);
    if (!wantsContraction(job))
        return;

    requireFeasible(study, bench, estimate);
    job.summary("values", problem.stored.empty() ? "random" : "file");
    const std::vector<at::Tensor> inputs = inputsOf(job, problem, bench);
    const at::Tensor result = contractAndTime(job, study, inputs, estimate, problem.stored.empty());
    if (job.has("save_result"))
        saveResult(job.get<std::string>("save_result"), result, problem.dtype);
    compareWithEinsum(job, study.tree, bench, inputs, result);
}

/// This may run on a login node, so it neither times the tree nor contracts any of it.
void runInTasks(const Job& job, const Problem& problem)
{
    if (job.get<bool>("time"))
        badInput("--time measures one device, so it does not go with --tasks. Run it on its own.");
    requireSmallResult(problem.tree);
    const ElementType type = problem.type();
    const at::TensorOptions options = at::TensorOptions().dtype(scalarTypeOf(problem.dtype));
    const SliceRecord record(job, problem.tree, loadInputs(problem.stored, options), type);
    const Study study =
        record.tree() ? reportTree(job, *record.tree(), type) : studyTree(job, problem.tree, type);
    if (record.tree())
        job.summary("path_source", "record");
    job.summary("values", problem.stored.empty() ? "random" : "file");
    const Stopwatch stopwatch;
    const at::Tensor result = contractInTasks(job, study, type, record).to(options);
    reportResult(job, study.tree, result, stopwatch.seconds(), problem.stored.empty(),
                 fmt::format(" with --tasks {}{}", job.get<int>("tasks"),
                             record.tree() ? ", beyond the recorded slices" : ""));
    if (job.has("save_result"))
        saveResult(job.get<std::string>("save_result"), result, problem.dtype);
    job.log("With --tasks, the value is not compared with torch.einsum.");
    std::error_code ignored;
    std::filesystem::remove(record.path(), ignored);
}

void runAsTask(const Job& job, const Problem& problem)
{
    const Bench bench = benchFor(job, problem);
    const Study study(withJsonPlan(problem.tree, job.parameters().at("assignment").at("plan")));
    requireFeasible(study, bench, 0);
    contractAsTask(job, study, inputsOf(job, problem, bench));
}

void runTimedTree(Job& job)
{
    const c10::InferenceMode inference;
    useThreads(job.find<int>("threads"));
    const Problem problem = openProblem(job);
    if (job.has("assignment"))
        runAsTask(job, problem);
    else if (job.has("tasks"))
        runInTasks(job, problem);
    else
        runHere(job, problem);
}

} // namespace
} // namespace tensorbench::contraction

TENSORBENCH_PLUGIN(tensorbench::contraction::runTimedTree)
