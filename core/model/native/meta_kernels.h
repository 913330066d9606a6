// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstdint>

namespace tensorbench::memory {

enum class Hardware : std::uint8_t { Cpu, Cuda };

/// While it lives, this thread's operators on meta tensors allocate what that hardware's kernels would:
/// their results, and their scratch memory too. It also supplies the meta kernels that only Python has.
class Simulation {
public:
    explicit Simulation(Hardware hardware);
    Simulation(const Simulation&) = delete;
    Simulation& operator=(const Simulation&) = delete;
    ~Simulation();

private:
    std::uint64_t m_nodeObserver = 0;
};

} // namespace tensorbench::memory
