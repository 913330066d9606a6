// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/formats/checkpoints/checkpoint.h"

// Readers of one file's bytes. They fill in the format, tensors, metadata and weights root, and throw
// BadInput, in which `origin` names the file. openCheckpoint() adds what lies around the file.
namespace tensorbench {

/// A file of any of these formats. Other files are refused as what they are.
Checkpoint readCheckpointFile(const Storage& file, const std::string& origin,
                              Formats formats = Formats::Loadable);

Checkpoint readSafetensors(const Storage& file, const std::string& origin);
Checkpoint readTorchZip(const Storage& file, const std::string& origin);
Checkpoint readTorchLegacy(const Storage& file, const std::string& origin);
Checkpoint readGguf(const Storage& file, const std::string& origin);
/// The .metadata file of torch.distributed.checkpoint, whose data files are in `folder`.
Checkpoint readDistributedIndex(const Storage& file, const std::filesystem::path& folder,
                                const std::string& origin);

} // namespace tensorbench
