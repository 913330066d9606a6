// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/model/model.h"
#include "core/model/model_options.h"
#include "core/model/native/network.h"

#include <memory>

namespace tensorbench::models {

/// Picks the engine and opens the model in it. A source without a checkpoint gets fresh weights.
/// Throws BadInput.
std::unique_ptr<Model> openModel(const ModelSource& source, const ModelOptions& options);

/// The host memory that the options' work takes, without activations.
double bytesNeeded(const Traits& traits, const ModelOptions& options);

// The parts of openModel().
std::unique_ptr<Model> openNativeModel(const ModelSource& source, const ModelOptions& options);
std::unique_ptr<Model> openPythonModel(const ModelSource& source, const ModelOptions& options);
/// An engine calls this before it makes any weights. Throws BadInput where the model cannot take the options.
void requireRoom(const std::string& name, const Traits& traits, const ModelOptions& options);

} // namespace tensorbench::models
