// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/embed/read_experiment.h"

#include "core/base/errors.h"
#include "core/base/input_file.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/embedding/names.h"
#include "plugins/embed/read_trace.h"

namespace tensorbench::embedding {
namespace {

constexpr int defaultBagSize = 13;

/// A list parameter's values in their order, without duplicates.
template <typename Value>
std::vector<Value> distinct(const std::vector<Value>& values)
{
    std::vector<Value> kept;
    for (const Value& value : values) {
        if (std::ranges::find(kept, value) == kept.end())
            kept.push_back(value);
    }
    return kept;
}

void applyBagSizeList(const Job& job, Experiment& experiment)
{
    if (const auto sizes = job.find<std::vector<int>>("bag_size_list")) {
        if (sizes->size() != experiment.shapes.size())
            badInput("--bag-size-list has {} sizes, and {} has {} tables. Give one for each table, or use "
                     "--bag-size.",
                     sizes->size(), experiment.origin, experiment.shapes.size());
        for (std::size_t table = 0; table < sizes->size(); ++table)
            experiment.shapes[table].bagSize = (*sizes)[table];
    }
}

void dropUnusedBagSizes(const Job& job, Experiment& experiment)
{
    const bool used = !experiment.trace && std::ranges::any_of(experiment.shapes, [](const Shape& shape) {
        return !shape.bagSize;
    });
    if (used || experiment.bagSizes == std::vector{defaultBagSize})
        return;
    if (!experiment.trace && !job.has("bag_size_list")) // The manifest's `needs` warns of those two.
        job.warn("--bag-size has no effect: every table has a bag size of its own.");
    experiment.bagSizes.resize(1);
}

} // namespace

GivenShapes readShapes(const Job& job)
{
    if (const std::string text = job.find<std::string>("shapes").value_or(""); !trimmed(text).empty())
        return {parseShapes(decodeText(text), "--shapes"), "--shapes"};
    if (const auto file = job.find<std::string>("shapes_file"))
        return {readShapesFile(*file), *file};
    badInput("There are no tables to measure. Name a file in --shapes-file, or give --shapes '[[1460, 16], "
             "[583, 32]]'.");
}

Experiment readExperiment(const Job& job, const GivenShapes& given)
{
    Experiment experiment{
        .origin = given.origin,
        .shapes = given.shapes,
        .threadCounts = distinct(job.get<std::vector<int>>("threads")),
        .batchSizes = job.get<std::vector<int>>("batch_size"),
        .bagSizes = distinct(job.get<std::vector<int>>("bag_size")),
        .fp8 = {job.get<int>("fp8_exponent_bits"), job.get<int>("fp8_exponent_bias")},
        .outputName = job.get<std::string>("output_dtype"),
        .pooling = named<Pooling>(poolingNames, job.get<std::string>("pooling")).value(),
        .distribution = {job.get<double>("alpha"), job.get<double>("reuse"), job.get<bool>("weighted")},
        .warmupRuns = job.get<int>("warmup_runs"),
        .testRuns = job.get<int>("test_runs"),
        .iterations = job.find<int>("iters"),
        .pageSize = job.get<std::string>("huge_pages") == "on" ? PageSize::Huge : PageSize::Small,
        .seed = job.get<std::uint64_t>("seed")};
    for (const std::string& name : distinct(job.get<std::vector<std::string>>("weights_precision")))
        experiment.precisions.push_back(named<WeightType>(weightTypeNames, name).value());

    if (const double alpha = experiment.distribution.alpha; alpha > 0 && alpha < 1)
        job.warn("--alpha has no effect up to 1: all rows are equally likely, as in FBGEMM's benchmark.");
    applyBagSizeList(job, experiment);
    const std::int64_t rowCap = job.find<std::int64_t>("max_rows").value_or(mostRows);
    if (job.has("trace"))
        readTrace(job, experiment, rowCap);
    experiment.batchSizes = distinct(experiment.batchSizes);
    experiment.shapes = withRowCap(std::move(experiment.shapes), rowCap);
    dropUnusedBagSizes(job, experiment);
    experiment.validate();
    return experiment;
}

std::optional<GpuWish> gpuWish(const Job& job)
{
    const bool useGpu = job.get<bool>("use_gpu");
    const std::string device =
        lowerCase(trimmed(job.find<std::string>("device").value_or(useGpu ? "cuda" : "cpu")));
    if (device == "cpu" && useGpu)
        badInput("--use-gpu and --device cpu disagree. Leave one out.");
    if (device == "cpu")
        return std::nullopt;
    if (device == "auto" || device == "cuda")
        return GpuWish{.isRequired = useGpu || device == "cuda"};
    const auto index = device.starts_with("cuda:") ? parseInteger(device.substr(5)) : std::nullopt;
    if (!index || *index < 0 || *index > 127)
        badInput("--device: '{}' is not one of auto, cpu, cuda and cuda:N.{}", device,
                 didYouMean(device, {"auto", "cpu", "cuda"}));
    return GpuWish{.index = static_cast<int>(*index)};
}

InstructionSet wantedInstructionSet(const Job& job)
{
    const std::vector<InstructionSet> usable = usableInstructionSets();
    const auto name = job.get<std::string>("kernel");
    const InstructionSet set = named<InstructionSet>(instructionSetNames, name).value_or(usable.back());
    // A dry run may be meant for another machine.
    if (std::ranges::find(usable, set) == usable.end() && !job.get<bool>("dry_run"))
        badInput("--kernel {}: this processor lacks that instruction set. Leave out --kernel to use {}.",
                 name, nameOf(usable.back()));
    return set;
}

} // namespace tensorbench::embedding
