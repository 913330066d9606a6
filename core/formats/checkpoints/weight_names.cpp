// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/formats/checkpoints/weight_names.h"

#include "core/base/text.h"

#include <fmt/format.h>

#include <array>

namespace tensorbench {

namespace {

/// By preference.
constexpr std::array<std::string_view, 12> weightsKeys{
    "model",   "state_dict",    "model_state_dict", "model_state", "module",      "net",
    "network", "model_weights", "weights",          "params",      "state.model", "ema"};

/// Left anywhere in a name by torch.compile, FSDP, activation checkpointing and Lightning Fabric.
constexpr std::array<std::string_view, 4> wrapperParts{"_orig_mod.", "_fsdp_wrapped_module.",
                                                       "_checkpoint_wrapped_module.", "_forward_module."};

bool isWrapperPart(std::string_view part)
{
    return std::ranges::find(wrapperParts, part) != wrapperParts.end();
}

/// With its dot, or all that is left.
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

bool isTrainingState(std::string_view path)
{
    const std::string key = lowerCase(firstKey(path));
    return key.find("optimizer") != std::string::npos || key == "optim" || key == "opt" ||
           key.starts_with("optim_") || key == "rng" || key.find("rng_state") != std::string::npos;
}

std::string_view belowRoot(const Checkpoint& checkpoint, const TensorView& tensor)
{
    return std::string_view(tensor.path)
        .substr(checkpoint.weightsRoot.empty() ? 0 : checkpoint.weightsRoot.size() + 1);
}

bool anyPathHas(const Checkpoint& checkpoint, std::initializer_list<std::string_view> marks)
{
    return std::ranges::any_of(checkpoint.tensors, [&](const TensorView& tensor) {
        return std::ranges::any_of(
            marks, [&](std::string_view mark) { return tensor.path.find(mark) != std::string::npos; });
    });
}

} // namespace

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
            if (!isTrainingState(tensor.path))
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

bool Checkpoint::isWeight(const TensorView& tensor) const
{
    if (weightsRoot.empty())
        return !isTrainingState(tensor.path);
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
