// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/base/gpus.h"

#include <optional>
#include <string>

// What --device means on this machine, for every tool and both engines. Nothing here needs LibTorch.
namespace tensorbench {

/// A value of --device.
struct DeviceRequest {
    /// "auto", "cpu", "cuda", "gpu" or "cuda:N". Throws BadInput for anything else.
    explicit DeviceRequest(const std::string& value);

    std::string name;
    bool isAuto = false;
    std::optional<std::int64_t> gpu{}; ///< The card that is demanded.
};

struct DeviceChoice {
    std::optional<int> gpu{}; ///< N of cuda:N, or nothing for the CPU.
    /// For the report, where `auto` passed over a card: which, why, and the remedy.
    std::string warning{};
};

/// `auto` takes the first card that the build can use. For a demanded card that it cannot use, this throws
/// BadInput with the reason and the remedy. An empty `build` stands for a program that brings its own CUDA.
DeviceChoice chooseGpu(const DeviceRequest& request, const std::optional<TorchBuild>& build);

/// For when chooseGpu() gave a card, and PyTorch then did not find it. Returns the warning, or throws.
std::string explainFailedStart(const DeviceRequest& request, const TorchBuild& build);

/// The reason and the remedy, or nothing if the build can use this card of machineGpus().
std::optional<std::string> whyUnusable(const GpuCard& card, const TorchBuild& build);
/// The same for what keeps every program from the cards.
std::optional<std::string> whyNoGpuAccess();

/// "535.183.01 (CUDA 12.2)", or as much of that as is known.
std::string describeGpuDriver();

} // namespace tensorbench
