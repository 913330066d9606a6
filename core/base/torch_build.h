// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <filesystem>
#include <string>
#include <vector>

// Builds of PyTorch, described without loading them. CUDA's versions are written as its driver writes them
// (12060 is 12.6), and compute capabilities as its compiler does (86 is 8.6).
namespace tensorbench {

struct TorchBuild {
    bool hasCuda = false;
    int cudaVersion = 0;        ///< Zero if unknown.
    std::vector<int> kernels{}; ///< The capabilities that it has machine code for. Empty if unknown.
    std::vector<int> ptx{};     ///< Those that it has PTX for, which the driver compiles for later cards.

    std::filesystem::path folder{}; ///< Of an installed build.
    std::string tag{};              ///< Of a published build: "cu126".
    double downloadGigabytes = 0;   ///< Of a published build, with all that set-up installs beside it.

    std::string name() const; ///< "CUDA 12.6", "CPU"
};

/// `folder` is Python's package `torch`, or an unpacked LibTorch.
TorchBuild readTorchBuild(const std::filesystem::path& folder);
bool isInstalledBySetup(const TorchBuild& build);

/// What set-up can install, the preferred build first. The table is resources/torch_builds.json.
std::vector<TorchBuild> publishedTorchBuilds();
/// What set-up downloads, before it has chosen a build: "0.3 to 4 GB".
std::string torchDownloadRange();

/// 525 for CUDA 12.6: a driver runs every release of its major version. Zero if the table lacks it.
int oldestDriverFor(int cudaVersion);
/// 12000 for driver 535. The minor version is not known.
int cudaVersionOfDriver(int release);

std::string formatCudaVersion(int cudaVersion); ///< "12.6"
std::string formatCapability(int capability);   ///< "8.6"

} // namespace tensorbench
