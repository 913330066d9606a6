// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/documents.h"
#include "core/base/errors.h"
#include "core/base/input_file.h"
#include "core/base/machine.h"
#include "core/base/units.h"
#include "core/formats/checkpoints/checkpoint.h"
#include "core/model/native/device.h"
#include "core/model/native/weights.h"
#include "core/overfit/reference_model.h"
#include "core/model/native/built_in_model.h"
#include "core/model/python/script_model.h"
#include "plugins/overfit/overfit_report.h"

namespace tensorbench {
namespace {

using overfit::CharacterText;

/// Attention is quadratic in it, and generation cubic.
constexpr std::int64_t longestText = 4096;
/// Parameters times tokens. Below it a model spends its time between operators, which threads only add to.
constexpr std::int64_t tinyWork = 50'000'000;

std::vector<std::string> overridesOf(const Job& job)
{
    return job.find<std::vector<std::string>>("override").value_or(std::vector<std::string>{});
}

void requireMemoryToTrain(const std::string& name, const ModelConfig& config)
{
    // Weights, gradients and Adam's two moments, in float32.
    const double needed = 16.0 * static_cast<double>(parameterCount(config));
    const auto available = static_cast<double>(availableMemoryBytes());
    if (needed > available) {
        badInput(
            "{}: training it takes {}, and {} is free. Wiring does not depend on size, so test a smaller "
            "one: give its config with --override num_hidden_layers=2.",
            name, formatBytes(needed), formatBytes(available));
    }
}

std::unique_ptr<scripts::Model> openBuiltIn(const Job& job, const CharacterText& text)
{
    const bool reference = !job.has("model");
    const auto seed = job.get<std::uint64_t>("seed");
    ModelSource source{.name = "The reference transformer",
                       .document = overfit::referenceConfig(text.alphabetSize())};
    if (reference)
        applyOverrides(source.document, overridesOf(job));
    else
        source = openModel(job.get<std::string>("model"), overridesOf(job));
    const ModelConfig config = source.config();
    requireSequenceLength(config, text.positions());
    for (const std::string& note : source.notes())
        job.warn(note);
    if (source.checkpoint) {
        for (const std::string& caveat : lossCaveats(config))
            job.warn(caveat);
    }

    const bool tiny = parameterCount(config) * text.positions() < tinyWork;
    const auto deviceName = job.get<std::string>("device");
    const c10::Device device =
        reference && tiny && deviceName == "auto" ? c10::kCPU : chooseDevice(deviceName);
    useThreads(tiny && !job.has("threads") ? 1 : job.find<int>("threads"));
    if (device.is_cpu())
        requireMemoryToTrain(source.name, config);
    job.environment("device", describeDevice(device));

    const auto weights = [=] {
        return reference ? overfit::referenceWeights(config, seed) : weightsOf(source, seed);
    };
    return scripts::openBuiltInModel({config, weights, source.checkpoint != nullptr, device, seed});
}

std::unique_ptr<scripts::Model> openScript(const Job& job, const CharacterText& text)
{
    const std::map<std::string, scripts::Task> tasks{{"auto", scripts::Task::Detect},
                                                     {"language", scripts::Task::Language},
                                                     {"other", scripts::Task::Other}};
    scripts::ScriptSettings settings{.device = job.get<std::string>("device"),
                                     .seed = job.get<std::uint64_t>("seed"),
                                     .task = tasks.at(job.get<std::string>("task"))};
    if (job.has("model")) {
        const ModelSource source = openModel(job.get<std::string>("model"), overridesOf(job));
        settings.config = source.document;
        settings.weightsOrigin = source.name;
        if (source.checkpoint)
            settings.weights = source.checkpoint->weights();
    } else {
        applyOverrides(settings.config, overridesOf(job));
    }
    settings.config.emplace("vocab_size", text.alphabetSize());
    settings.config["seq"] = text.positions();

    if (!job.has("threads"))
        settings.singleThreadedUpTo = tinyWork / text.positions();

    useThreads(1); // The cores are Python's.
    job.progress(-1, "Building the script's model");
    auto model = scripts::openScriptModel(scripts::probeOptions(job), settings);
    job.environment("device", model->traits().device);
    if (const auto& unused = model->traits().unusedWeights; !unused.empty()) {
        job.warn(fmt::format("The script's model has no place for {} of the tensors in {}, such as {}.",
                             unused.size(), settings.weightsOrigin, unused.front()));
    }
    return model;
}

overfit::TrainingOptions trainingOptions(const Job& job)
{
    overfit::TrainingOptions options{.reference = !job.has("model") && !job.has("script"),
                                    .rate = job.find<double>("lr"),
                                    .steps = job.find<std::int64_t>("steps"),
                                    .threshold = job.find<double>("threshold")};
    if (const auto name = job.get<std::string>("optimizer"); name != "auto")
        options.method = name == "adam" ? scripts::Method::Adam : scripts::Method::GradientDescent;
    return options;
}

void runSweep(const Job& job, const overfit::Subject& subject, const overfit::Run& run)
{
    auto rates = job.find<std::vector<double>>("sweep_rates").value_or(std::vector<double>{});
    if (rates.empty() && !job.find<bool>("sweep").value_or(false))
        return;
    if (!run.optimizer.rate) {
        job.warn("There is no sweep: the script's train_step shows no optimizer whose rate could be set.");
        return;
    }
    if (rates.empty())
        rates = overfit::ratesAround(*run.optimizer.rate > 0 ? *run.optimizer.rate : 1e-3);
    SweepReport report(job, rates, run.fit.threshold);
    overfit::sweep(subject, trainingOptions(job), run, rates, report);
}

void runOverfit(Job& job)
{
    const CharacterText text(decodeText(job.get<std::string>("text")));
    if (text.positions() >= longestText)
        badInput("--text: it has {} characters. Give at most {}; a sentence is enough.", text.ids().size(),
                 longestText);
    const auto model = job.has("script") ? openScript(job, text) : openBuiltIn(job, text);
    const overfit::Subject subject(*model, text, job.get<std::int64_t>("batch_size"),
                                  [&] { job.throwIfStopped(); });

    OverfitReport report(job, subject);
    const auto skipped = job.find<std::set<std::string>>("skip").value_or(std::set<std::string>{});
    const overfit::Diagnosis diagnosis = overfit::diagnose(subject, trainingOptions(job), skipped, report);
    report.conclude(diagnosis);
    runSweep(job, subject, diagnosis.run);
}

} // namespace
} // namespace tensorbench

TENSORBENCH_PLUGIN(tensorbench::runOverfit)
