// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/platform.h"
#include "plugins/embed/read_experiment.h"

namespace tensorbench::embedding {

/// The whole tool. Its two modules differ only in the platforms that they can offer.
void runTool(const Job& job, const Platform& platform);

} // namespace tensorbench::embedding
