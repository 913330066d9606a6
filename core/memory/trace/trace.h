// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <tensorbench/plugin.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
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

/// Spans of the build. A model is built on the host, unless it is loaded onto the card tensor by tensor.
inline constexpr std::string_view loadSpan = "load", upcastSpan = "upcast", emptyCacheSpan = "empty_cache";
/// Labels of blocks whose role does not follow from their lifetime.
inline constexpr std::string_view gatheredLabel = "gathered weights", bucketLabel = "gradient bucket";

/// What the last step of a dry run computes and moves. In generation, what one token takes.
struct Work {
    /// In matrix products and convolutions, by the type that computes them, and in fused 16-bit attention.
    double halfFlops = 0, singleFlops = 0, tf32Flops = 0, attentionFlops = 0;
    double bytes = 0;      ///< Read and written by all operators.
    double operations = 0; ///< Kernels that the host launches.
    double linkBytes = 0;  ///< Sent to other GPUs.

    double flops() const { return halfFlops + singleFlops + tf32Flops + attentionFlops; }
};

/// The work at `position` on the line through `zero` and `one`.
Work extrapolate(const Work& zero, const Work& one, double position);

struct Description;
/// Tells what each block holds, and may be null. description.h has the details.
using Describer = std::shared_ptr<const std::function<std::vector<Description>()>>;

/// Every allocation and release of tensor memory while a model is built and takes two steps.
struct Trace {
    /// A positive event allocates that many bytes as the next block. A negative one frees block `~event`.
    std::vector<std::int64_t> events;
    std::vector<Span> spans{Span{}};
    std::vector<std::pair<std::string, std::int64_t>> parameterBytes;
    /// For each block, its parameter's name or the operator that made it. Copies of a trace share them.
    std::shared_ptr<const std::vector<std::string>> labels;
    Describer describer;
    Work work;
    std::int64_t preallocatedBytes = 0; ///< Reserved and freed as the load span begins.
    bool hasExpandableSegments = false;
    double seconds = 0; ///< For both steps, in a real run.

    /// Empty where it is unknown.
    std::string_view labelOf(std::size_t block) const
    {
        return labels && block < labels->size() ? (*labels)[block] : std::string_view();
    }
    void enter(Phase phase, std::string layer = {});
    /// One past the span's last event.
    std::size_t endOf(std::size_t span) const;
    /// The bytes of all blocks, whether or not they are alive together.
    double turnover() const;
};

/// Writes a trace event by event, in the place of another.
class TraceWriter {
public:
    using Revision = std::function<void(Description&)>;

    /// Takes over all but the events, spans, labels and descriptions. The original must outlive the writer.
    explicit TraceWriter(const Trace& original);

    void enter(const Span& span) { m_trace.enter(span.phase, span.layer); }
    /// Returns the new block.
    std::int64_t allocate(std::int64_t bytes, std::string_view label);
    /// A new block with the label and the description of one of the original's.
    std::int64_t copy(std::size_t block, std::int64_t bytes);
    /// Changes the newest block's description, if that is ever asked for.
    void revise(Revision revision);
    void free(std::int64_t block) { m_trace.events.push_back(~block); }
    Trace finish() &&;

private:
    const Trace& m_original;
    Trace m_trace;
    std::vector<std::string> m_labels;
    std::vector<std::pair<std::size_t, std::size_t>> m_copies; ///< A new block, and the original's.
    std::vector<std::pair<std::size_t, Revision>> m_revisions;
};

/// Calls `enter(span)` as each span but the first begins, and `visit(span, event, block)` for each event.
template <typename Enter, typename Visit>
void walk(const Trace& trace, Enter enter, Visit visit)
{
    std::size_t allocated = 0;
    for (std::size_t span = 0; span < trace.spans.size(); ++span) {
        if (span > 0)
            enter(span);
        for (std::size_t index = trace.spans[span].firstEvent; index < trace.endOf(span); ++index) {
            const std::int64_t event = trace.events[index];
            visit(span, index, event > 0 ? allocated++ : static_cast<std::size_t>(~event));
        }
    }
}

/// True when two traces differ in the sizes of their blocks at most.
bool sameStructure(const Trace& a, const Trace& b);
/// Throws BadInput for a turnover that 64 bits cannot count.
void requireCountable(double turnover);

/// Leaves out the descriptions.
Json toJson(const Trace& trace);
/// Throws unless the document is a consistent trace.
Trace traceFromJson(const Json& document);

} // namespace tensorbench::memory
