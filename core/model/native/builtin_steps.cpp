// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/native/builtin_steps.h"

#include "core/base/stopwatch.h"
#include "core/memory/allocator/cuda_rules.h"
#include "core/model/native/block_observer.h"
#include "core/model/native/meta_kernels.h"
#include "core/model/native/optimizer.h"
#include "core/model/native/recorder.h"
#include "core/model/native/weights.h"

#include <ATen/ATen.h>
#include <ATen/DeviceAccelerator.h>

namespace tensorbench::memory {
namespace {

constexpr int stepsPerTrial = 2; // The optimizer's state appears only in the first.

struct Steps {
    const ModelConfig& config;
    Settings settings;
    std::int64_t batch = 0;
    c10::Device device = c10::kCPU;
    bool isCuda = false; ///< The device is CUDA, or stands for it.
    std::uint64_t seed = 0;
    std::vector<std::int64_t> tokens{};
};

at::Tensor makeBatch(const Steps& steps)
{
    const bool isMeta = steps.device.is_meta();
    at::Tensor ids = at::empty({steps.batch, steps.settings.seq + 1},
                               at::device(isMeta ? at::kMeta : at::kCPU).dtype(at::kLong));
    if (isMeta)
        return ids;
    if (steps.tokens.empty())
        return ids.random_(steps.config.vocabulary).to(steps.device);
    const std::span values(ids.data_ptr<std::int64_t>(), static_cast<std::size_t>(ids.numel()));
    for (std::size_t index = 0; index < values.size(); ++index)
        values[index] = steps.tokens[index % steps.tokens.size()];
    return ids.to(steps.device);
}

/// Gives the model's parts the names of their modules, under which their weights are found.
std::string moduleOfPart(const ModelConfig& config, const std::string& part)
{
    const std::string embedding = embeddingName(config.family);
    if (part == "embedding")
        return embedding.substr(0, embedding.rfind('.'));
    return part == "head" ? "lm_head" : part;
}

/// Call it after an update, while the gradients exist. The keys of the state are those of torch.optim.
void nameTensors(BlockObserver& observer, const Network& network, const Optimizer& optimizer,
                 OptimizerKind kind)
{
    std::vector<std::string> keys;
    if (kind == OptimizerKind::Momentum)
        keys = {"momentum_buffer"};
    else if (kind != OptimizerKind::Sgd)
        keys = {"exp_avg", "exp_avg_sq"};
    const std::vector<at::Tensor> state = optimizer.state();
    std::size_t next = 0;
    for (const auto& [name, value] : network.parameters()) {
        observer.name(value, name);
        if (!value.grad().defined())
            continue;
        observer.name(value.grad(), name);
        for (const std::string& key : keys)
            observer.name(state.at(next++), name, key);
    }
}

/// Returns the seconds of each step.
std::vector<double> runSteps(const Steps& steps, Recorder* recorder, BlockObserver* observer = nullptr)
{
    Phase phase = Phase::Build;
    const auto enter = [&](Phase next) {
        phase = next;
        if (recorder)
            recorder->enter(phase);
    };
    NetworkOptions options{.device = steps.device,
                           .precision = parsePrecision(steps.settings.precision),
                           .imitatesCuda = steps.isCuda,
                           .checkpointing = steps.settings.checkpointing};
    if (recorder) {
        options.onEnter = [&](const std::string& part) {
            recorder->enter(phase == Phase::Backward ? Phase::Recompute : phase,
                            moduleOfPart(steps.config, part));
        };
        options.onLeave = [&] { recorder->enter(phase); };
    }
    Network network(steps.config, options, freshWeights(steps.seed));
    network.setTraining(true);
    const OptimizerKind kind = parseOptimizerKind(steps.settings.optimizer);
    Optimizer optimizer(network.parameterValues(), {.kind = kind, .allAtOnce = steps.isCuda});

    std::vector<double> seconds;
    for (int step = 0; step < stepsPerTrial; ++step) {
        const Stopwatch stopwatch;
        enter(Phase::Input);
        const at::Tensor ids = makeBatch(steps);
        enter(Phase::Forward);
        const at::Tensor loss = network.loss(ids.slice(1, 0, -1), ids.slice(1, 1));
        enter(Phase::Backward);
        loss.backward();
        enter(Phase::Optimizer);
        for (const auto& [name, value] : network.parameters()) {
            for (const at::Tensor& tensor : {value, value.grad()}) {
                if (recorder && tensor.defined())
                    recorder->label(tensor.storage().data_ptr(), name);
            }
        }
        optimizer.step();
        if (observer)
            nameTensors(*observer, network, optimizer, kind);
        optimizer.clearGradients();
        if (steps.device.is_cuda())
            at::accelerator::synchronizeDevice(steps.device.index());
        seconds.push_back(stopwatch.seconds());
    }
    if (recorder)
        recorder->close();
    return seconds;
}

/// The recorder sees allocations and not operators, so this is worked out from the model's sizes.
Work workOf(const Trace& trace, const Steps& steps)
{
    const ModelConfig& config = steps.config;
    const auto tokens = static_cast<double>(steps.batch) * static_cast<double>(steps.settings.seq);
    const double again = steps.settings.checkpointing ? 1 : 0;
    double inLayers = 0;
    for (const ParameterSpec& spec : parameterSpecs(config))
        inLayers += spec.name.find_first_of("0123456789") == std::string::npos
                        ? 0
                        : static_cast<double>(spec.elements());
    const double products =
        2 * tokens * ((3 + again) * inLayers + 3 * static_cast<double>(config.vocabulary * config.width));
    const double attention =
        (3.5 + again) * 2 * tokens *
        static_cast<double>(steps.settings.seq * config.layers * config.heads * config.headDim);

    Work work;
    const bool isSingle = steps.settings.precision == "fp32";
    (isSingle ? work.singleFlops : work.halfFlops) += products;
    (isSingle ? work.singleFlops : work.attentionFlops) += attention;
    // A typical operator reads about twice what it writes, and allocates and frees one block.
    work.bytes = 3 * trace.turnover() / stepsPerTrial;
    work.operations = static_cast<double>(trace.events.size()) / 2 / stepsPerTrial;
    return work;
}

Trace describedTrace(const Recorder& recorder, const Steps& steps)
{
    Trace trace = recorder.trace();
    const std::int64_t elementBytes = steps.settings.precision == "bf16" ? 2 : 4;
    for (const ParameterSpec& spec : parameterSpecs(steps.config))
        trace.parameterBytes.emplace_back(spec.name, spec.elements() * elementBytes);
    trace.work = workOf(trace, steps);
    return trace;
}

/// Repeats a dry run under an observer.
Descriptions describeSteps(const ModelConfig& config, const Settings& settings, std::int64_t batch,
                           const Target& target)
{
    const Simulation simulation(target);
    Recorder recorder(c10::kMeta);
    BlockObserver observer(recorder);
    runSteps({config, settings, batch, c10::kMeta, target.isGpu()}, &recorder, &observer);
    return observer.descriptions();
}

Json measureOnCpu(const Steps& steps, std::int64_t limit)
{
    Recorder recorder(c10::kCPU, limit);
    try {
        const std::vector<double> seconds = runSteps(steps, &recorder);
        Trace trace = describedTrace(recorder, steps);
        trace.seconds = seconds.front() + seconds.back();
        return {{"seconds_per_step", seconds.back()}, {"trace", toJson(trace)}};
    } catch (const std::exception& error) {
        if (const std::optional<std::int64_t> total = recorder.refusedTotal())
            return {{"failure", "stopped at the limit; it needs at least this much"}, {"peak_bytes", *total}};
        if (const auto failure = lackOfMemory(error.what()))
            return {{"failure", *failure}};
        throw;
    }
}

Json measureOnGpu(const Steps& steps, std::int64_t limit)
{
    at::globalContext().lazyInitDevice(c10::kCUDA);
    at::accelerator::setDeviceIndex(steps.device.index());
    const auto peak = [&] {
        const auto statistics = at::accelerator::getDeviceStats(steps.device.index());
        constexpr auto bothPools = static_cast<std::size_t>(c10::CachingAllocator::StatType::AGGREGATE);
        return Usage{statistics.allocated_bytes[bothPools].peak, statistics.reserved_bytes[bothPools].peak};
    };
    try {
        const std::vector<double> seconds = runSteps(steps, nullptr);
        return {{"seconds_per_step", seconds.back()},
                {"peak_bytes", peak().allocated},
                {"reserved_bytes", peak().reserved}};
    } catch (const std::exception& error) {
        const double fullness = static_cast<double>(peak().reserved) / static_cast<double>(limit);
        if (const auto failure = lackOfMemory(error.what(), fullness))
            return {{"failure", *failure}};
        throw;
    }
}

} // namespace

Trace traceSteps(const ModelConfig& config, const Settings& settings, std::int64_t batch,
                 const Target& target)
{
    const Steps steps{config, settings, batch, c10::kMeta, target.isGpu()};
    const Simulation simulation(target);
    Recorder recorder(c10::kMeta);
    runSteps(steps, &recorder);
    Trace trace = describedTrace(recorder, steps);
    requireCountable(trace.turnover());
    trace.describer = describerFrom([=] { return describeSteps(config, settings, batch, target); });
    return trace;
}

Json measureSteps(const ModelConfig& config, const Json& request)
{
    const c10::Device device(request.at("device").get<std::string>());
    const Steps steps{config,           settingsOfRequest(request), request.at("batch"), device,
                      device.is_cuda(), request.at("seed"),         request.at("tokens")};
    at::manual_seed(steps.seed);
    return (device.is_cuda() ? measureOnGpu : measureOnCpu)(steps, request.at("limit"));
}

double expectedCpuSeconds(const Trace& trace, const std::string& precision)
{
    // A CPU without bf16 instructions is many times slower at it, most of all in the backward pass's layouts.
    const std::int64_t size = precision == "fp32" ? 512 : 192;
    const at::Tensor square = at::ones({size, size}, precision == "fp32" ? at::kFloat : at::kBFloat16);
    square.mm(square);
    Stopwatch stopwatch;
    square.mm(square.t());
    square.mm(square);
    square.t().mm(square);
    const double secondsPerFlop = stopwatch.seconds() / (6 * std::pow(size, 3));

    // Large enough that malloc maps fresh pages for it, as it does for activations.
    constexpr std::int64_t bytes = 40 << 20;
    stopwatch.restart();
    at::ones({bytes / 4}, at::kFloat).mul_(2);
    return stepsPerTrial * trace.work.flops() * secondsPerFlop +
           trace.turnover() * stopwatch.seconds() / bytes;
}

} // namespace tensorbench::memory
