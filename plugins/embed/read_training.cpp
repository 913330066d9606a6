// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/embed/read_training.h"

#include "core/base/errors.h"
#include "core/base/installation.h"
#include "core/base/text.h"
#include "core/embedding/names.h"
#include "core/model/python/interpreter.h"
#include "plugins/embed/read_experiment.h"

#include <fmt/ranges.h>

namespace tensorbench::embedding {
namespace {

void requireTrainable(const Job& job, const Experiment& experiment)
{
    if (job.has("benchmark_path"))
        badInput(
            "--train works with the built-in kernels only. Leave out --benchmark-path; --compare races them "
            "against FBGEMM's training operator.");
    if (const std::optional<GpuWish> gpu = gpuWish(job)) {
        if (gpu->isRequired)
            badInput("--train runs on the CPU only. Leave out --use-gpu and --device.");
        job.warn("--device auto has no effect with --train, which runs on the CPU only.");
    }
    for (const WeightType precision : experiment.precisions) {
        if (precision != WeightType::Fp32 && precision != WeightType::Fp16)
            badInput(
                "--train updates fp32 and fp16 tables, not {}. Choose one of those in --weights-precision.",
                nameOf(precision));
    }
    if (experiment.pooling == Pooling::None)
        badInput("--train needs --pooling sum or mean. To train unpooled lookups, give bags of one row.");
}

void requireTrainableByFbgemm(const Experiment& experiment)
{
    for (std::size_t table = 0; table < experiment.shapes.size(); ++table) {
        if (experiment.shapes[table].dim % 4 != 0)
            badInput(
                "{}: table {} is {} wide, and FBGEMM's training operator needs a multiple of 4. Change the "
                "width, or leave out --compare.",
                experiment.origin, table, experiment.shapes[table].dim);
    }
    if (experiment.pooling == Pooling::Mean && experiment.distribution.weighted)
        badInput(
            "FBGEMM's training operator has no correct gradient for a mean with weights, which a trace's "
            "pruned rows also need. Pool with sum, or leave out --compare.");
}

} // namespace

std::optional<TrainingPlan> readTraining(const Job& job, Experiment& experiment)
{
    if (!job.get<bool>("train"))
        return std::nullopt;
    TrainingPlan plan{.racesFbgemm = job.get<bool>("compare"), .savesSample = job.has("save_sample")};
    const auto names = job.get<std::vector<std::string>>("optimizer");
    for (const std::string_view name : optimizerNames) {
        if (std::ranges::find(names, name) != names.end())
            plan.optimizers.push_back(named<Optimizer>(optimizerNames, name).value());
    }
    requireTrainable(job, experiment);
    if (plan.racesFbgemm)
        requireTrainableByFbgemm(experiment);
    if (plan.savesSample && plan.optimizers.size() > 1)
        badInput("--save-sample saves one configuration. Give one optimizer.");

    experiment.outputName = "fp32";
    experiment.extraBytes = std::bind_front(&TrainingPlan::extraBytes, plan);
    return plan;
}

std::string fbgemmInterpreter(const Job& job)
{
    const std::vector<std::string> libraries{"torch", "fbgemm_gpu"};
    const auto installation = [](const std::string& python) {
        return shellCommand({python, "-m", "pip", "install", "fbgemm-gpu-cpu==1.9.0"});
    };
    if (const auto name = job.find<std::string>("python")) {
        const std::string python = models::namedInterpreter(*name);
        if (const auto missing = models::missingLibraries(python, libraries); !missing.empty())
            badInput("{} lacks {}, which FBGEMM's training operator needs. With PyTorch installed, run: {}",
                     python, fmt::join(missing, " and "), installation(python));
        return python;
    }
    try {
        return models::findInterpreter(libraries);
    } catch (const BadInput&) {
        const auto own = projectPython();
        badInput("--train --compare runs FBGEMM's training operator, and no Python with fbgemm_gpu was "
                 "found. Name "
                 "one in --python, or install it{}: {}",
                 own ? "" : " beside PyTorch", installation(own.value_or("python3").string()));
    }
}

} // namespace tensorbench::embedding
