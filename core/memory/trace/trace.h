// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <tensorbench/plugin.h>

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace tensorbench::memory {

/// Each step begins with Input. Recompute is a checkpointed forward pass inside the backward pass.
enum class Phase : std::uint8_t { Build, Input, Forward, Backward, Recompute, Optimizer };

std::string phaseName(Phase phase);

/// Lasts until the next span begins.
struct Span {
    std::size_t firstEvent = 0;
    Phase phase = Phase::Build;
    std::string layer{};
};

/// Every allocation and release of tensor memory while a model is built and takes two steps.
struct Trace {
    /// A positive event allocates that many bytes as the next block. A negative one frees block `~event`.
    std::vector<std::int64_t> events;
    std::vector<Span> spans{Span{}};
    std::vector<std::pair<std::string, std::int64_t>> parameterBytes;
    double flops = 0;   ///< In matrix products, counted in a dry run.
    double seconds = 0; ///< For both steps, in a real run.

    void enter(Phase phase, std::string layer = {});
    /// One past the span's last event.
    std::size_t endOf(std::size_t span) const;
    /// The bytes of all blocks, whether or not they are alive together.
    double turnover() const;
};

/// True when two traces differ in the sizes of their blocks at most.
bool sameStructure(const Trace& a, const Trace& b);
/// Throws BadInput for a turnover that 64 bits cannot count.
void requireCountable(double turnover);

Json toJson(const Trace& trace);
/// Throws unless the document is a consistent trace.
Trace traceFromJson(const Json& document);

} // namespace tensorbench::memory
