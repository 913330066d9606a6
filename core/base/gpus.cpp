// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/gpus.h"

#include "core/base/child_process.h"
#include "core/base/cuda_driver.h"
#include "core/base/installation.h"
#include "core/base/stopwatch.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <fmt/ranges.h>

#include <dlfcn.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace tensorbench {
namespace {

struct SmiListing {
    std::vector<GpuCard> cards{};
    std::string release{};
    std::string fault{};
    bool findsNoCard = false;
};

/// Reads "Tesla T4, 15360 MiB, 535.183.01, 7.5". A field may be "[N/A]", so each is known by its form.
void addSmiLine(SmiListing& listing, const std::string& line)
{
    const std::vector<std::string> fields = split(line, ",");
    GpuCard card{.name = std::string(trimmed(fields.front()))};
    bool hasRelease = false;
    for (std::size_t index = 1; index < fields.size(); ++index) {
        const std::string_view field = trimmed(fields[index]);
        const std::size_t dot = field.find('.');
        if (field.ends_with("MiB")) {
            card.memoryBytes = parseBytes(field).value_or(0);
        } else if (dot == 3 && parseInteger(field.substr(0, dot))) {
            listing.release = field;
            hasRelease = true;
        } else if (dot < 3) {
            card.capability = static_cast<int>(std::lround(parseNumber(field).value_or(0) * 10));
        }
    }
    if (hasRelease)
        listing.cards.push_back(std::move(card));
}

SmiListing runSmi(const std::string& fields)
{
    // It hangs when a card has fallen off the bus.
    constexpr int mostSeconds = 30;
    ChildProcess smi({.command = {"nvidia-smi", "--query-gpu=" + fields, "--format=csv,noheader"}});
    smi.closeInput();
    SmiListing listing;
    std::vector<std::string> lines;
    for (const Stopwatch watch; !smi.outputEnded();) {
        if (watch.seconds() > mostSeconds)
            return {.fault = fmt::format("nvidia-smi gave no answer in {} s", mostSeconds)};
        if (const auto line = smi.readLine(std::chrono::seconds(1)); line && !trimmed(line->text).empty()) {
            addSmiLine(listing, line->text);
            lines.emplace_back(trimmed(line->text));
        }
    }
    const ExitStatus status = smi.wait();
    const std::string output = fmt::format("{}", fmt::join(lines, " "));
    listing.findsNoCard = output.find("No devices were found") != output.npos;
    if (listing.cards.empty() && !listing.findsNoCard && !status.succeeded())
        listing.fault = output.empty() ? "nvidia-smi ended with " + status.describe()
                                       : fmt::format("nvidia-smi says \"{}\"", shortened(output, 300));
    return listing;
}

const SmiListing& smiListing()
{
    static const SmiListing listing = []() -> SmiListing {
        if (!findProgram("nvidia-smi"))
            return {};
        try {
            const SmiListing whole = runSmi("name,memory.total,driver_version,compute_cap");
            // Old drivers refuse the last field.
            return whole.fault.find("compute_cap") == std::string::npos
                       ? whole
                       : runSmi("name,memory.total,driver_version");
        } catch (const BadInput& error) {
            return {.fault = error.what()};
        }
    }();
    return listing;
}

std::vector<GpuCard> cardsOfDriver(void* library)
{
    int count = 0;
    callDriver("cuDeviceGetCount", &count);
    std::vector<GpuCard> cards;
    for (int index = 0; index < count; ++index) {
        const GpuModel model = gpuModel(index);
        std::size_t bytes = 0;
        if (void* const totalMemory = ::dlsym(library, "cuDeviceTotalMem_v2"))
            reinterpret_cast<int (*)(std::size_t*, int)>(totalMemory)(&bytes, index);
        cards.push_back({model.name, model.major * 10 + model.minor, bytes});
    }
    return cards;
}

/// Without cards, `access` says what would be wrong if the machine turned out to have some.
MachineGpus askDriverLibrary()
{
    constexpr int stubLibrary = 34, noDevice = 100; // CUresult
    void* const library = ::dlopen("libcuda.so.1", RTLD_LAZY);
    if (!library)
        return {.access = GpuAccess::NoLibrary};
    MachineGpus gpus{.access = GpuAccess::DriverFails};
    try {
        // This works even where cuInit fails.
        if (void* const version = ::dlsym(library, "cuDriverGetVersion"))
            reinterpret_cast<int (*)(int*)>(version)(&gpus.cudaVersion);
        const int status = driverFunction<int(unsigned)>("cuInit")(0);
        if (status == stubLibrary)
            return {.access = GpuAccess::StubLibrary};
        if (status != 0 && status != noDevice) {
            const char* text = nullptr;
            if (void* const describe = ::dlsym(library, "cuGetErrorString"))
                reinterpret_cast<int (*)(int, const char**)>(describe)(status, &text);
            gpus.fault = fmt::format("cuInit fails with \"{}\" ({})", text ? text : "unknown error", status);
            return gpus;
        }
        if (status == 0)
            gpus.cards = cardsOfDriver(library);
        if (!gpus.cards.empty())
            gpus.access = GpuAccess::Open;
        else if (std::getenv("CUDA_VISIBLE_DEVICES"))
            gpus.access = GpuAccess::Misnamed;
    } catch (const std::runtime_error& error) {
        gpus.fault = error.what();
    }
    return gpus;
}

/// False where the bus cannot be read, as in some sandboxes, and under WSL, whose cards are not on it.
bool busHasNoCard()
{
    const std::string folder =
        environmentVariable("TENSORBENCH_PCI_DEVICES").value_or("/sys/bus/pci/devices");
    std::error_code error;
    std::vector<std::string> vendors;
    for (const auto& device : std::filesystem::directory_iterator(folder, error))
        std::ifstream(device.path() / "vendor") >> vendors.emplace_back();
    const auto mayBeNvidia = [](const std::string& vendor) { return vendor.empty() || vendor == "0x10de"; };
    return !vendors.empty() && std::ranges::none_of(vendors, mayBeNvidia) &&
           !std::filesystem::exists("/dev/dxg", error);
}

bool gpusAreSwitchedOff()
{
    const char* const variable = std::getenv("CUDA_VISIBLE_DEVICES");
    const std::string value = variable ? lowerCase(trimmed(variable)) : "all";
    // Slurm writes NoDevFiles for a job that asked for no GPU.
    return value.empty() || value.starts_with('-') || value == "nodevfiles" || value == "none";
}

MachineGpus findMachineGpus()
{
    if (gpusAreSwitchedOff())
        return {.access = GpuAccess::SwitchedOff};
    MachineGpus gpus = askDriverLibrary();
    if (gpus.access == GpuAccess::Open)
        return gpus;

    const SmiListing& smi = smiListing();
    gpus.cards = smi.cards;
    if (gpus.cudaVersion == 0 && !smi.release.empty())
        gpus.cudaVersion = cudaVersionOfDriver(static_cast<int>(*parseInteger(smi.release.substr(0, 3))));
    // A cluster's login and CPU nodes often have the driver's files, which fail there for want of a card.
    if (smi.cards.empty() && !(gpus.fault.empty() && smi.fault.empty()) && busHasNoCard())
        return {.access = GpuAccess::NoGpu, .cudaVersion = gpus.cudaVersion};
    if (gpus.fault.empty() && !smi.fault.empty()) {
        gpus.access = GpuAccess::DriverFails;
        gpus.fault = smi.fault;
    } else if (gpus.fault.empty() && smi.cards.empty()) {
        // Without nvidia-smi, the variable is the only sign that a card was expected.
        if (smi.findsNoCard || gpus.access != GpuAccess::Misnamed)
            gpus.access = GpuAccess::NoGpu;
    } else if (gpus.fault.empty() && gpus.access == GpuAccess::DriverFails) {
        gpus.fault = "nvidia-smi lists a card, but CUDA finds none";
    }
    return gpus;
}

/// The newest capability that a build serves, and how many cards.
std::pair<int, int> coverageOf(const TorchBuild& build, const MachineGpus& gpus)
{
    std::pair<int, int> coverage{0, 0};
    for (const GpuCard& card : gpus.cards) {
        if (fitOf(build, card, gpus.cudaVersion) == BuildFit::Fits)
            coverage = {std::max(coverage.first, card.capability), coverage.second + 1};
    }
    return coverage;
}

} // namespace

