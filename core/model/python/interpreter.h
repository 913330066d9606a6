// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace tensorbench::models {

/// The libraries, named as they are imported, that the interpreter lacks or has in too old a release.
std::vector<std::string> missingLibraries(const std::string& interpreter,
                                          const std::vector<std::string>& libraries);

/// The program that `name` stands for: one on PATH, a path, or a virtual environment's. Throws BadInput.
std::string namedInterpreter(const std::string& name);

/// The first interpreter that has the libraries: `preferred`, the user's active one, or the one that set-up
/// made. Throws BadInput if none has.
std::string findInterpreter(const std::vector<std::string>& libraries,
                            const std::optional<std::string>& preferred = std::nullopt);

} // namespace tensorbench::models
