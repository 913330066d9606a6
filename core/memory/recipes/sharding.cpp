// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/memory/recipes/sharding.h"

#include "core/memory/trace/breakdown.h"
#include "core/memory/trace/description.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>

namespace tensorbench::memory {
namespace {

/// The sizes of the first step's gradients, in the order in which they become ready.
std::vector<std::int64_t> gradientSizes(const Trace& trace, const std::vector<Block>& blocks)
{
    std::vector<std::int64_t> sizes;
    for (const Block& block : blocks) {
        if (block.role == Role::Gradients)
            sizes.push_back(block.bytes);
        else if (!sizes.empty() && trace.spans[block.span].phase == Phase::Input)
            break;
    }
    return sizes;
}

class ShardedSteps {
public:
    ShardedSteps(const Trace& trace, const Settings& settings)
        : m_trace(trace),
          m_settings(settings),
          m_blocks(classifyBlocks(trace)),
          m_gradients(gradientSizes(trace, m_blocks)),
          m_writer(trace),
          m_renumbered(m_blocks.size())
    {
        for (const auto& [name, bytes] : trace.parameterBytes) {
            m_unitBytes[layerOf(name)] += bytes;
            m_parameterBytes += bytes;
        }
        // The trace is then of 16-bit weights, and the shards are in fp32.
        const bool keepsFp32 = settings.autocasts() && settings.quantize.empty();
        m_weightWidening = keepsFp32 ? 2 : 1;
        m_updateWidening = keepsFp32 && settings.loraRank == 0 ? 2 : 1;
        // FSDP1 frees a frozen layer from a hook on its input. With reentrant checkpointing, that hook keeps
        // the input and its gradient until the backward pass ends.
        m_holdsCheckpoints = settings.shardsWeights() && settings.loraRank > 0 &&
                             std::ranges::count(trace.spans, Phase::Recompute, &Span::phase) > 0;
    }

    Trace run() &&
    {
        walk(
            m_trace, [&](std::size_t span) { enter(m_trace.spans[span]); },
            [&](std::size_t, std::size_t event, std::size_t block) {
                m_trace.events[event] > 0 ? allocate(block) : free(block);
            });
        Trace result = std::move(m_writer).finish();
        // A ring passes on all but its own share: once to gather or to scatter, and twice to reduce for all.
        const std::int64_t gradients = std::reduce(m_gradients.begin(), m_gradients.end());
        const std::int64_t whole = m_settings.shardsWeights()
                                       ? (m_settings.trains() ? 2 : 1) * m_parameterBytes + gradients
                                       : 2 * gradients;
        result.work.linkBytes = static_cast<double>(whole - shardOf(whole));
        if (m_settings.shardsWeights()) {
            result.preallocatedBytes = 0;
            for (auto& parameter : result.parameterBytes)
                parameter.second = shardOf(parameter.second * m_weightWidening);
        }
        return result;
    }

private:
    using Held = std::optional<std::int64_t>;

    std::int64_t shardOf(std::int64_t bytes) const { return (bytes + m_settings.gpus - 1) / m_settings.gpus; }

    /// A block that a single GPU does not have.
    std::int64_t add(std::int64_t bytes, std::string_view label, std::string_view unit = {},
                     const char* operatorName = "")
    {
        const std::int64_t block = m_writer.allocate(bytes, label);
        m_writer.revise([added = Description{std::string(label), std::string(unit), operatorName}](
                            Description& description) { description = added; });
        return block;
    }

    /// FSDP2 splits a tensor's rows. ZeRO-2 splits a flat buffer, so its shards have no shape.
    std::int64_t addShard(std::size_t block, std::int64_t widening)
    {
        const std::int64_t shard = m_writer.copy(block, shardOf(m_blocks[block].bytes * widening));
        const std::int64_t parts = m_settings.shardsWeights() ? m_settings.gpus : 0;
        m_writer.revise([parts, widening](Description& description) {
            if (widening > 1 && description.elementBytes == 2) {
                description.dtype = "float32";
                description.elementBytes = 4;
            }
            auto& shape = description.shape;
            if (parts > 0 && shape && !shape->empty() && shape->front() % parts == 0)
                shape->front() /= parts;
            else
                shape.reset();
        });
        return shard;
    }

    void release(Held& block)
    {
        if (block)
            m_writer.free(*std::exchange(block, std::nullopt));
    }

    Held gather(std::string_view unit)
    {
        const std::int64_t bytes = m_settings.shardsWeights() ? m_unitBytes[unit] : 0;
        return bytes > 0 ? Held(add(bytes, gatheredLabel, unit, "all_gather")) : std::nullopt;
    }

    void enter(const Span& span)
    {
        const Phase phase = span.phase == Phase::Recompute ? Phase::Backward : span.phase;
        if (phase != m_phase)
            endPhase(phase);
        m_writer.enter(span);
        if (std::exchange(m_phase, phase) != phase)
            beginPhase();
        const std::string_view unit = layerOf(span.layer);
        if (phase == Phase::Forward && unit != m_unit)
            forwardInto(unit);
        else if (span.phase == Phase::Recompute)
            backwardInto(unit);
    }

    void beginPhase()
    {
        if (m_phase == Phase::Forward && !m_root) {
            m_order.clear();
            m_incoming = gather("");
            m_root = gather("");
        } else if (m_phase == Phase::Backward && !m_order.empty()) {
            m_incoming = gather(m_order.back());
        }
    }

