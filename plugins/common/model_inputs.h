// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/model/model_data.h"

// Reads the flags that name a model and its data, and tells the user what was taken. Needs no LibTorch.
namespace tensorbench {

template <typename T>
std::vector<T> listOf(const Job& job, const std::string& name)
{
    return job.find<std::vector<T>>(name).value_or(std::vector<T>());
}

/// The job's log, stop request and `python`.
RunContext runContext(const Job& job);

/// A file, a folder, a preset or a Hub name. Warns of the source's notes.
ModelSource findJobModel(const Job& job, const std::string& name, const std::vector<std::string>& overrides,
                         WeightsUse use = WeightsUse::IfPresent);

/// From `pathParameter`, `tokenizer` and `data_format`.
DataChoice dataChoice(const Job& job, const std::string& pathParameter = "data");

/// Warns of a tokenizer that is not the model's own, and of a --tokenizer that is not used.
ModelData openData(const Job& job, const DataChoice& choice, const ModelSource& model,
                   std::int64_t vocabulary, std::int64_t minimumTokens = 1);

/// Cuts the data by `batch_size`, `seq` and `n_batches`. Warns where the sample text stands in for the
/// user's.
ValidationSet openValidationSet(const Job& job, const DataChoice& choice, const ModelSource& model,
                                std::int64_t vocabulary);

} // namespace tensorbench
