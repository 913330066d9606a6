// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/memory/trace/description.h"

#include <array>

// What the memory of a trace is for. A block's role follows from when it is made and how long it lives, so
// real runs, dry runs and scripts are all explained in one way.
namespace tensorbench::memory {

enum class Role : std::uint8_t { Weights, Gradients, OptimizerState, Activations, Temporaries };

std::string_view roleName(Role role);

struct Block {
    std::int64_t bytes = 0;
    std::size_t span = 0; ///< The one in which it was allocated.
    Role role = Role::Temporaries;
};

/// In the order of allocation.
std::vector<Block> classifyBlocks(const Trace& trace);

/// Whether a block takes a GPU's memory. What a build on the host makes and frees again does not.
bool reachesCard(const Trace& trace, const Block& block);

/// The memory in use just after an event.
struct Moment {
    std::size_t event = 0;
    Phase phase = Phase::Build;
    std::array<std::int64_t, 5> bytes{}; ///< By role.

    std::int64_t operator[](Role role) const { return bytes.at(static_cast<std::size_t>(role)); }
    std::int64_t total() const;
};

/// The span with which the last step begins.
std::size_t lastStepSpan(const Trace& trace);

Moment peakOf(const Trace& trace);
/// The last step in about `points` moments, with its peak among them. Events count from the step's start.
std::vector<Moment> timelineOf(const Trace& trace, std::size_t points);

struct DescribedBlock {
    Description description;
    Role role = Role::Temporaries;
    std::int64_t bytes = 0;
};

/// The largest blocks that are alive at the peak, largest first, then by role and in natural order.
std::vector<DescribedBlock> largestAtPeak(const Trace& trace, const Descriptions& descriptions,
                                          std::size_t count);

struct LayerUse {
    std::string name;
    std::int64_t weights = 0;
    std::int64_t activations = 0; ///< Kept for the backward pass.
    std::int64_t temporaries = 0; ///< The most that its forward pass holds beyond those.

    std::int64_t total() const { return weights + activations + temporaries; }
};

/// The layers of the last step, largest first, then in natural order.
std::vector<LayerUse> layersOf(const Trace& trace);

/// The same steps as later micro-batches of an accumulation, which find the gradients already there.
Trace withResidentGradients(const Trace& trace);

} // namespace tensorbench::memory
