// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/text.h"
#include "core/inspection/comparison.h"
#include "plugins/inspect/reports.h"

#include <fmt/format.h>

#include <cstring>

namespace tensorbench::inspection {

namespace {

struct NaturalOrder {
    bool operator()(const std::string& left, const std::string& right) const
    {
        return strverscmp(left.c_str(), right.c_str()) < 0;
    }
};

using LayerDifferences = std::map<std::string, Difference, NaturalOrder>;

Json describeLayouts(const TensorPair& pair)
{
    const auto layout = [](const TensorView* tensor) {
        return fmt::format("{} {}", tensor->storedType(), formatShape(tensor->shape));
    };
    if (!pair.first || !pair.second)
        return layout(pair.first ? pair.first : pair.second);
    return layout(pair.first) == layout(pair.second) ? Json()
                                                     : Json(layout(pair.first) + " → " + layout(pair.second));
}

std::vector<Json> differenceRow(const TensorPair& pair, const std::optional<Difference>& difference)
{
    if (!difference) {
        const char* status = !pair.first          ? "only_in_second"
                             : !pair.second       ? "only_in_first"
                             : pair.hasOneShape() ? "unreadable"
                                                  : "shape_differs";
        return {pair.name, status, nullptr, nullptr, nullptr, nullptr, describeLayouts(pair)};
    }
    return {pair.name,
            difference->changedCount > 0 ? "changed" : "same",
            difference->changedCount,
            difference->largest,
            difference->relative(),
            orNull(difference->cosine()),
            describeLayouts(pair)};
}

void reportLayerDifferences(const Job& job, const LayerDifferences& layers)
{
    job.table("layer_differences", "Change by layer",
              {{"layer"},
               {"relative_difference", "", "Relative change"},
               {"max_abs_difference", "", "Largest change"}});
    RowBatches rows(job, "layer_differences");
    for (const auto& [layer, difference] : layers)
        rows.add({layer, difference.relative(), difference.largest});
    rows.send();
    job.chart({.id = "layers",
               .kind = "bar",
               .title = "Relative change by layer",
               .table = "layer_differences",
               .x = "layer",
               .y = {"relative_difference"}});
}

void reportMetadataDifferences(const Job& job, const Checkpoint& first, const Checkpoint& second)
{
    job.table("metadata_differences", "Metadata that differs", {{"key"}, {"first"}, {"second"}});
    RowBatches rows(job, "metadata_differences");
    for (const MetadataChange& change : compareMetadata(listMetadata(first), listMetadata(second)))
        rows.add({change.key, change.first.value_or("<absent>"), change.second.value_or("<absent>")});
    rows.send();
}

/// "0 changed" would read as "the same", so both figures are null.
std::string reportNothingCompared(const Job& job, const std::vector<TensorPair>& pairs)
{
    const auto example = [&](const TensorView* TensorPair::* side) {
        const auto pair = std::ranges::find_if(pairs, [&](const TensorPair& each) { return each.*side; });
        return pair == pairs.end() ? std::string("no tensors")
                                   : fmt::format("'{}' {}", shortened(pair->name, longestRepeatedName),
                                                 formatShape(((*pair).*side)->shape));
    };
    job.summary("changed_tensors", nullptr);
    job.summary("max_abs_difference", nullptr);
    if (std::ranges::any_of(pairs, &TensorPair::hasOneShape))
        return "Nothing could be compared: the values of the paired tensors cannot be read.";
    job.warn(fmt::format(
        "No tensor has the same name and shape in both checkpoints. The first has {}, and the second has {}.",
        example(&TensorPair::first), example(&TensorPair::second)));
    return "Nothing could be compared: no tensor has a counterpart of the same name and shape.";
}

std::string describeUnmatched(const std::vector<TensorPair>& pairs)
{
    const auto paired = std::ranges::count_if(pairs, &TensorPair::hasOneShape);
    const auto unreadable = paired - std::ranges::count_if(pairs, &TensorPair::isComparable);
    std::string text;
    if (paired < std::ssize(pairs))
        text += fmt::format("; {} more had no counterpart of the same shape", std::ssize(pairs) - paired);
    if (unreadable > 0)
        text += fmt::format("; the values of {} more cannot be read", unreadable);
    return text;
}

} // namespace

std::string reportComparison(const Job& job, const Checkpoint& first, const Checkpoint& second)
{
    const std::string filter = job.find<std::string>("filter").value_or("");
    const bool weightsOnly = job.get<bool>("weights_only");
    std::vector<TensorPair> pairs = pairTensors(first, second);
    std::erase_if(pairs, [&](const TensorPair& pair) {
        const std::string& path = weightsOnly || !pair.first ? pair.name : pair.first->path;
        return (weightsOnly && !pair.isWeight) || !matchesFilter(path, filter);
    });

    reportMetadataDifferences(job, first, second);
    const std::vector<Column> columns{{"path"},
                                      {"status"},
                                      {"changed_elements"},
                                      {"max_abs_difference", "", "Largest change"},
                                      {"relative_difference", "", "Relative change"},
                                      {"cosine"},
                                      {"layout", "", "Type and shape"}};
    job.table("differences", "Differences", columns);
    job.table("changes", "Tensors that differ", columns);
    job.chart({.id = "differences",
               .kind = "tree",
               .title = "Differences by tensor",
               .table = "changes",
               .x = "path",
               .y = {"status", "max_abs_difference", "relative_difference", "layout"}});

    std::uint64_t total = 0;
    for (const TensorPair& pair : pairs)
        total += pair.isComparable() ? pair.first->elementCount() : 0;
    Pace pace(job, "Comparing the values");
    std::uint64_t done = 0;
    const ScanProgress progress = [&](std::int64_t elements) { pace.reached(done += elements, total); };

    RowBatches rows(job, "differences");
    RowBatches changes(job, "changes");
    LayerDifferences layers;
    double largest = 0;
    std::size_t changed = 0;
    std::size_t unmatched = 0;
    for (const TensorPair& pair : pairs) {
        const auto difference = pair.isComparable()
                                    ? std::optional(compareValues(*pair.first, *pair.second, progress))
                                    : std::nullopt;
        rows.add(differenceRow(pair, difference));
        if (!difference || difference->changedCount > 0 ||
            pair.first->storedType() != pair.second->storedType())
            changes.add(differenceRow(pair, difference));
        if (!difference) {
            ++unmatched;
            continue;
        }
        changed += difference->changedCount > 0 ? 1 : 0;
        largest = std::max(largest, difference->largest);
        if (pair.isWeight)
            layers[layerOf(pair.name)] += *difference;
    }
    rows.send();
    changes.send();
    reportLayerDifferences(job, layers);
    job.headline({"unmatched_tensors"}, unmatched);
    if (unmatched == pairs.size())
        return reportNothingCompared(job, pairs);
    job.headline({"changed_tensors"}, changed);
    job.headline({"max_abs_difference", "", "Largest change"}, largest);

    const std::string compared = counted(pairs.size() - unmatched, "tensor");
    const std::string values = changed == 0 ? fmt::format("The values are the same in {}", compared)
                                            : fmt::format("The values differ in {} of {}, by up to {:.4g}",
                                                          changed, compared, largest);
    return values + describeUnmatched(pairs) + ".";
}

} // namespace tensorbench::inspection
