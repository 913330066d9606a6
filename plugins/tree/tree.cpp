// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/tree/tree_tool.h"

namespace {

void runTree(tensorbench::Job& job)
{
    using namespace tensorbench::contraction;
    studyTree(job, openTree(job).tree, elementTypeOf(job));
}

} // namespace

TENSORBENCH_PLUGIN(runTree)
