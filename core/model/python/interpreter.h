// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace tensorbench::models {

/// Libraries are named as they are imported. Those that set-up installs beside PyTorch are these.
inline const std::vector<std::string> modelLibraries{"transformers", "tokenizers", "huggingface_hub", "peft",
                                                     "timm"};

/// Those that the interpreter lacks, or has in a release that is too old. Nothing is imported to tell.
std::vector<std::string> missingLibraries(const std::string& interpreter,
                                          const std::vector<std::string>& libraries);

/// The program that `name` stands for: one on PATH, a path, or a virtual environment's. Throws BadInput.
std::string namedInterpreter(const std::string& name);

/// The first interpreter that has the libraries: `preferred`, the user's active one, or the one that set-up
/// made. Throws BadInput if none has.
std::string findInterpreter(const std::vector<std::string>& libraries,
                            const std::optional<std::string>& preferred = std::nullopt);

} // namespace tensorbench::models
