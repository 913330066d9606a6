// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/grow/grow_job.h"

#include <fmt/format.h>

namespace tensorbench::growth {
namespace {

void growUnchecked(Job& job)
{
    GrowJob growth(job);
    if (job.get<bool>("plan")) {
        job.answer(fmt::format("This would grow the model {}: {} layers of width {}.", growth.change(),
                               growth.grown().config.layers, growth.grown().config.width));
        return;
    }
    for (const char* name : {"script", "data", "train_data"}) {
        if (job.has(name))
            job.warn(fmt::format("Without --verify or --train-steps nothing is measured, so {} was not used.",
                                 job.get<std::string>(name)));
    }
    growth.reserveOutput();
    growth.stage();
    growth.commit("");
}

} // namespace
} // namespace tensorbench::growth

TENSORBENCH_PLUGIN(tensorbench::growth::growUnchecked)
