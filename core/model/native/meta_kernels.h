// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/memory/allocator/target.h"

#include <memory>

namespace tensorbench::memory {

/// While it exists, this thread's operators on meta tensors allocate what the target's kernels would, scratch
/// memory included. It also supplies the meta kernels that PyTorch defines only in Python.
class Simulation {
public:
    explicit Simulation(const Target& target);
    Simulation(const Simulation&) = delete;
    Simulation& operator=(const Simulation&) = delete;
    ~Simulation();

private:
    /// They replace some of LibTorch's own, so they do not stay registered.
    std::shared_ptr<void> m_kernels;
    std::uint64_t m_nodeObserver = 0;
};

} // namespace tensorbench::memory
