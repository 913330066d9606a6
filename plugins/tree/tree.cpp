// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/tree/search_tasks.h"
#include "plugins/tree/task_roster.h"
#include "plugins/tree/tree_tool.h"

namespace {

void runTree(tensorbench::Job& job)
{
    using namespace tensorbench::contraction;
    if (job.has("assignment")) {
        if (!answerGreeting(job))
            searchAsTask(job);
        return;
    }
    Tree tree = openTree(job).tree;
    const ElementType type = elementTypeOf(job, !tree.values.empty());
    studyTree(job, std::move(tree), type);
}

} // namespace

TENSORBENCH_PLUGIN(runTree)
