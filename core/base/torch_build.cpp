// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/torch_build.h"

#include "core/base/documents.h"
#include "core/base/input_file.h"
#include "core/base/installation.h"
#include "core/base/text.h"

#include <fmt/format.h>

#include <sys/utsname.h>

#include <algorithm>
#include <charconv>

namespace tensorbench {
namespace {

const Json& torchBuildTable()
{
    static const Json table = readDocument(resourcesFolder() / "torch_builds.json");
    return table;
}

int leadingNumber(std::string_view text)
{
    int number = 0;
    std::from_chars(text.data(), text.data() + text.size(), number);
    return number;
}

int parseCudaVersion(std::string_view text)
{
    const std::size_t dot = text.find('.');
    return dot == text.npos ? 0 : leadingNumber(text) * 1000 + leadingNumber(text.substr(dot + 1)) * 10;
}

std::vector<std::string> linesIfPresent(const std::filesystem::path& file)
{
    std::error_code missing;
    return split(std::filesystem::is_regular_file(file, missing) ? readTextFile(file) : "", "\n");
}

int installedCudaVersion(const std::filesystem::path& folder)
{
    // cuda: Optional[str] = '13.0'
    for (const std::string& line : linesIfPresent(folder / "version.py")) {
        if (const auto parts = split(line, "'\""); line.starts_with("cuda") && parts.size() > 1)
            return parseCudaVersion(parts[1]);
    }
    // LibTorch's archive has no Python files, but this one: 2.14.1+cu126
    for (const std::string& line : linesIfPresent(folder / "build-version")) {
        if (const std::size_t tag = line.find("+cu"); tag != line.npos) {
            const int digits = leadingNumber(line.substr(tag + 3));
            return digits / 10 * 1000 + digits % 10 * 10;
        }
    }
    return 0;
}

/// The header records the compiler's flags: "-gencode;arch=compute_75,code=sm_75;...,code=compute_120".
void readCompiledCapabilities(TorchBuild& build)
{
    for (const std::string& line : linesIfPresent(build.folder / "include/ATen/cuda/CUDAConfig.h")) {
        if (!line.starts_with("#define NVCC_FLAGS_EXTRA"))
            continue;
        for (const std::string& flag : split(line, ";, \"")) {
            if (flag.starts_with("code=sm_"))
                build.kernels.push_back(leadingNumber(flag.substr(flag.find('_') + 1)));
            else if (flag.starts_with("code=compute_"))
                build.ptx.push_back(leadingNumber(flag.substr(flag.find('_') + 1)));
        }
    }
}

} // namespace

std::string TorchBuild::name() const
{
    return !hasCuda ? "CPU" : cudaVersion == 0 ? "CUDA" : "CUDA " + formatCudaVersion(cudaVersion);
}

TorchBuild readTorchBuild(const std::filesystem::path& folder)
{
    std::error_code missing;
    TorchBuild build{.cudaVersion = installedCudaVersion(folder), .folder = folder};
    build.hasCuda =
        build.cudaVersion > 0 || std::filesystem::exists(folder / "lib/libtorch_cuda.so", missing);
    if (build.hasCuda)
        readCompiledCapabilities(build);
    return build;
}

bool isInstalledBySetup(const TorchBuild& build)
{
    std::error_code missing;
    const std::string venv = std::filesystem::canonical(userDataFolder() / "venv", missing).string() + "/";
    return !missing && std::filesystem::canonical(build.folder, missing).string().starts_with(venv);
}

std::vector<TorchBuild> publishedTorchBuilds()
{
    utsname system{};
    ::uname(&system);
    std::vector<TorchBuild> builds;
    for (const Json& entry : torchBuildTable().at("builds")) {
        TorchBuild build{.hasCuda = entry.contains("cuda"),
                         .tag = entry.at("tag"),
                         .downloadGigabytes = entry.at("download_gb")};
        if (build.hasCuda) {
            const Json& kernels = memberOf(entry.at("kernels"), system.machine);
            if (kernels.is_null())
                continue;
            build.cudaVersion = parseCudaVersion(entry.at("cuda").get<std::string>());
            kernels.get_to(build.kernels);
        }
        builds.push_back(std::move(build));
    }
    return builds;
}

std::string torchDownloadRange()
{
    const auto [least, most] =
        std::ranges::minmax(publishedTorchBuilds(), {}, &TorchBuild::downloadGigabytes);
    return fmt::format("{:g} to {:g} GB", least.downloadGigabytes, most.downloadGigabytes);
}

int oldestDriverFor(int cudaVersion)
{
    return torchBuildTable().at("oldest_driver_for_cuda").value(std::to_string(cudaVersion / 1000), 0);
}

int cudaVersionOfDriver(int release)
{
    int major = 9; // For the drivers that are older than the table.
    for (const auto& entry : torchBuildTable().at("oldest_driver_for_cuda").items()) {
        if (release >= entry.value().get<int>())
            major = std::max(major, leadingNumber(entry.key()));
    }
    return major * 1000;
}

std::string formatCudaVersion(int cudaVersion)
{
    return fmt::format("{}.{}", cudaVersion / 1000, cudaVersion % 1000 / 10);
}

std::string formatCapability(int capability)
{
    return fmt::format("{}.{}", capability / 10, capability % 10);
}

} // namespace tensorbench
