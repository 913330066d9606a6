// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <filesystem>
#include <string>

namespace tensorbench {

enum class FileKind { Unknown, Checkpoint, Config, Tree, Network, Shapes, Tokens, Text, Script, Report, Job };

/// As manifests spell it under `opens`: "checkpoint", "config" and so on.
std::string fileKindName(FileKind kind);

/// Recognises a file or folder by its content, to route a drop. It reads the file, so it is not for
/// the GUI thread. A broken checkpoint counts as a checkpoint: that reader says best what is wrong.
FileKind identifyFile(const std::filesystem::path& path);

} // namespace tensorbench
