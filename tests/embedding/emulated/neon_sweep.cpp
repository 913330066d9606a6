// SPDX-License-Identifier: GPL-3.0-or-later
#include "tests/embedding/update_sweep.h"
#include "tests/embedding/width_sweep.h"

#include <sys/mman.h>

#include <cstdio>

int main()
{
    using namespace tensorbench::embedding;
    auto* const arena = static_cast<std::uint8_t*>(
        mmap(nullptr, 2 * sweepArenaBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    mprotect(arena, sweepArenaBytes, PROT_READ | PROT_WRITE);
    if (const auto wrong = firstWrongKernel(InstructionSet::Neon, arena + sweepArenaBytes))
        std::printf("wrong: type %d, width %d\n", static_cast<int>(wrong->format.type), wrong->dim);
    else if (const int width = firstWrongUpdate(InstructionSet::Neon, arena + sweepArenaBytes))
        std::printf("wrong update: width %d\n", width);
    else
        std::puts("all kernels are right");
}
