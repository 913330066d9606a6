// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/job/manifest.h"

// Finds the parameters that have no effect, from the `needs` that a manifest declares.
namespace tensorbench {

/// Reads "verify or not mode=predict".
Requirement parseRequirement(const std::string& text);

bool areMet(const std::vector<Requirement>& requirements, const Json& values);

/// Why the parameter has no effect among these resolved values: "without --verify" or "with --batches".
std::optional<std::string> whyUnused(const Manifest& tool, const Parameter& parameter, const Json& values);

/// The manifest's `print_tables`, without those such as "tensors if not compare" whose condition is false.
std::vector<std::string> tablesToPrint(const Manifest& tool, const Json& values);

/// A warning for each parameter that has no effect and differs from its default. Defaults get none,
/// because a saved job lists them all.
std::vector<std::string> unusedParameterWarnings(const Manifest& tool, const Json& values);

/// Resets the parameters that have no effect to their defaults.
Json withoutUnusedParameters(const Manifest& tool, Json values);

} // namespace tensorbench
