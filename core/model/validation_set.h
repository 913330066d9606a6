// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/model/model_data.h"
#include "core/model/windows.h"

namespace tensorbench {

struct ValidationSet {
    ModelData data;
    Windows windows;
};

/// Cuts the data by the job's `batch_size`, `seq` and `n_batches`, and tells the user what stood in for their
/// data and which windows were shrunk or moved.
ValidationSet openValidationSet(const Job& job, const DataChoice& choice, const ModelSource& model,
                                std::int64_t vocabulary);

} // namespace tensorbench
