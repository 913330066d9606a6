// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/formats/checkpoints/weight_names.h"

#include "core/base/text.h"

#include <fmt/format.h>

#include <array>

namespace tensorbench {

namespace {

/// The keys under which training code saves the weights, in order of preference.
constexpr std::array<std::string_view, 12> weightsKeys{
    "model",   "state_dict",    "model_state_dict", "model_state", "module",      "net",
    "network", "model_weights", "weights",          "params",      "state.model", "ema"};

/// torch.compile, FSDP, activation checkpointing and Lightning Fabric insert these anywhere in a name.
constexpr std::array<std::string_view, 4> wrapperParts{"_orig_mod.", "_fsdp_wrapped_module.",
                                                       "_checkpoint_wrapped_module.", "_forward_module."};

bool isWrapperPart(std::string_view part)
{
    return std::ranges::find(wrapperParts, part) != wrapperParts.end();
}

/// Removes and returns the first part of the name, with its dot.
std::string_view takePart(std::string_view& name)
{
    const std::string_view part = name.substr(0, std::min(name.find('.'), name.size() - 1) + 1);
    name.remove_prefix(part.size());
    return part;
}

std::string_view firstKey(std::string_view path)
{
    return path.substr(0, path.find('.'));
}

bool containsAny(std::string_view text, std::initializer_list<std::string_view> words)
{
    return std::ranges::any_of(words, [&](std::string_view word) { return text.find(word) != text.npos; });
}

std::string_view belowRoot(const Checkpoint& checkpoint, const TensorView& tensor)
{
    return std::string_view(tensor.path)
        .substr(checkpoint.weightsRoot.empty() ? 0 : checkpoint.weightsRoot.size() + 1);
}

bool anyPathHas(const Checkpoint& checkpoint, std::initializer_list<std::string_view> marks)
{
    return std::ranges::any_of(checkpoint.tensors,
                               [&](const TensorView& tensor) { return containsAny(tensor.path, marks); });
}

} // namespace

bool isNamedAsTrainingState(const TensorView& tensor)
{
    const std::string_view path = tensor.path;
    const std::string key = lowerCase(firstKey(path));
    if (key == "optim" || key == "opt" || key == "rng" || key.starts_with("optim_") ||
        containsAny(key, {"optimizer", "rng_state", "random_state", "_manual_seed"}))
        return true;
    // A flattened optimizer, as in a safetensors file, shows only in names such as "g.state.0.exp_avg".
    const std::string_view last = path.substr(path.rfind('.') + 1);
    if (containsAny(last, {"exp_avg", "momentum_buffer", "square_avg"}))
        return true;
    if (!tensor.shape.empty())
        return false;
    return (last == "step" && (path.starts_with("state.") || containsAny(path, {".state."}))) ||
           (last == path && (key.ends_with("loss") || key.ends_with("step") || key.ends_with("epoch")));
}

std::string chooseWeightsRoot(const std::vector<TensorView>& tensors, const std::set<std::string>& subtrees)
{
    const auto knownChild = [&](const std::string& prefix) -> std::string {
        for (const std::string_view key : weightsKeys) {
            if (std::string path = prefix + std::string(key); subtrees.contains(path))
                return path;
        }
        return {};
    };
    std::string root = knownChild("");
    if (root.empty()) {
        std::set<std::string_view> keys;
        for (const TensorView& tensor : tensors) {
            if (!tensor.isTrainingState)
                keys.insert(firstKey(tensor.path));
        }
        if (keys.size() != 1 || !subtrees.contains(std::string(*keys.begin())))
            return {};
        root = *keys.begin();
    }
    const std::string inner = knownChild(root + ".");
    return inner.empty() ? root : inner;
}

std::string findWrapperPrefix(const Checkpoint& checkpoint)
{
    std::optional<std::string_view> common;
    for (const TensorView& tensor : checkpoint.tensors) {
        if (!checkpoint.isWeight(tensor))
            continue;
        const std::string_view name = belowRoot(checkpoint, tensor);
        common = name.substr(0, std::ranges::mismatch(name, common.value_or(name)).in1 - name.begin());
    }
    const std::string_view shared = common.value_or("");
    // A LightningModule holds the network in an attribute.
    const bool isLightning = checkpoint.metadata.values.contains("pytorch-lightning_version");
    std::size_t length = 0;
    for (std::string_view rest = shared; !rest.empty();) {
        const bool isFirst = rest.size() == shared.size();
        const std::string_view part = takePart(rest);
        if (isWrapperPart(part) || part == "module." || (isLightning && isFirst && part == "model."))
            length = shared.size() - rest.size();
    }
    return std::string(shared.substr(0, length));
}

bool Checkpoint::isRankShard() const
{
    return std::ranges::any_of(tensors,
                               [](const TensorView& tensor) { return tensor.wholeShape.has_value(); });
}

bool Checkpoint::isWeight(const TensorView& tensor) const
{
    if (tensor.isTrainingState || weightsRoot.empty())
        return !tensor.isTrainingState;
    return tensor.path.size() > weightsRoot.size() && tensor.path.starts_with(weightsRoot) &&
           tensor.path[weightsRoot.size()] == '.';
}

std::string Checkpoint::weightName(const TensorView& tensor) const
{
    std::string name;
    for (std::string_view rest = belowRoot(*this, tensor).substr(wrapperPrefix.size()); !rest.empty();) {
        if (const std::string_view part = takePart(rest); !isWrapperPart(part))
            name += part;
    }
    return name;
}

std::vector<TensorView> Checkpoint::weights() const
{
    std::vector<TensorView> found;
    for (const TensorView& tensor : tensors) {
        if (isWeight(tensor))
            found.emplace_back(tensor).path = weightName(tensor);
    }
    return found;
}

std::optional<std::string> whyNotPlainWeights(const Checkpoint& checkpoint)
{
    const std::string origin = checkpoint.path.string();
    if (checkpoint.isRankShard())
        return fmt::format(
            "{} is one shard{} of a distributed model: it holds only this rank's slice of each tensor. "
            "For the whole model, save a full state dict, or join the ranks' files.",
            origin, checkpoint.rankCount > 1 ? fmt::format(" of {}", checkpoint.rankCount) : "");
    if (anyPathHas(checkpoint,
                   {".lora_A", ".lora_B", ".lora_embedding_A", ".lora_down.", ".lora_up.", ".lora_a"}))
        return fmt::format(
            "{} is a LoRA adapter, which holds changes to a model rather than the model. Merge it "
            "into its base model (merge_and_unload in PEFT) and use the result.",
            origin);

    const Json& config = checkpoint.config;
    const Json quantisation =
        config.contains("quantization_config") ? config.at("quantization_config") : Json();
    if (quantisation.is_object() || checkpoint.hasQuantisedTensors ||
        anyPathHas(checkpoint, {".qweight", ".qzeros", ".absmax", ".SCB", ".weight_scale", ".weight_packed",
                                "._packed_params"})) {
        const bool namesMethod =
            quantisation.contains("quant_method") && quantisation.at("quant_method").is_string();
        return fmt::format(
            "{} is a quantised model{}: its tensors are codes and scales rather than weights. Use the "
            "model that it was made from, or dequantise it.",
            origin,
            namesMethod ? fmt::format(" ({})", quantisation.at("quant_method").get<std::string>()) : "");
    }
    return std::nullopt;
}

} // namespace tensorbench
