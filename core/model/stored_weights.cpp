// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/stored_weights.h"

#include "core/base/errors.h"
#include "core/formats/checkpoints/checkpoint.h"

#include <algorithm>
#include <map>

namespace tensorbench {
namespace {

/// Older releases of transformers saved masks and frequencies that follow from the config.
bool isDerivedBuffer(std::string_view name)
{
    return name.ends_with(".attn.bias") || name.ends_with(".attn.masked_bias") ||
           name.ends_with("rotary_emb.inv_freq");
}

bool holdSameValues(const TensorView& first, const TensorView& second)
{
    if (first.isTiedTo(second))
        return true;
    if (first.shape != second.shape)
        return false;
    constexpr std::int64_t pieceSize = 1 << 16;
    std::vector<float> left;
    std::vector<float> right;
    for (std::int64_t start = 0; start < first.elementCount(); start += pieceSize) {
        left.resize(static_cast<std::size_t>(std::min(pieceSize, first.elementCount() - start)));
        right.resize(left.size());
        first.readFloats(start, left);
        second.readFloats(start, right);
        if (left != right)
            return false;
    }
    return true;
}

[[noreturn]] void weightsDisagree(const ModelSource& model, const std::string& cause)
{
    badInput(
        "{}: the weights disagree with the config: {}. Use the config that was saved with them, or correct "
        "it with --override.",
        model.name, cause);
}

} // namespace

StoredWeights::StoredWeights(const ModelSource& model, const ModelConfig& config, Check check)
    : StoredWeights(model,
                    ExpectedWeights{familyName(config.family), embeddingName(config.family),
                                    config.tied ? "lm_head.weight" : "", parameterSpecs(config)},
                    check)
{
}

StoredWeights::StoredWeights(const ModelSource& model, const ExpectedWeights& expected, Check check)
{
    std::map<std::string, TensorView> unmatched;
    for (const TensorView& tensor : model.checkpoint->weights()) {
        if (!isDerivedBuffer(tensor.path))
            unmatched.emplace(tensor.path, tensor);
    }

    const std::string& embedding = expected.embedding;
    const std::string root = embedding.substr(0, embedding.find('.') + 1);
    const bool omitsRoot =
        !unmatched.contains(embedding) && unmatched.contains(embedding.substr(root.size()));
    const auto storedName = [&](const std::string& name) {
        return omitsRoot && name.starts_with(root) ? name.substr(root.size()) : name;
    };

    // Of two tied tensors, safetensors files keep either one.
    auto head =
        expected.tiedHead.empty() ? decltype(unmatched)::node_type() : unmatched.extract(expected.tiedHead);
    if (head) {
        const auto [stored, isOnlyCopy] = unmatched.try_emplace(storedName(embedding), head.mapped());
        if (!isOnlyCopy && check == Check::ShapesAndTies && !holdSameValues(stored->second, head.mapped()))
            weightsDisagree(model,
                            "lm_head.weight differs from the embedding, but tie_word_embeddings is true");
        m_hasTiedHead = true;
    }

    for (const ParameterSpec& spec : expected.tensors) {
        auto found = unmatched.extract(storedName(spec.name));
        if (!found)
            weightsDisagree(model, fmt::format("there is no tensor {}", spec.name));
        const TensorView& tensor = found.mapped();
        if (tensor.shape != spec.shape)
            weightsDisagree(model, fmt::format("{} has the shape {} where the config implies {}", tensor.path,
                                               formatShape(tensor.shape), formatShape(spec.shape)));
        if (!isFloating(tensor.dtype) || dtypeSize(tensor.dtype) < 2)
            badInput("{}: {} is stored as {}, so the model is quantised. Use its unquantised weights.",
                     model.name, tensor.path, dtypeName(tensor.dtype));
        m_tensors.emplace(spec.name, std::move(found.mapped()));
    }
    if (!unmatched.empty())
        weightsDisagree(model, fmt::format("a {} of this config has no place for {} ({} left over in all)",
                                           expected.family, unmatched.begin()->first, unmatched.size()));
}

const TensorView* StoredWeights::find(const std::string& name) const
{
    const auto found = m_tensors.find(name);
    return found == m_tensors.end() ? nullptr : &found->second;
}

} // namespace tensorbench
