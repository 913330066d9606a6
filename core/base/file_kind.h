// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

// Recognises files by their content.

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace tensorbench {

/// How a file is encoded. `Text` includes an empty file, and `Zip` is what torch.save writes.
enum class FileFormat { Binary, Text, Safetensors, Zip, TorchLegacy, Pickle, NumPy, Pdf };

/// sniffFormat() and describeWrongFile() need this much of a file's start.
inline constexpr std::size_t sniffedBytes = 2048;

FileFormat sniffFormat(std::string_view content);
bool isCheckpointFormat(FileFormat format);
bool isGguf(std::string_view content);
/// What torch.cuda.memory._dump_snapshot() saves.
bool isMemorySnapshot(std::string_view content);

/// Recognises files that one tool reads at most: an empty file, a Git LFS pointer, an error page, an archive,
/// another model format. The text follows the file's name: "is a Git LFS pointer, not the file itself. ...".
std::optional<std::string> describeWrongFile(std::string_view content);

/// What a file holds.
enum class FileKind {
    Unknown,
    Checkpoint,
    Config,
    TrainingConfig,
    Tree,
    Network,
    Shapes,
    Tokens,
    Text,
    DataSet,
    Script,
    Report,
    Job,
    Pdf,
    Snapshot
};

/// As manifests spell it under `opens`: "checkpoint", "config" and so on.
std::string fileKindName(FileKind kind);

/// May parse the whole file, so do not call it on the GUI thread. A folder or a damaged checkpoint counts as
/// a checkpoint, whose reader then says what is wrong.
FileKind identifyFile(const std::filesystem::path& path);

/// By its extension. A .bin file may hold tokens just as well.
bool isNamedAsWeights(const std::filesystem::path& path);
bool isShardIndexName(const std::filesystem::path& path);

} // namespace tensorbench