    void endPhase(Phase next)
    {
        if (m_phase == Phase::Build)
            addLastingBlocks();
        release(m_current);
        release(m_incoming);
        m_unit = {};
        if (m_phase == Phase::Backward)
            reduce(m_unreduced);
        if (m_phase == Phase::Backward || next == Phase::Input)
            release(m_root);
        if (m_phase == Phase::Backward)
            reduce(m_rootUnreduced);
        release(m_outgoing);
        for (const std::int64_t block : std::exchange(m_heldCheckpoints, {}))
            m_writer.free(block);
    }

    void addLastingBlocks()
    {
        if (m_settings.shardsWeights()) {
            // Buffers, such as a quantised layer's scales, stay whole.
            if (const std::int64_t buffers = m_builtBytes - m_parameterBytes; buffers > 0)
                add(buffers - shardOf(buffers), "buffers");
        } else if (!m_settings.shardsOptimizer()) {
            constexpr std::int64_t fullBucket = 25 << 20;
            std::int64_t bucket = 0;
            for (const std::int64_t& bytes : m_gradients) {
                bucket += bytes;
                if (bucket >= fullBucket || &bytes == &m_gradients.back())
                    add(std::exchange(bucket, 0), bucketLabel);
            }
        } else if (m_updateWidening > 1 && !m_gradients.empty()) {
            add(shardOf(2 * std::reduce(m_gradients.begin(), m_gradients.end())), "master weights");
        }
    }

    /// The last layer's buffer is kept while the next one fills, and is then copied out to the parameters.
    void forwardInto(std::string_view unit)
    {
        release(m_current);
        m_unit = unit;
        if (unit.empty())
            return;
        m_order.push_back(unit);
        const Held buffer = gather(unit);
        release(m_incoming);
        m_incoming = buffer;
        m_current = gather(unit);
    }

    /// Layers are met in the reverse of their forward order.
    void backwardInto(std::string_view unit)
    {
        if (unit.empty() || unit == m_unit)
            return;
        const auto found = std::find(m_order.rbegin(), m_order.rend(), unit);
        if (found == m_order.rend())
            return;
        m_order.erase(found.base() - 1, m_order.end());
        m_unit = unit;
        release(m_current);
        reduce(m_unreduced);
        m_current = gather(unit);
        release(m_incoming);
        if (!m_order.empty())
            m_incoming = gather(m_order.back());
    }

    /// The gradients are copied into one buffer, which lives until the next layer's are.
    void reduce(std::vector<std::size_t>& gradients)
    {
        std::int64_t bytes = 0;
        for (const std::size_t block : gradients)
            bytes += m_blocks[block].bytes;
        if (bytes == 0)
            return;
        release(m_outgoing);
        m_outgoing = add(bytes * m_updateWidening, "reduce_scatter",
                         layerOf(m_trace.labelOf(gradients.front())), "reduce_scatter");
        for (const std::size_t block : gradients)
            m_writer.free(m_renumbered[block]);
        for (const std::size_t block : std::exchange(gradients, {}))
            m_renumbered[block] = addShard(block, m_updateWidening);
    }

    void allocate(std::size_t block)
    {
        const Role role = m_blocks[block].role;
        if (role == Role::Weights)
            m_builtBytes += m_blocks[block].bytes;
        if (role == Role::Weights && m_settings.shardsWeights()) {
            m_renumbered[block] = addShard(block, m_weightWidening);
        } else if (m_phase == Phase::Optimizer && m_settings.shardsOptimizer()) {
            m_renumbered[block] = addShard(block, m_updateWidening);
        } else {
            if (role == Role::Gradients && m_settings.shardsOptimizer())
                (m_unit.empty() ? m_rootUnreduced : m_unreduced).push_back(block);
            m_renumbered[block] = m_writer.copy(block, m_blocks[block].bytes);
        }
    }

    /// Without checkpointing, only the release of a layer's activations shows that its backward pass runs.
    void free(std::size_t block)
    {
        const Span& origin = m_trace.spans[m_blocks[block].span];
        const bool isActivation = m_phase == Phase::Backward && origin.phase == Phase::Forward;
        if (isActivation && m_holdsCheckpoints && !layerOf(origin.layer).empty()) {
            m_heldCheckpoints.push_back(m_renumbered[block]);
            m_heldCheckpoints.push_back(
                add(m_blocks[block].bytes, "gradient of a checkpoint", layerOf(origin.layer)));
        } else {
            m_writer.free(m_renumbered[block]);
        }
        if (isActivation)
            backwardInto(layerOf(origin.layer));
    }

    const Trace& m_trace;
    const Settings& m_settings;
    std::vector<Block> m_blocks;
    std::vector<std::int64_t> m_gradients;
    TraceWriter m_writer;
    std::vector<std::int64_t> m_renumbered;
    std::map<std::string_view, std::int64_t> m_unitBytes;
    std::int64_t m_parameterBytes = 0, m_builtBytes = 0;
    std::int64_t m_weightWidening = 1, m_updateWidening = 1;
    bool m_holdsCheckpoints = false;

    Phase m_phase = Phase::Build;
    std::string_view m_unit;
    std::vector<std::string_view> m_order; ///< The layers whose backward pass is still to come.
    Held m_root, m_current, m_incoming, m_outgoing;
    std::vector<std::size_t> m_unreduced, m_rootUnreduced;
    std::vector<std::int64_t> m_heldCheckpoints;
};

} // namespace

Trace onOneOfSeveral(const Trace& trace, const Settings& settings)
{
    return ShardedSteps(trace, settings).run();
}

} // namespace tensorbench::memory
