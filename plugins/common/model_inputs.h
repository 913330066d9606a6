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

/// Whether `data` is a text or a data set, which Python encodes.
bool encodesData(const Job& job);

/// Warns if the tokenizer was found outside the model's folder.
void warnOfForeignTokenizer(const Job& job, const DataChoice& choice, const ModelSource& model);

/// Warns of a foreign or unused tokenizer, and of a data set that is read as plain text.
ModelData openData(const Job& job, const DataChoice& choice, const ModelSource& model,
                   std::int64_t vocabulary, std::int64_t minimumTokens = 1);

/// Like openData(), and warns where the sample text stands in for the user's.
ModelData openValidationData(const Job& job, const DataChoice& choice, const ModelSource& model,
                             std::int64_t vocabulary, std::int64_t minimumTokens);
/// From `batch_size` and `seq`, without starts.
Windows windowShape(const Job& job);
/// Cuts the data into `n_batches` windows. The user's data must fill one.
Windows cutWindows(const Job& job, const DataChoice& choice, const ModelData& data);
ValidationSet openValidationSet(const Job& job, const DataChoice& choice, const ModelSource& model,
                                std::int64_t vocabulary);

} // namespace tensorbench
