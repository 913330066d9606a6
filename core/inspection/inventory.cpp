// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/inspection/inventory.h"

#include "core/base/text.h"
#include "core/inspection/value_pieces.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <cstring>
#include <map>
#include <numeric>

namespace tensorbench::inspection {

namespace {

bool isKnownBuffer(const TensorView& weight)
{
    const std::string_view path = weight.path;
    const std::string_view last = path.substr(path.rfind('.') + 1);
    for (const std::string_view name :
         {"running_mean", "running_var", "num_batches_tracked", "inv_freq", "position_ids", "masked_bias"}) {
        if (last == name)
            return true;
    }
    if (path == "rope_freqs.weight" || path.starts_with("rope_factors_")) // GGUF's names.
        return true;
    return last == "bias" && weight.shape.size() == 4 &&
           path.find("att") != std::string_view::npos; // GPT-2's causal mask.
}

bool isMatrixOf(const TensorView& weight, std::initializer_list<std::string_view> modules)
{
    const std::vector<std::string> parts = split(weight.path, ".");
    return weight.shape.size() == 2 && parts.size() >= 2 && parts.back() == "weight" &&
           std::ranges::count(modules, parts[parts.size() - 2]) > 0;
}

bool isTokenEmbedding(const TensorView& weight)
{
    return isMatrixOf(weight, {"embed_tokens", "wte", "word_embeddings", "shared", "embed_in", "tok_emb",
                               "tok_embeddings", "token_embedding", "embedding", "embeddings"});
}

/// Safetensors cannot share data, and cloning a state_dict ends the sharing, so a tie may be saved as two
/// equal tensors. Unequal ones are told apart by their first values.
bool isCopyOfEmbedding(const TensorView& weight, const TensorView& embedding, bool mayTieHead)
{
    const bool isHead = isMatrixOf(weight, {"lm_head", "embed_out", "output", "decoder", "head", "proj_out"});
    if (&weight == &embedding || weight.shape != embedding.shape || weight.isTiedTo(embedding) ||
        !weight.isReadable() || !embedding.isReadable() || weight.elementCount() == 0 ||
        !(isHead ? mayTieHead : isTokenEmbedding(weight)))
        return false;
    for (ValuePieces left(weight), right(embedding); left.next() && right.next();) {
        if (!std::ranges::equal(left.real(), right.real()))
            return false;
    }
    return true;
}

void countParameters(const Checkpoint& checkpoint, Inventory& inventory)
{
    const std::vector<TensorView> weights = checkpoint.weights();
    const std::vector<std::size_t> ties = findTies(weights);
    const auto embedding = std::ranges::find_if(weights, isTokenEmbedding);
    const bool mayTieHead = !checkpoint.config.contains("tie_word_embeddings") ||
                            checkpoint.config.at("tie_word_embeddings") != false;
    inventory.otherTensors = checkpoint.tensors.size() - weights.size();
    std::unordered_map<std::string, std::size_t> positions;
    std::map<std::string_view, std::int64_t> byType;
    for (std::size_t i = 0; i < weights.size(); ++i) {
        const TensorView& weight = weights[i];
        if (ties[i] != i || isKnownBuffer(weight))
            continue;
        if (embedding != weights.end() && isCopyOfEmbedding(weight, *embedding, mayTieHead)) {
            inventory.copies.push_back({weight.path, shortened(embedding->path, longestRepeatedName)});
            continue;
        }
        const auto [position, isNew] = positions.emplace(layerOf(weight.path), inventory.layers.size());
        LayerSize& layer = isNew ? inventory.layers.emplace_back(LayerSize{position->first})
                                 : inventory.layers[position->second];
        layer.parameters += fullElementCount(weight);
        layer.bytes += weight.storedBytes();
        byType[weight.storedType()] += fullElementCount(weight);
        inventory.parameters += fullElementCount(weight);
        inventory.parametersInFile += weight.elementCount();
    }
    if (!byType.empty())
        inventory.mainType =
            std::ranges::max_element(byType, {}, [](const auto& entry) { return entry.second; })->first;
}

/// Whether a value is a scalar, or lists of them, few and shallow enough for one cell.
bool fitsInCell(const Json& value, int depth, std::size_t& room)
{
    constexpr int deepestList = 8;
    if (room == 0 || depth > deepestList || (value.is_object() && !value.empty()))
        return false;
    --room;
    return !value.is_array() || std::all_of(value.begin(), value.end(), [&](const Json& item) {
        return fitsInCell(item, depth + 1, room);
    });
}

} // namespace

bool matchesFilter(const std::string& path, const std::string& filter)
{
    if (filter.find_first_of("*?") != std::string::npos)
        return fnmatch(filter.c_str(), path.c_str(), FNM_CASEFOLD) == 0;
    return filter.empty() || lowerCase(path).find(lowerCase(filter)) != std::string::npos;
}

std::string layerOf(std::string_view weightName)
{
    for (std::size_t start = 0; start < weightName.size();) {
        const std::size_t end = std::min(weightName.find('.', start), weightName.size());
        if (end > start && weightName.find_first_not_of("0123456789", start) >= end)
            return std::string(weightName.substr(0, end));
        start = end + 1;
    }
    return std::string(weightName.substr(0, weightName.rfind('.')));
}

const std::vector<std::int64_t>& fullShape(const TensorView& tensor)
{
    return tensor.wholeShape ? *tensor.wholeShape : tensor.shape;
}

std::int64_t fullElementCount(const TensorView& tensor)
{
    const std::vector<std::int64_t>& shape = fullShape(tensor);
    return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
}

Inventory takeInventory(const Checkpoint& checkpoint)
{
    Inventory inventory;
    const std::vector<std::size_t> ties = findTies(checkpoint.tensors);
    for (std::size_t i = 0; i < checkpoint.tensors.size(); ++i) {
        if (ties[i] != i) {
            ++inventory.tiedCount;
            continue;
        }
        inventory.uniqueElements += checkpoint.tensors[i].elementCount();
        inventory.tensorBytes += checkpoint.tensors[i].storedBytes();
    }
    for (const std::filesystem::path& file : checkpoint.files)
        inventory.fileBytes += std::filesystem::file_size(file);
    countParameters(checkpoint, inventory);

    // Torch files keep the model's order. Safetensors files put layer 10 before layer 2.
    if (checkpoint.format == CheckpointFormat::Safetensors ||
        checkpoint.format == CheckpointFormat::SafetensorsSharded) {
        std::ranges::sort(inventory.layers, [](const LayerSize& left, const LayerSize& right) {
            return strverscmp(left.name.c_str(), right.name.c_str()) < 0;
        });
    }
    return inventory;
}

void addMetadataRows(const std::string& key, const Json& value, MetadataRows& rows)
{
    constexpr std::size_t mostValuesInCell = 2048;
    constexpr std::size_t longestListOfRows = 256;
    if (std::size_t room = mostValuesInCell; fitsInCell(value, 0, room)) {
        rows.emplace_back(key, value);
    } else if (value.is_array() && value.size() > longestListOfRows) {
        rows.emplace_back(key, fmt::format("<list of {} values>", value.size()));
    } else {
        for (const auto& [name, member] : value.items())
            addMetadataRows(fmt::format("{}.{}", shortened(key, longestRepeatedName), name), member, rows);
    }
}

MetadataRows listMetadata(const Checkpoint& checkpoint)
{
    MetadataRows rows;
    if (!checkpoint.configPath.empty())
        addMetadataRows("config", checkpoint.config, rows);
    for (const auto& [key, value] : checkpoint.metadata.values.items())
        addMetadataRows(key, !key.empty() && key == checkpoint.configKey ? checkpoint.config : value, rows);
    return rows;
}

} // namespace tensorbench::inspection
