// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/memory/recipes/recipe.h"

#include "core/memory/recipes/sharding.h"
#include "core/memory/trace/breakdown.h"

#include <algorithm>

namespace tensorbench::memory {
namespace {

Trace withoutHostBlocks(Trace trace)
{
    const std::vector<Block> blocks = classifyBlocks(trace);
    if (std::ranges::all_of(blocks, [&](const Block& block) { return reachesCard(trace, block); }))
        return trace;
    TraceWriter writer(trace);
    std::vector<std::int64_t> renumbered(blocks.size());
    walk(
        trace, [&](std::size_t span) { writer.enter(trace.spans[span]); },
        [&](std::size_t, std::size_t event, std::size_t block) {
            if (!reachesCard(trace, blocks[block]))
                return;
            if (trace.events[event] > 0)
                renumbered[block] = writer.copy(block, blocks[block].bytes);
            else
                writer.free(renumbered[block]);
        });
    return std::move(writer).finish();
}

} // namespace

Settings tracedSettings(Settings settings)
{
    // Sharded mixed precision computes with 16-bit weights, and keeps fp32 only in the shards.
    if (settings.shardsOptimizer() && settings.autocasts() && settings.quantize.empty())
        settings.precision = settings.usesBf16() ? "bf16" : "fp16";
    // FSDP needs one type in each layer, so a quantised model's other parameters stay in 16 bits.
    const bool staysHalf = settings.shardsWeights() && !settings.quantize.empty();
    settings.gpus = staysHalf ? 2 : 1;
    settings.shard = staysHalf ? "fsdp" : "ddp";
    settings.expandableSegments = false;
    return settings;
}

Trace applyRecipe(Trace trace, const Settings& settings, const Target& target)
{
    trace.hasExpandableSegments = settings.expandableSegments;
    if (target.isGpu())
        trace = withoutHostBlocks(std::move(trace));
    return settings.gpus > 1 ? onOneOfSeveral(trace, settings) : trace;
}

bool needsPython(const Settings& settings)
{
    Settings traced = tracedSettings(settings);
    if (traced.attention == "sdpa")
        traced.attention.clear();
    return traced != Settings{traced.seq, traced.precision, traced.optimizer, traced.checkpointing} ||
           traced.precision.ends_with("fp16") || traced.optimizer == "adamw-8bit" ||
           traced.optimizer == "adafactor";
}

bool usesStandIns(const Settings& settings)
{
    return !settings.quantize.empty() || settings.fusedLoss ||
           (settings.trains() && settings.optimizer == "adamw-8bit");
}

double leastBytes(const Settings& settings, std::int64_t parameterCount)
{
    const double element = settings.precision == "bf16" || settings.precision == "fp16" ? 2 : 4;
    const auto gpus = static_cast<double>(settings.gpus);
    double weight = settings.quantize.empty() ? element : 0.5;
    if (settings.shardsOptimizer())
        weight = std::min(weight, 2.0) / (settings.shardsWeights() ? gpus : 1);
    double training = 0;
    if (settings.trains() && settings.loraRank == 0) {
        training = element;
        if (settings.optimizer.starts_with("adamw"))
            training += settings.optimizer == "adamw-8bit" ? 2 : 2 * element;
    }
    return static_cast<double>(parameterCount) *
           (weight + training / (settings.shardsOptimizer() ? gpus : 1));
}

Target amongSeveral(Target target)
{
    constexpr std::int64_t ncclBytes = 1 << 30;
    target.contextBytes += ncclBytes;
    return target;
}

} // namespace tensorbench::memory
