// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/doctor/tool_checks.h"

#include "core/base/installation.h"
#include "core/base/json_text.h"
#include "core/base/units.h"
#include "core/report/cells.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <complex>

namespace tensorbench::doctor {
namespace {

// docs/gpu-check.md sets these against the errors that were measured on an H100.
constexpr double allocatedBound = 0.01;
constexpr double reservedBound = 0.1;
constexpr double contractionBound = 1e-4;
constexpr double lossBound = 1e-5;

template <typename... Args>
[[noreturn]] void wrongResult(fmt::format_string<Args...> format, Args&&... args)
{
    throw CheckFault(Ending::Wrong, fmt::format(format, std::forward<Args>(args)...));
}

/// The rows of a table as mappings, where `column` has this value.
std::vector<Json> rowsWhere(const Report& report, const char* name, const char* column, const Json& value)
{
    const Table* table = report.findTable(name);
    if (!table)
        wrongResult("The report of {} has no table '{}'.", report.tool, name);
    std::vector<Json> found;
    for (const std::vector<Json>& cells : table->rows) {
        Json row = Json::object();
        for (std::size_t index = 0; index < cells.size(); ++index)
            row[table->columns[index].name] = cells[index];
        if (row.at(column) == value)
            found.push_back(std::move(row));
    }
    return found;
}

/// Runs a job, and makes sure that it used the device, and the engine if `parameters` name one.
Report runOn(CheckRun& run, const std::string& device, const std::string& tool, Json parameters)
{
    parameters.update({{"device", device}, {"threads", 1}});
    Report report = run.job(tool, parameters);
    const std::string used = report.environment.at("device");
    if (used.substr(0, used.find(' ')) != device)
        wrongResult("{} ran on {}, not on {}.", tool, used, device);
    if (parameters.contains("engine") && report.summary.at("engine") != parameters.at("engine"))
        wrongResult("{} used the {} engine, not the {} one.", tool, bareText(report.summary.at("engine")),
                    bareText(parameters.at("engine")));
    return report;
}

/// Parameters of `batch`. A preset with overrides needs no file, so its command runs on any machine.
Json trainingOf(const Json& sizes, const std::string& engine, std::int64_t seq, std::int64_t batch)
{
    Json overrides = Json::array();
    for (const auto& [key, value] : sizes.items())
        overrides.push_back(fmt::format("{}={}", key, value.dump()));
    return {{"model", "tinyllama-1.1b"},       {"override", overrides}, {"engine", engine}, {"seq", seq},
            {"batches", Json::array({batch})}, {"text_only", true}};
}

Json trialFrom(const Report& report, const char* source)
{
    const std::vector<Json> trials = rowsWhere(report, "trials", "source", source);
    if (trials.size() != 1)
        wrongResult("batch reported {} {} trials instead of one.", trials.size(), source);
    return trials.front();
}

struct Recipe {
    std::string engine;
    std::string precision;
    bool checkpoints = false;
    std::int64_t gpuBatch = 0; ///< Puts the peak among the activations, and below checkTensorBytes.
    std::optional<int> loraRank{};
};

std::string checkMemory(CheckRun& run, const Subject& subject, const Recipe& recipe)
{
    const bool isGpu = subject.isGpu();
    Json parameters =
        trainingOf(llamaSizes(isGpu), recipe.engine, isGpu ? 512 : 128, isGpu ? recipe.gpuBatch : 2);
    parameters.update({{"mode", "auto"},
                       {"precision", recipe.precision},
                       {"grad_checkpoint", recipe.checkpoints ? "on" : "off"}});
    if (recipe.loraRank)
        parameters["lora"] = *recipe.loraRank;
    const Report report = runOn(run, subject.device, "batch", parameters);
    if (report.summary.at("prediction_method") != "dry_run")
        wrongResult("The step could not be traced, so the prediction came from real runs.");
    const Json predicted = trialFrom(report, "predicted");
    const Json measured = trialFrom(report, "measured");
    if (measured.at("fits") != true) {
        const std::string need = formatBytes(predicted.at(isGpu ? "reserved_bytes" : "peak_bytes"));
        const std::string room = formatBytes(report.summary.at("limit_bytes").get<double>() -
                                             report.summary.value("context_bytes", 0.0));
        if (predicted.at("fits") == true)
            wrongResult(
                "The trial did not fit, although it was predicted to take {} of the {} that was free. "
                "Another program may have taken memory meanwhile.",
                need, room);
        throw CheckFault(Ending::CouldNotRun,
                         fmt::format("It needs {}, and {} is free. Free some memory.", need, room));
    }
    const auto compare = [&](const char* name, const char* key, double bound) {
        const double real = measured.at(key);
        const double expected = predicted.at(key);
        const double error = expected / real - 1;
        run.judge({fmt::format("{} bytes", name), real, expected, error, bound});
        return fmt::format("{} {}, predicted {:+.2f}% (bound {:g}%)", name, formatBytes(real), 100 * error,
                           100 * bound);
    };
    std::string figures = compare("allocated", "peak_bytes", allocatedBound);
    if (isGpu)
        figures += "; " + compare("reserved", "reserved_bytes", reservedBound);
    return fmt::format("{}{}{}: {}.", recipe.precision, recipe.loraRank ? " with LoRA" : "",
                       recipe.checkpoints ? " with checkpointing" : "", figures);
}

/// The memory runs out under a limit, as in every search. Filling the whole card could end others' jobs.
std::string checkRecovery(CheckRun& run, const Subject& subject, const std::string& engine)
{
    // On a GPU the limit includes the context, which `batch` puts at up to 1 GiB on a card that is in use.
    const std::int64_t limit = (subject.isGpu() ? 1024 + 256 : 256) << 20;
    // On a GPU this needs about 3 GiB, so a limit that is not enforced shows without harm. On a CPU, Python
    // is stopped only far beyond the limit, and one tensor of 2 GiB gets there without any work.
    const std::int64_t tooLarge = subject.isGpu() ? 512 : 16384;
    const auto trialOf = [&](std::int64_t batch) {
        Json parameters = trainingOf(llamaSizes(false), engine, 128, batch);
        parameters.update({{"memory_limit", limit}, {"precision", "fp32"}, {"grad_checkpoint", "off"}});
        return trialFrom(runOn(run, subject.device, "batch", parameters), "measured");
    };
    const Json failed = trialOf(tooLarge);
    const std::string note = failed.at("note");
    const std::string limitText = formatBytes(static_cast<double>(limit));
    if (failed.at("fits") != false || !failed.at("seconds_per_step").is_null() || note.empty())
        wrongResult("Batch {} ran to its end, although it needs more than the limit of {}.", tooLarge,
                    limitText);
    if (subject.isGpu() && note.find("out of memory") == std::string::npos)
        wrongResult("Batch {} did not run out of the card's memory: {}.", tooLarge, note);
    const Json later = trialOf(2);
    if (later.at("fits") != true)
        wrongResult("After batch {} ran out of memory, batch 2 did not fit either.", tooLarge);
    return fmt::format("Batch {} ran out of memory under a limit of {}. Batch 2 then ran in {}.", tooLarge,
                       limitText, formatBytes(later.at("peak_bytes")));
}

/// The model is trained, since fresh weights give nearly the same loss whatever the layers compute.
std::string checkLoss(CheckRun& run, const Subject& subject, const std::string& engine)
{
    const auto lossOn = [&](const std::string& device, const std::string& by) {
        const Json parameters{{"model", (resourcesFolder() / "examples/tiny-llama").string()},
                              {"engine", by},
                              {"batch_size", 4},
                              {"seq", 64},
                              {"n_batches", 4},
                              {"token_losses", 0}};
        return cellNumber(runOn(run, device, "eval", parameters).summary.at("val_loss"));
    };
    const double loss = lossOn(subject.device, engine);
    const double expected = lossOn("cpu", "native");
    run.judge({"loss", loss, expected, loss - expected, lossBound});
    return fmt::format("The loss is {:.7f}, and differs from the CPU's by {:.1e} (bound {:.0e}).", loss,
                       std::abs(loss - expected), lossBound);
}

std::string checkOverfit(CheckRun& run, const Subject& subject)
{
    const Json summary = runOn(run, subject.device, "overfit", {{"engine", "native"}}).summary;
    const double loss = cellNumber(summary.at("final_loss"));
    const double threshold = summary.at("threshold");
    run.judge({"final loss", loss, 0, loss, threshold});
    return fmt::format("A tiny transformer trains to a loss of {:.2g} (bound {:g}), and passes {} checks.",
                       loss, threshold, summary.at("checks_passed").get<int>());
}

/// `embed` holds each value to the bound of its own rounding, and fails if our kernel breaks it.
std::string checkEmbedding(CheckRun& run, const Subject& subject)
{
    const Json precisions{"fp32", "fp16", "bf16", "fp8", "int8", "int4", "int2"};
    // PyTorch's quantised GPU operators take only widths that are multiples of 8, and no weights.
    const Json cases{
        {{"shapes", "[[1000,8],[5000,40],[300,264]]"}, {"compare", true}},
        {{"shapes", "[[1000,4,2.5],[5000,36,1],[300,260,40]]"},
         {"pooling", "mean"},
         {"weighted", true},
         {"output_dtype", "fp32"}},
        {{"shapes", "[[1000,20],[300,20]]"}, {"pooling", "none"}, {"output_dtype", "bf16"}},
    };
    std::string kernel;
    double largest = 0;
    for (Json parameters : cases) {
        parameters.update({{"weights_precision", precisions},
                           {"batch_size", 67},
                           {"warmup_runs", 0},
                           {"test_runs", 1},
                           {"iters", 2}});
        const Report report = runOn(run, subject.device, "embed", parameters);
        kernel = report.environment.at("embedding_kernel");
        if (subject.isGpu() && kernel != "cuda")
            wrongResult("embed used the {} kernel, not the CUDA one.", kernel);
        // For a rival's wrong output it only warns.
        for (const std::string& warning : report.warnings) {
            if (warning.find("differs from the plain reference") != std::string::npos)
                wrongResult("{}", warning);
        }
        for (const Json& precision : precisions) {
            const std::vector<Json> rows = rowsWhere(report, "configurations", "precision", precision);
            const double error = rows.size() == 1 ? cellNumber(rows.front().at("max_abs_error")) : NAN;
            if (!std::isfinite(error))
                wrongResult("The output for {} tables was not compared with the reference.",
                            bareText(precision));
            largest = std::max(largest, error);
        }
    }
    return fmt::format(
        "The {} kernel matches the reference in {} formats and {} ways of pooling. The largest "
        "error is {:.2g} (bound: each value's rounding).",
        kernel, precisions.size(), cases.size(), largest);
}

/// The random inputs are drawn on the CPU, so they are the same on both devices.
std::string checkContraction(CheckRun& run, const Subject& subject)
{
    const Json parameters{{"equation", "abc,adf,bdge,cgh,feh->"},
                          {"shapes", {"a=48", "b=5", "c=48", "d=4", "e=5", "f=48", "g=4", "h=48"}},
                          {"max_width", 13},
                          {"contract", true},
                          {"time_budget", 0.1},
                          {"text_only", true}};
    const auto valueIn = [](const Json& summary) {
        return std::complex(cellNumber(summary.at("result_real")),
                            cellNumber(summary.at("result_imaginary")));
    };
    const Json summary = runOn(run, subject.device, "tree", parameters).summary;
    const std::complex value = valueIn(summary);
    const std::complex expected = valueIn(runOn(run, "cpu", "tree", parameters).summary);
    const double error = std::abs(value - expected) / std::abs(expected);
    const double againstEinsum = cellNumber(summary.at("relative_error"));
    run.judge({"value", std::abs(value), std::abs(expected), error, contractionBound});
    run.judge({"error against einsum", againstEinsum, 0, againstEinsum, contractionBound});
    return fmt::format(
        "A sliced complex64 contraction differs from the CPU's by {:.1e} of its size, and from "
        "einsum in double precision by {:.1e} (bound {:.0e}).",
        error, againstEinsum, contractionBound);
}

} // namespace

Json llamaSizes(bool isForGpu)
{
    return {{"vocab_size", 2048},
            {"hidden_size", isForGpu ? 512 : 256},
            {"intermediate_size", isForGpu ? 2048 : 768},
            {"num_hidden_layers", isForGpu ? 4 : 1},
            {"num_attention_heads", isForGpu ? 8 : 4},
            {"num_key_value_heads", 2}};
}

std::vector<Check> toolChecks(const Subject& subject)
{
    const auto with = [&subject](auto check, const auto&... arguments) {
        return [=](CheckRun& run) { return check(run, subject, arguments...); };
    };
    const std::string python = "python";
    const std::string native = "native";
    const bool lacksBf16 = subject.lacksBf16();
    const std::string withoutBf16 = lacksBf16 ? "This card has no bf16, and the native engine no fp16." : "";
    return {
        {"python-oom", with(checkRecovery, python)},
        {"python-fp32", with(checkMemory, Recipe{python, "fp32", false, 4})},
        {"python-amp", with(checkMemory, Recipe{python, lacksBf16 ? "amp-fp16" : "amp", true, 16})},
        {"python-lora", with(checkMemory, Recipe{python, lacksBf16 ? "fp16" : "bf16", false, 6, 16})},
        {"python-loss", with(checkLoss, python)},
        {"native-oom", with(checkRecovery, native)},
        {"native-fp32", with(checkMemory, Recipe{native, "fp32", false, 4})},
        {"native-checkpointing", with(checkMemory, Recipe{native, "fp32", true, 12})},
        {"native-amp", with(checkMemory, Recipe{native, "amp", false, 6}), withoutBf16},
        {"native-bf16", with(checkMemory, Recipe{native, "bf16", true, 24}), withoutBf16},
        {"native-loss", with(checkLoss, native)},
        {"overfit", with(checkOverfit)},
        {"embedding", with(checkEmbedding)},
        {"contraction", with(checkContraction)},
    };
}

} // namespace tensorbench::doctor
