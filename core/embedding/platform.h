// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/kernels/instruction_set.h"
#include "core/embedding/race.h"

namespace tensorbench::embedding {

struct Lineup {
    std::vector<Entrant> entrants; ///< The competitors. Our own kernel is first.
    std::vector<std::string> warnings;
};

/// A device, and the implementations that are compared on it.
struct Platform {
    std::string device = "cpu";
    /// A GPU's free memory. The tables are made in the host's memory first.
    std::optional<std::uint64_t> deviceBytes{};
    /// `spareBytes` is the host's memory that is left for copies of the tables.
    std::function<Lineup(const Problem&, ThreadTeam&, double spareBytes)> lineup{};
};

/// Our kernel, and a plain gather of the same rows, which is the upper limit of its speed.
Platform cpuPlatform(InstructionSet set);

// These two are in the library `embedding_torch`.

/// Adds FBGEMM's kernels and PyTorch's operators.
Platform comparingCpuPlatform(InstructionSet set);
/// The fused kernel, and PyTorch's operators if `compare`. Empty if there is no such GPU.
std::optional<Platform> gpuPlatform(int deviceIndex, bool compare);

} // namespace tensorbench::embedding
