// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/grow/grow_job.h"

#include <fmt/format.h>

namespace tensorbench::growth {
namespace {

void growUnchecked(Job& job)
{
    GrowJob growth(job);
    if (job.get<bool>("plan")) {
        job.answer(fmt::format("This would grow the model {}: {} layers of width {}.{}", growth.change(),
                               growth.grown().shape.layers, growth.grown().shape.width, growth.newParts()));
        return;
    }
    growth.reserveOutput();
    growth.stage();
    growth.commit("");
}

} // namespace
} // namespace tensorbench::growth

TENSORBENCH_PLUGIN(tensorbench::growth::growUnchecked)