const MachineGpus& machineGpus()
{
    static const MachineGpus gpus = findMachineGpus();
    return gpus;
}

std::string gpuDriverRelease()
{
    return smiListing().release;
}

BuildFit fitOf(const TorchBuild& build, const GpuCard& card, int driverCudaVersion)
{
    if (!build.hasCuda)
        return BuildFit::NoCuda;
    // Machine code runs on the later cards of its own generation, and PTX on all later cards.
    const bool hasMachineCode = std::ranges::any_of(build.kernels, [&](int code) {
        return code / 10 == card.capability / 10 && code <= card.capability;
    });
    const bool hasPtx = std::ranges::any_of(build.ptx, [&](int code) { return code <= card.capability; });
    const bool isKnown = card.capability > 0 && !(build.kernels.empty() && build.ptx.empty());
    if (isKnown && !hasMachineCode && !hasPtx)
        return BuildFit::NoKernels;
    if (driverCudaVersion > 0 && driverCudaVersion / 1000 < build.cudaVersion / 1000)
        return BuildFit::DriverTooOld;
    return BuildFit::Fits;
}

std::optional<TorchBuild> betterTorchBuild(const TorchBuild& installed, const MachineGpus& gpus)
{
    std::optional<TorchBuild> best;
    for (const TorchBuild& build : publishedTorchBuilds()) {
        if (coverageOf(build, gpus) > coverageOf(best.value_or(installed), gpus))
            best = build;
    }
    return best;
}

} // namespace tensorbench
