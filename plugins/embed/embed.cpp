// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/embed/embed_tool.h"

namespace tensorbench::embedding {
namespace {

void runWithoutTorch(Job& job)
{
    runTool(job, cpuPlatform(wantedInstructionSet(job)));
}

} // namespace
} // namespace tensorbench::embedding

TENSORBENCH_PLUGIN(tensorbench::embedding::runWithoutTorch)
