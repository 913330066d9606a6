// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace tensorbench::embedding {

enum class InstructionSet { Portable, Neon, Avx2, Avx512 };

inline constexpr std::array<std::string_view, 4> instructionSetNames{"portable", "neon", "avx2", "avx512"};

inline std::string nameOf(InstructionSet set)
{
    return std::string(instructionSetNames.at(static_cast<std::size_t>(set)));
}

/// Those that this processor has and this build has kernels for. The first is Portable, and the last is the
/// widest.
std::vector<InstructionSet> usableInstructionSets();

} // namespace tensorbench::embedding
