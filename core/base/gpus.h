// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/base/torch_build.h"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// This machine's NVIDIA driver and cards, and which builds of PyTorch can use them. Nothing here needs
// LibTorch. gpu_choice.h turns --device into one of the cards.
namespace tensorbench {

struct GpuCard {
    std::string name{};
    int capability = 0;            ///< 86 is 8.6. Zero if unknown.
    std::uint64_t memoryBytes = 0; ///< Zero if unknown.
};

/// Whether any CUDA program could reach a card, whatever it was built with.
enum class GpuAccess : std::uint8_t {
    Open,
    NoGpu,
    SwitchedOff, ///< CUDA_VISIBLE_DEVICES is empty or negative, which asks for no GPU.
    Misnamed,    ///< CUDA_VISIBLE_DEVICES names no card of this machine.
    NoLibrary,   ///< nvidia-smi lists cards, but libcuda.so.1 cannot be loaded.
    StubLibrary, ///< The toolkit's stub is loaded in place of the driver's libcuda.so.1.
    DriverFails,
};

struct MachineGpus {
    GpuAccess access = GpuAccess::NoGpu;
    /// With open access, cards[N] is cuda:N. Otherwise they are those that nvidia-smi lists.
    std::vector<GpuCard> cards{};
    int cudaVersion = 0; ///< The newest that the driver supports: 12020 is 12.2. Zero if unknown.
    std::string fault{}; ///< The failing driver's own message.
};

/// Asks the driver's library, and nvidia-smi where that shows no card. The answer is kept for the process.
const MachineGpus& machineGpus();
/// "535.183.01", or empty if unknown. It runs nvidia-smi, which can take seconds.
std::string gpuDriverRelease();

enum class BuildFit : std::uint8_t { Fits, NoCuda, NoKernels, DriverTooOld };

/// What is unknown about the build, the card or the driver is no obstacle.
BuildFit fitOf(const TorchBuild& build, const GpuCard& card, int driverCudaVersion);

/// The published build that set-up would put in place of `installed`, as it serves a newer card, or else
/// more cards. resources/torch_setup has the same rule, since set-up runs before anything is compiled.
std::optional<TorchBuild> betterTorchBuild(const TorchBuild& installed, const MachineGpus& gpus);

} // namespace tensorbench
