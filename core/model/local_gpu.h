// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/memory/allocator/target.h"
#include "core/model/model_options.h"

namespace tensorbench::models {

/// The GPU that `options.device` means, or nothing for the CPU. LibTorch judges that, or the model's Python
/// where the options or a missing LibTorch call for that engine. Warns, or throws BadInput, as chooseGpu()
/// does. The default limit is all that is free on the card.
std::optional<memory::Target> findLocalGpu(const ModelSource& source, const ModelOptions& options,
                                           std::optional<std::int64_t> limit);

} // namespace tensorbench::models
