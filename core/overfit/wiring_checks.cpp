// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/overfit/checks.h"

#include <fmt/format.h>

namespace tensorbench::overfit {
namespace {

using Kind = models::UnregisteredTensor::Kind;

std::string nameOfLayer(const std::string& path)
{
    return path.empty() ? "the model's own forward()" : path;
}

std::vector<std::string> namesOf(const models::Wiring& wiring, Kind kind)
{
    std::vector<std::string> names;
    for (const models::UnregisteredTensor& tensor : wiring.unregistered) {
        if (tensor.kind == kind)
            names.push_back(nameOfLayer(tensor.name));
    }
    return names;
}

} // namespace

Finding checkRegistration(const Subject& subject, const models::Wiring& wiring)
{
    if (const auto names = namesOf(wiring, Kind::Trainable); !names.empty()) {
        return {Result::Fail,
                fmt::format("The forward pass uses {} that parameters() and state_dict() leave out: {}",
                            tensorCount(names.size()), listed(names))};
    }
    if (const auto names = namesOf(wiring, Kind::Foreign); !names.empty()) {
        return {Result::Fail,
                fmt::format("Weights that belong to no layer of the model are used in {}", listed(names)),
                "Look for a layer that is made inside forward(), or kept in a global. Make it in __init__, "
                "and assign it to an attribute."};
    }
    if (const auto names = namesOf(wiring, Kind::Random); !names.empty()) {
        return {Result::Fail,
                fmt::format(
                    "The forward pass uses {} of random values that training and state_dict() leave out: {}",
                    tensorCount(names.size()), listed(names)),
                "Wrap a tensor in nn.Parameter to train it, or keep it fixed with register_buffer()."};
    }
    return {Result::Pass, subject.traits().engine == models::Engine::Native
                              ? "The native engine takes every weight from its list of parameters"
                              : "Every weight that the forward pass reads is a parameter or a buffer"};
}

Finding checkSingleSoftmax(const models::Wiring& wiring)
{
    if (wiring.crossEntropy.empty())
        return {Result::Skipped, "The loss calls none of PyTorch's cross-entropies"};
    if (wiring.squashing.empty())
        return {Result::Pass,
                fmt::format("The scores that reach {} are not probabilities yet", wiring.crossEntropy)};
    const std::string evidence = fmt::format("A {} comes before the cross-entropy: {} is given probabilities",
                                             wiring.squashing, wiring.crossEntropy);
    if (wiring.crossEntropy == "nll_loss")
        return {Result::Fail, evidence, "nll_loss takes log-probabilities: use log_softmax."};
    return {Result::Fail, evidence,
            fmt::format("Remove the {} from the model's output: {} takes raw logits.", wiring.squashing,
                        wiring.crossEntropy)};
}

Finding checkDeterminism(const Subject& subject)
{
    const models::EvaluationNoise noise = subject.model().evaluationNoise(subject.checkBatch());
    if (noise.change == 0)
        return {Result::Pass, "In evaluation mode, two seeds give the same outputs"};
    const std::string layer = nameOfLayer(noise.layer);
    if (!noise.followsSeed) {
        return {.evidence = fmt::format(
                    "In evaluation mode, the output of {} changes from pass to pass even with one seed, "
                    "so it keeps a state or has a random generator of its own",
                    layer),
                .isSuspicious = true};
    }
    if (noise.isGaussian && !subject.isLanguageModel()) {
        return {.evidence = fmt::format(
                    "In evaluation mode, {} is random and the model draws Gaussian noise, which is "
                    "right only for one that samples, such as a VAE",
                    layer),
                .isSuspicious = true};
    }
    return {Result::Fail,
            fmt::format(
                "In evaluation mode, {} is still random: another seed moves its output by {:.2g} of its size",
                layer, noise.change)};
}

std::optional<std::string> suspectReusedLayers(const Subject& subject, const models::Wiring& wiring)
{
    std::vector<std::string> layers;
    for (const auto& [name, calls] : wiring.reusedLayers) {
        const bool isRecurrent =
            subject.isLanguageModel() && calls >= subject.text().positions() - 1 && calls > 2;
        if (!isRecurrent)
            layers.push_back(fmt::format("{} runs {} times", name, calls));
    }
    if (layers.empty())
        return std::nullopt;
    return fmt::format(
        "One layer is used several times, so those places share their weights: {} in a forward pass. "
        "Unless that is meant, build a layer for each place; [layer] * n repeats the same one.",
        listed(layers));
}

std::optional<std::string> suspectConstantLabels(const Subject& subject, const models::Wiring& wiring)
{
    // A few samples often share a class by chance, and this many hardly ever do.
    constexpr std::int64_t enoughRows = 16;
    const std::int64_t rows = subject.batch().rows;
    if (subject.isLanguageModel() || wiring.constantLabels.empty())
        return std::nullopt;
    const std::string labels = rows >= enoughRows
                                   ? wiring.constantLabels
                                   : subject.model().wiring({.rows = enoughRows}).constantLabels;
    if (!labels.empty()) {
        return fmt::format(
            "The labels are constant: all {} samples from make_batch have {} as their label. A model "
            "can learn that without reading its input, so look at how the labels are made.",
            std::max(rows, enoughRows), labels);
    }
    if (rows == 1)
        return std::nullopt;
    return fmt::format(
        "The {} samples of this batch happen to have one label, so memorising them proves little. "
        "Give a larger batch size, or another seed.",
        rows);
}

std::optional<std::string> suspectMissingPositions(const Subject& subject)
{
    const auto layer = subject.model().orderBlindLayer(subject.checkBatch());
    if (!layer)
        return std::nullopt;
    return fmt::format(
        "The model seems to have no position information: {}. Unless order is meant to be ignored, add "
        "position embeddings, or apply RoPE to both queries and keys.",
        subject.isLanguageModel()
            ? fmt::format("{}, the first layer whose output depends on earlier tokens, gives the same for "
                          "any order of them",
                          nameOfLayer(*layer))
            : fmt::format("reversing the tokens or patches that leave {} does not change its outputs",
                          nameOfLayer(*layer)));
}

} // namespace tensorbench::overfit
