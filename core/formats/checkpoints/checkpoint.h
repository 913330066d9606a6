// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/formats/checkpoints/checkpoint_folder.h"
#include "core/formats/checkpoints/metadata.h"
#include "core/formats/tensor_view.h"

#include <array>
#include <filesystem>

namespace tensorbench {

enum class CheckpointFormat {
    TorchZip,
    TorchLegacy,
    TorchSharded,
    Safetensors,
    SafetensorsSharded,
    Gguf,
    TorchDistributed
};

std::string formatName(CheckpointFormat format); ///< "torch_zip", "safetensors_sharded"

struct Checkpoint {
    /// The file that was read, or the index of the shards.
    std::filesystem::path path;
    CheckpointFormat format = CheckpointFormat::Safetensors;
    /// Every file that holds tensors.
    std::vector<std::filesystem::path> files;
    /// Every tensor, optimizer state included, in file order and under its full path.
    std::vector<TensorView> tensors;
    Metadata metadata;

    /// The config stored in the file or in a config.json beside it (see docs/checkpoints.md), or null.
    Json config;
    /// Empty unless the config is from a config.json, as in a Hugging Face folder.
    std::filesystem::path configPath;
    /// The key of `metadata.values` that the config is from, if any.
    std::string configKey;

    /// The subtree that holds the model's weights ("model", "state_dict"). Empty for the top level.
    std::string weightsRoot;
    /// The prefix that wrappers added to every weight's name ("_orig_mod.module.").
    std::string wrapperPrefix;
    /// Things to tell the user, such as which of several checkpoints was taken.
    std::vector<std::string> notes;
    /// True if the file has 4-bit floats, or tensors that PyTorch or torchao quantised.
    bool hasQuantisedTensors = false;
    /// For one rank's file of a distributed run, the number of ranks. 0 where it is not known.
    std::int64_t rankCount = 0;

    /// Whether it holds only one rank's slice of some tensor.
    bool isRankShard() const;
    /// False for optimizer state and whatever else lies outside the weights root.
    bool isWeight(const TensorView& tensor) const;
    /// The weight's name in the model's state_dict, without the root and the wrapper prefixes.
    std::string weightName(const TensorView& tensor) const;
    /// The weights, with those names as their paths.
    std::vector<TensorView> weights() const;
};

/// Opens a torch.save or safetensors file, an index of shards, a Hugging Face folder (or its entry in the
/// cache), or the latest in a folder of numbered checkpoints. Reads only headers. Throws BadInput.
Checkpoint openCheckpoint(const std::filesystem::path& path, Formats formats = Formats::Loadable);

/// For a LoRA adapter, a quantised model or one rank's shard: a message that says so, with the file and the
/// remedy.
std::optional<std::string> whyNotPlainWeights(const Checkpoint& checkpoint);

/// The tokenizer, chat template, processor and generation files of a model. Not config.json.
inline constexpr std::array companionNames{"tokenizer.json",
                                           "tokenizer_config.json",
                                           "tokenizer.model",
                                           "tekken.json",
                                           "special_tokens_map.json",
                                           "added_tokens.json",
                                           "vocab.json",
                                           "vocab.txt",
                                           "merges.txt",
                                           "chat_template.jinja",
                                           "chat_template.json",
                                           "preprocessor_config.json",
                                           "processor_config.json",
                                           "generation_config.json"};
/// Those that lie beside the weights.
std::vector<std::filesystem::path> companionFiles(const Checkpoint& checkpoint);
/// The tokenizer.json beside the weights, or in a folder up to two above them or in its `data` folder.
std::optional<std::filesystem::path> findTokenizer(const Checkpoint& checkpoint);
/// True if the tokenizer is beside the weights or inside `given`, the folder that the user named. Any other
/// may belong to another model.
bool isOwnTokenizer(const std::filesystem::path& tokenizer, const Checkpoint& checkpoint,
                    const std::filesystem::path& given);

} // namespace tensorbench
