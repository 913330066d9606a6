// SPDX-License-Identifier: GPL-3.0-or-later
// choose_gpu DEVICE TORCH_FOLDER: prints the choice as JSON. The tools cannot show that a card was chosen, as
// PyTorch does not start on a mock driver.

#include "core/base/gpu_choice.h"

#include <tensorbench/plugin.h>

#include <iostream>

int main(int argc, char** argv) // NOLINT(bugprone-exception-escape): the test reports a crash.
{
    using namespace tensorbench;
    if (argc != 3)
        return 2;
    const TorchBuild build = readTorchBuild(argv[2]);
    Json result{{"better_build", betterTorchBuild(build, machineGpus()).value_or(TorchBuild()).tag},
                {"usable", Json::array()}};
    for (const GpuCard& card : machineGpus().cards)
        result["usable"].push_back(!whyUnusable(card, build));
    try {
        const DeviceChoice choice = chooseGpu(DeviceRequest(argv[1]), build);
        result["gpu"] = choice.gpu ? Json(*choice.gpu) : Json();
        result["warning"] = choice.warning;
    } catch (const BadInput& error) {
        result["error"] = error.what();
    }
    std::cout << result << '\n';
}
