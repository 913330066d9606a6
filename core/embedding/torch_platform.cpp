// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/units.h"
#include "core/embedding/kernels/cuda_lookup.h"
#include "core/embedding/platform.h"
#include "core/embedding/rivals/fbgemm_lookup.h"
#include "core/embedding/rivals/torch_lookup.h"

#include <ATen/Context.h>
#include <ATen/DeviceAccelerator.h>
#include <ATen/Parallel.h>
#include <fmt/format.h>

namespace tensorbench::embedding {
namespace {

void addFbgemm(Lineup& lineup, const Problem& problem, ThreadTeam& team)
{
    if (!hasFbgemm()) {
        lineup.warnings.emplace_back("This LibTorch was built without FBGEMM, so FBGEMM is not in the race.");
        return;
    }
    if (problem.outputType == OutputType::Int8 && !problem.copiesRows()) {
        lineup.warnings.emplace_back(
            "FBGEMM is not in the race: it writes pooled int8 output only on a GPU.");
        return;
    }
    Entrant entrant{Role::Fbgemm, "fbgemm", {}};
    for (const WorkSplit split : {WorkSplit::NextTable, WorkSplit::ByTables, WorkSplit::ByBags}) {
        if (split == WorkSplit::NextTable || team.size() > 1)
            entrant.variants.emplace_back(
                [&problem, &team, split] { return fbgemmLookup(problem, team, split); });
    }
    lineup.entrants.push_back(std::move(entrant));
}

Entrant torchEntrant(const Problem& problem, c10::Device device, const ThreadTeam* team = nullptr)
{
    const TorchRoute route = usualRoute(problem, device);
    return {Role::PyTorch,
            route == TorchRoute::Composed ? "pytorch_composed" : "pytorch",
            {[&problem, device, route, team] { return torchLookup(problem, device, route, team); }},
            Arithmetic::Half};
}

} // namespace

Platform comparingCpuPlatform(InstructionSet set)
{
    const auto lineup = [set](const Problem& problem, ThreadTeam& team, double spareBytes) {
        Lineup all = cpuPlatform(set).lineup(problem, team, spareBytes);
        addFbgemm(all, problem, team);
        at::set_num_threads(team.size());
        const auto copy = static_cast<double>(repackedBytes(problem.layout()));
        if (copy == 0 || copy <= spareBytes)
            all.entrants.push_back(torchEntrant(problem, c10::kCPU, &team));
        else
            all.warnings.push_back(
                fmt::format("PyTorch is not in the race: its operators need a copy of the tables in "
                            "their own layout, and there is no room for another {}.",
                            formatBytes(copy)));
        return all;
    };
    return {.lineup = lineup};
}

std::optional<Platform> gpuPlatform(int deviceIndex, bool compare)
{
    if (!at::hasCUDA() || deviceIndex >= static_cast<int>(at::getNumGPUs()))
        return std::nullopt;
    const c10::Device device(c10::kCUDA, static_cast<c10::DeviceIndex>(deviceIndex));
    at::globalContext().lazyInitDevice(c10::kCUDA);
    at::accelerator::setDeviceIndex(device.index());

    const auto lineup = [device, compare](const Problem& problem, ThreadTeam&, double) {
        Lineup all;
        all.entrants.push_back(
            {Role::Ours, "cuda", {[&problem, device] { return cudaLookup(problem, device); }}});
        if (compare) {
            all.entrants.push_back(torchEntrant(problem, device));
            all.warnings.emplace_back(
                "FBGEMM's GPU kernels are not in LibTorch. To time them, use --benchmark-path.");
        }
        return all;
    };
    // In a comparison, each of the two has its own copy of the tables.
    const std::uint64_t freeBytes = at::accelerator::getMemoryInfo(device.index()).first;
    return Platform{.device = device.str(), .deviceBytes = freeBytes / (compare ? 2 : 1), .lineup = lineup};
}

} // namespace tensorbench::embedding
