// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/model/model_options.h"
#include "core/model/python/python_process.h"

// How the Python engine starts for a model, and what is known of the model before it is built.
namespace tensorbench::models {

/// "transformers" or "timm".
std::string libraryOf(const ModelSource& source);
/// Throws BadInput if there is none with the libraries that the model needs.
std::string interpreterFor(const ModelSource& source, const ModelOptions& options);
PythonLaunch launchFor(const ModelSource& source, const ModelOptions& options);

struct PythonDescription {
    Traits traits{};
    Json config{}; ///< What the source's build() gets.
    Json reply{};  ///< Of a library source's describe().
};

PythonDescription describeScript(const ModelSource& source, const ModelOptions& options,
                                 const PythonLaunch& launch);
/// With `options.shallow`, this describes the shallow copy.
PythonDescription describeLibraryModel(const ModelSource& source, const ModelOptions& options,
                                       const PythonLaunch& launch, PythonProcess& process);

} // namespace tensorbench::models
