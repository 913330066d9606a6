// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/tree/tree_tool.h"

namespace {

void runTree(tensorbench::Job& job)
{
    using namespace tensorbench::contraction;
    Tree tree = openTree(job).tree;
    const ElementType type = elementTypeOf(job, !tree.values.empty());
    studyTree(job, std::move(tree), type);
}

} // namespace

TENSORBENCH_PLUGIN(runTree)
