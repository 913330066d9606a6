// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "plugins/batch/pasted_run.h"

namespace tensorbench::memory::pasted {

/// The keys of an Axolotl config, as YAML.
std::string axolotlConfig(const PastedRun& run);

} // namespace tensorbench::memory::pasted
