// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/inspection/architecture.h"
#include "core/inspection/export.h"
#include "core/inspection/inventory.h"
#include "plugins/inspect/reports.h"

namespace tensorbench::inspection {

namespace {

struct Input {
    Checkpoint checkpoint;
    std::optional<Adapter> adapter{};
};

Input openAndWarn(const Job& job, const std::string& parameter)
{
    Input input{openCheckpoint(job.get<std::string>(parameter), Formats::All)};
    const Checkpoint& checkpoint = input.checkpoint;
    for (const std::string& note : checkpoint.notes)
        job.warn(note);
    try {
        input.adapter = findAdapter(checkpoint);
    } catch (const BadInput& error) {
        job.warn(fmt::format("The adapter's settings are not shown. {}", error.what()));
    }
    const auto hasScales = [](const TensorView& tensor) {
        return tensor.encoding && tensor.encoding->parts.size() > 1;
    };
    if (!checkpoint.isRankShard() && std::ranges::any_of(checkpoint.tensors, hasScales) &&
        checkpoint.hasQuantisedTensors)
        job.warn(
            fmt::format("{} is a quantised model. Each weight's codes and scales are listed as one tensor, "
                        "and its values are read dequantised.",
                        checkpoint.path.string()));
    else if (const auto obstacle = whyNotPlainWeights(checkpoint); obstacle && !input.adapter)
        job.warn(*obstacle);
    return input;
}

std::vector<TensorView> selectTensors(const Job& job, const Checkpoint& checkpoint)
{
    std::vector<TensorView> tensors =
        job.get<bool>("weights_only") ? checkpoint.weights() : checkpoint.tensors;
    if (const auto filter = job.find<std::string>("filter")) {
        std::erase_if(tensors,
                      [&](const TensorView& tensor) { return !matchesFilter(tensor.path, *filter); });
        if (tensors.empty())
            badInput("No tensor of {} matches the filter '{}'. Give a part of a path, or a pattern such as "
                     "'*.weight'.",
                     checkpoint.path.string(), *filter);
    }
    return tensors;
}

/// By its path, or by the model's own name for it.
const TensorView& findTensor(const Checkpoint& checkpoint, const std::string& name)
{
    if (const auto found = std::ranges::find(checkpoint.tensors, name, &TensorView::path);
        found != checkpoint.tensors.end())
        return *found;
    std::vector<std::string> paths;
    for (const TensorView& tensor : checkpoint.tensors) {
        if (checkpoint.isWeight(tensor) && checkpoint.weightName(tensor) == name)
            return tensor;
        paths.push_back(tensor.path);
    }
    badInput("{} has no tensor '{}'.{} Without --tensor, all are listed.", checkpoint.path.string(), name,
             didYouMean(name, paths));
}

/// The file's name. A distributed checkpoint goes by its folder's, as its index is always ".metadata".
std::string displayName(const Checkpoint& checkpoint)
{
    if (checkpoint.format != CheckpointFormat::TorchDistributed)
        return checkpoint.path.filename();
    return "The distributed checkpoint " +
           std::filesystem::absolute(checkpoint.path).lexically_normal().parent_path().filename().string();
}

/// Empty if nothing tells it.
std::string reportArchitecture(const Job& job, const Checkpoint& checkpoint)
{
    const auto architecture = findArchitecture(checkpoint);
    job.summary("architecture", architecture ? Json(architecture->name) : Json());
    if (!architecture)
        return {};
    std::string text = fmt::format("{} is {}",
                                   architecture->isFromTensorNames ? "By its tensors' names, the architecture"
                                                                   : "The architecture",
                                   shortened(architecture->name, longestRepeatedName));
    if (architecture->layers)
        text += ", with " + counted(*architecture->layers, "layer");
    if (architecture->width)
        text += fmt::format("{} width {}", architecture->layers ? " of" : ", with", *architecture->width);
    return text + ".";
}

std::string reportOverview(const Job& job, const Checkpoint& checkpoint, const Inventory& inventory)
{
    job.headline({"tensor_count", "", "Tensors"}, checkpoint.tensors.size());
    job.headline({"parameters"}, inventory.parameters);
    job.headline({"file_bytes", "B", "On disk"}, inventory.fileBytes);
    job.summary("format", formatName(checkpoint.format));
    job.summary("file", checkpoint.path.string());
    job.summary("weights_root", checkpoint.weightsRoot);
    job.summary("wrapper_prefix", checkpoint.wrapperPrefix);
    job.summary("tied_tensors", inventory.tiedCount);
    job.summary("unique_elements", inventory.uniqueElements);
    job.summary("tensor_bytes", inventory.tensorBytes);

    std::string sentence =
        fmt::format("{} holds {}", displayName(checkpoint), counted(checkpoint.tensors.size(), "tensor"));
    if (!inventory.mainType.empty())
        sentence += fmt::format(", with {} parameters, most of them {}",
                                formatCount(static_cast<double>(inventory.parameters)), inventory.mainType);
    else if (inventory.otherTensors > 0)
        return sentence + " of optimizer or other training state, and no parameters.";
    if (checkpoint.isRankShard()) {
        job.headline({"parameters_in_file", "", "In this shard"}, inventory.parametersInFile);
        sentence += fmt::format("; it is one rank's shard, and has {} of them",
                                formatCount(static_cast<double>(inventory.parametersInFile)));
    }
    if (inventory.tiedCount > 0 || !inventory.copies.empty())
        sentence += "; tied weights are counted once";
    if (inventory.otherTensors > 0)
        sentence += fmt::format(
            "; that leaves out {} of training state{}", counted(inventory.otherTensors, "tensor"),
            checkpoint.weightsRoot.empty()
                ? ""
                : fmt::format(" or outside '{}'", shortened(checkpoint.weightsRoot, longestRepeatedName)));
    for (const EmbeddingCopy& copy : inventory.copies)
        job.warn(fmt::format(
            "'{}' is an exact copy of '{}', so it is taken as tied, and its parameters are counted once.",
            copy.name, copy.embedding));
    return sentence + ".";
}

void reportMetadata(const Job& job, MetadataRows metadata)
{
    job.table("metadata", "Metadata", {{"key"}, {"value"}});
    RowBatches rows(job, "metadata");
    for (auto& [key, value] : metadata)
        rows.add({std::move(key), std::move(value)});
    rows.send();
}

void reportTensors(const Job& job, const std::vector<TensorView>& tensors)
{
    job.table("tensors", "Tensors",
              {{"path"},
               {"dtype", "", "Type"},
               {"shape"},
               {"elements"},
               {"bytes", "B", "Size"},
               {"tied_to"},
               {"shard_shape", "", "In this shard"}});
    job.chart({.id = "tensors",
               .kind = "tree",
               .title = "Tensors",
               .table = "tensors",
               .x = "path",
               .y = {"dtype", "shape", "elements", "bytes"},
               .options = {{"activate", {{"tensor", "path"}}}}});
    const std::vector<std::size_t> ties = findTies(tensors);
    RowBatches rows(job, "tensors");
    for (std::size_t i = 0; i < tensors.size(); ++i) {
        const TensorView& tensor = tensors[i];
        rows.add({tensor.path, tensor.storedType(), fullShape(tensor), fullElementCount(tensor),
                  tensor.storedBytes(),
                  ties[i] == i ? Json() : Json(shortened(tensors[ties[i]].path, longestRepeatedName)),
                  tensor.wholeShape ? Json(tensor.shape) : Json()});
    }
    rows.send();
}

void reportLayers(const Job& job, const Inventory& inventory)
{
    constexpr int mostBars = 200;
    job.table("layers", "Parameters by layer", {{"layer"}, {"parameters"}, {"bytes", "B", "Size"}});
    RowBatches rows(job, "layers");
    for (const LayerSize& layer : inventory.layers)
        rows.add({layer.name, layer.parameters, layer.bytes});
    rows.send();
    job.chart({.id = "layers",
               .kind = "bar",
               .title = "Parameters by layer",
               .table = "layers",
               .x = "layer",
               .y = {"parameters"},
               .options = {{"limit", mostBars}}});
}

void warnOfEncodedExport(const Job& job, const std::vector<TensorView>& tensors)
{
    const auto decoded = std::ranges::count_if(tensors, [](const TensorView& tensor) {
        return tensor.isReadable() && tensor.storedType() != dtypeName(tensor.dtype);
    });
    if (decoded > 0)
        job.warn(fmt::format("The export holds {} dequantised to float32.", counted(decoded, "tensor")));
    if (const auto kept = std::ranges::count(tensors, false, &TensorView::isReadable); kept > 0)
        job.warn(fmt::format("The export holds the stored codes and scales of {} that cannot be dequantised.",
                             counted(kept, "tensor")));
}

std::string runExport(const Job& job, const Checkpoint& checkpoint, const std::vector<TensorView>& listed,
                      const std::string& path)
{
    const std::vector<TensorView> tensors = exportable(listed);
    warnOfEncodedExport(job, listed);
    Pace pace(job, "Exporting");
    const auto progress = [&](std::uint64_t written, std::uint64_t total) { pace.reached(written, total); };
    const std::vector<TensorToWrite> stored = exportTensors(checkpoint, tensors, path, progress);
    for (std::size_t i = 0; i < tensors.size(); ++i) {
        if (stored[i].dtype != tensors[i].dtype)
            job.warn(fmt::format("Safetensors has no {}, so '{}' was exported as {} {} with the same bytes.",
                                 dtypeName(tensors[i].dtype), tensors[i].path, dtypeName(stored[i].dtype),
                                 formatShape(stored[i].shape)));
    }
    job.summary("output", path);
    return fmt::format("Exported {} to {}.", counted(tensors.size(), "tensor"), path);
}

void inspect(Job& job)
{
    // Check all input before sending any result.
    const auto [checkpoint, adapter] = openAndWarn(job, "checkpoint");
    const auto other = job.has("compare") ? std::optional(openAndWarn(job, "compare")) : std::nullopt;
    const std::vector<TensorView> tensors = selectTensors(job, checkpoint);
    const TensorView* chosen =
        job.has("tensor") ? &findTensor(checkpoint, job.get<std::string>("tensor")) : nullptr;
    if (chosen && !chosen->isReadable())
        badInput("--tensor: the values of '{}' ({}) cannot be read. Choose another tensor.", chosen->path,
                 chosen->storedType());
    const auto exportPath = job.find<std::string>("export");

    const Inventory inventory = takeInventory(checkpoint);
    std::string answer = reportOverview(job, checkpoint, inventory);
    job.answer(answer);
    const auto addFinding = [&](const std::string& sentence) {
        if (!sentence.empty())
            job.answer(answer += " " + sentence);
    };
    addFinding(reportArchitecture(job, checkpoint));
    reportTensors(job, tensors);
    reportLayers(job, inventory);

    MetadataRows metadata = listMetadata(checkpoint);
    if (adapter) {
        addMetadataRows("adapter_config", adapter->config, metadata);
        addFinding(reportAdapter(job, *adapter));
    }
    addFinding(reportTrainer(job, checkpoint, metadata));
    reportMetadata(job, std::move(metadata));
    if (chosen)
        addFinding(reportHistogram(job, *chosen));
    if (job.get<bool>("stats"))
        addFinding(reportStatistics(job, tensors));
    if (other)
        addFinding(reportComparison(job, checkpoint, other->checkpoint));
    if (exportPath)
        addFinding(runExport(job, checkpoint, tensors, *exportPath));
}

} // namespace

} // namespace tensorbench::inspection

TENSORBENCH_PLUGIN(tensorbench::inspection::inspect)
