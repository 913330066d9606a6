// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <string>

namespace tensorbench::doctor {

/// Fit for a public bug report: without the home folder, the user's name in other paths, passwords in URLs,
/// and the values of environment variables whose names suggest a secret.
std::string redacted(std::string text);

} // namespace tensorbench::doctor
