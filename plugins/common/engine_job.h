// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/model/sizer.h"
#include "plugins/common/model_inputs.h"

// Reads the flags that choose an engine, and tells the user which one runs. Needs no LibTorch.
namespace tensorbench {

/// From `engine`, `script`, `python`, `trust_remote_code`, `device`, `threads`, `seed` and `seq`.
models::ModelOptions sizingOptions(const Job& job);

/// Before a model is opened.
void announceModel(const Job& job, const ModelSource& source, const models::ModelOptions& options);
/// After it: records its engine, and warns of all that could make its figures wrong.
void recordModel(const Job& job, const ModelSource& source, const models::ModelOptions& options,
                 const models::Traits& traits);

/// Opens a sizer between those two.
std::unique_ptr<models::Sizer> openJobSizer(const Job& job, const ModelSource& source,
                                            const models::ModelOptions& options);
/// A second sizer, for the recipes that the native engine lacks. It records only the libraries' versions.
std::unique_ptr<models::Sizer> openSizerInPython(const Job& job, const ModelSource& source,
                                                 models::ModelOptions options);

} // namespace tensorbench
