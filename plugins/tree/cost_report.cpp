// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/tree/cost_report.h"

#include "core/base/units.h"
#include "core/contraction/listing.h"
#include "core/contraction/memory_profile.h"
#include "core/contraction/search/costs.h"
#include "plugins/tree/step_text.h"
#include "plugins/tree/tree_tables.h"

#include <fmt/format.h>

#include <algorithm>

namespace tensorbench::contraction {
namespace {

constexpr int barsShown = 12;

std::string roughCount(const Count& count)
{
    return count < 1'000'000 ? decimal(count) : scientific(count, 2);
}

/// A step's place in the tree, and the sums over everything beneath it.
struct Subtree {
    std::optional<int> parent;
    Count flops;
    Count written;
    InputList inputs;
};

std::vector<Subtree> subtreesOf(const Analysis& analysis)
{
    std::vector<Subtree> subtrees(analysis.axes.size());
    for (int input = 0; input <= std::ssize(analysis.steps); ++input)
        subtrees[input].inputs = InputList(input);
    for (const Step& step : analysis.steps) {
        Subtree& subtree =
            subtrees[step.node] = {std::nullopt,
                                   step.flops,
                                   step.outputSize,
                                   {subtrees[step.operands[0]].inputs, subtrees[step.operands[1]].inputs}};
        for (const int operand : step.operands) {
            subtrees[operand].parent = step.number;
            subtree.flops += subtrees[operand].flops;
            subtree.written += subtrees[operand].written;
        }
    }
    return subtrees;
}

/// A chart of the table `ops`, with the step's number on the x axis.
Chart stepChart(const char* id, const char* kind, std::string title, std::vector<std::string> y, Json options)
{
    return {id, kind, std::move(title), "ops", "op", std::move(y), "", std::move(options)};
}

void declareCharts(const Job& job, const Count& peakBytes, bool isSliced)
{
    const std::string scope = isSliced ? ", one slice" : "";
    job.chart({.id = "flame",
               .kind = "flame",
               .title = "Where the cost goes" + scope,
               .table = "ops",
               .x = "shape",
               .y = {"subtree_flops", "subtree_bytes"},
               .options = {{"id", "op"},
                           {"parent", "parent"},
                           {"details",
                            {"op", "kind", "lhs", "rhs", "indices", "lhs_tensors", "rhs_tensors", "flops",
                             "output_bytes"}}}});
    job.chart(stepChart(
        "steps", "scatter", "Multiply-adds by step" + scope, {"flops", "cumulative_flops"},
        {{"y_log", true}, {"y_title", "Multiply-adds"}, {"lines", Json::array({"cumulative_flops"})}}));
    job.chart({.id = "shapes",
               .kind = "bar",
               .title = "Multiply-adds by matmul shape" + scope,
               .table = "shapes",
               .x = "shape",
               .y = {"flops"},
               .options = {{"limit", barsShown}, {"horizontal", true}}});
    const Json peak{{"label", "Peak"}, {"y", toDouble(peakBytes)}};
    job.chart(stepChart("memory", "line", "Live memory (predicted)", {"live_bytes", "output_bytes"},
                        {{"y_title", "Memory"}, {"guides", Json::array({peak})}}));
    job.chart(
        stepChart("intensity", "scatter", "Arithmetic intensity by step", {"intensity"}, {{"y_log", true}}));
}

void reportSteps(const Job& job, const Study& study, const MemoryProfile& memory, const ElementType& type)
{
    job.table("ops", "Steps",
              {{"op", "", "Step"},
               {"kind", "", "Kind"},
               {"shape", "", "Shape (batch, m, k, n)"},
               {"flops", "", "Multiply-adds per slice"},
               {"output_bytes", "B", "Result"},
               {"live_bytes", "B", "Live memory"},
               {"intensity", "FLOP/B", "Real FLOPs per byte"},
               {"lhs", "", "Left operand"},
               {"rhs", "", "Right operand"},
               {"parent", "", "Used by step"},
               {"cumulative_flops", "", "Cumulative, per slice"},
               {"subtree_flops", "", "Multiply-adds in subtree"},
               {"subtree_bytes", "B", "Memory written in subtree"},
               {"lhs_tensors", "", "Input tensors, left"},
               {"rhs_tensors", "", "Input tensors, right"},
               {"indices", "", "Indices"}});
    const Analysis& analysis = study.analysis;
    const std::vector<Subtree> subtrees = subtreesOf(analysis);
    Count cumulative;
    RowSender rows(job, "ops");
    for (std::size_t at = 0; at < analysis.steps.size(); ++at) {
        const Step& step = analysis.steps[at];
        const Subtree& subtree = subtrees[step.node];
        cumulative += step.flops;
        rows.add({step.number, step.shape.kind(), shapeText(step.shape), countCell(step.flops),
                  countCell(step.outputSize * type.bytes), countCell(memory.live[at] * type.bytes),
                  type.intensity(step.flops, step.shape.elements()),
                  dimensionsText(analysis.axes[step.operands[0]], study.tree.network),
                  dimensionsText(analysis.axes[step.operands[1]], study.tree.network),
                  subtree.parent ? Json(*subtree.parent) : Json(), countCell(cumulative),
                  countCell(subtree.flops), countCell(subtree.written * type.bytes),
                  subtrees[step.operands[0]].inputs.text(), subtrees[step.operands[1]].inputs.text(),
                  indicesText(step, analysis, study.tree.network)});
    }
    rows.flush();
}

void reportShapes(const Job& job, const Analysis& analysis, const ElementType& type)
{
    job.table("shapes", "Matmul shapes",
              {{"shape", "", "Shape (batch, m, k, n)"},
               {"count", "", "Steps"},
               {"flops", "", "Multiply-adds per slice"},
               {"share", "%", "Share"},
               {"output_bytes", "B", "Written per slice"},
               {"intensity", "FLOP/B", "Real FLOPs per byte"},
               {"batch", "", "batch"},
               {"m", "", "m"},
               {"k", "", "k"},
               {"n", "", "n"}});
    std::vector<ShapeTotal> totals = analysis.matmulShapes();
    std::ranges::stable_sort(totals, std::greater(), &ShapeTotal::flops);
    RowSender rows(job, "shapes");
    for (const auto& [shape, count, flops, written] : totals) {
        rows.add({shapeText(shape), count, countCell(flops), 100 * ratio(flops, analysis.flops),
                  countCell(written * type.bytes), type.intensity(flops, shape.elements() * count),
                  countCell(shape.batch), countCell(shape.m), countCell(shape.k), countCell(shape.n)});
    }
    rows.flush();
}

/// The work of all slices over that of the same tree unsliced.
double slicingOverhead(const Tree& tree)
{
    if (tree.slices.empty() || tree.merges.empty())
        return 1;
    const Network network = projected(tree);
    return std::exp2(Plan(network, tree.merges, slicedLabels(tree.slices)).cost -
                     Plan(network, tree.merges).cost);
}

void reportTotals(const Job& job, const Study& study, const Count& peakBytes, const ElementType& type)
{
    const Analysis& analysis = study.analysis;
    job.headline({"log10_flops", "", "log10 multiply-adds, all slices"},
                 logarithm(analysis.totalFlops(), 10));
    job.headline({"log2_width", "", "log2 of the largest tensor"}, logarithm(analysis.largestOutput, 2));
    job.headline({"peak_bytes", "B", "Peak memory (predicted)"}, countCell(peakBytes));
    job.headline({"real_flops", "FLOP",
                  fmt::format("Real FLOPs, all slices ({})", type.name.empty() ? "real" : type.name)},
                 countCell(analysis.totalFlops() * type.realFlopsPerMultiplyAdd()));
    job.summary("flops", countCell(analysis.totalFlops()));
    job.summary("flops_per_slice", countCell(analysis.flops));
    job.summary("log10_flops_per_slice", logarithm(analysis.flops, 10));
    job.summary("log10_write", logarithm(analysis.written * analysis.slices, 10));
    job.summary("slices", countCell(analysis.slices));
    job.summary("tensors", study.tree.network.inputCount());
    job.summary("dtype", type.name.empty() ? Json() : Json(type.name));
}

/// Says how many steps account for 90% of the work.
std::string concentrationPhrase(const Analysis& analysis)
{
    std::vector<double> shares;
    shares.reserve(analysis.steps.size());
    for (const Step& step : analysis.steps)
        shares.push_back(ratio(step.flops, analysis.flops));
    std::ranges::sort(shares, std::greater());
    double share = 0;
    std::size_t count = 0;
    while (count < shares.size() && share < 0.9)
        share += shares[count++];
    return shares.size() < 2
               ? ""
               : fmt::format(", {:.3g}% of them in {} of its {} steps", 100 * share, count, shares.size());
}

} // namespace

void reportCosts(const Job& job, const Study& study, const ElementType& type)
{
    const Analysis& analysis = study.analysis;
    const Count peakBytes = MemoryProfile(study.tree, analysis).peak * type.bytes;
    job.answer(fmt::format("The contraction takes {}{}, and {} at its peak.", costPhrase(analysis),
                           concentrationPhrase(analysis), formatBytes(toDouble(peakBytes))));
    reportTotals(job, study, peakBytes, type);
    const double overhead = slicingOverhead(study.tree);
    if (analysis.slices > 1)
        job.headline({"slicing_overhead", "×", "Overhead of slicing"}, overhead);
    else
        job.summary("slicing_overhead", overhead);
}

void reportDetails(const Job& job, const Study& study, const ElementType& type)
{
    if (!job.get<bool>("text_only")) {
        const MemoryProfile memory(study.tree, study.analysis);
        reportSteps(job, study, memory, type);
        reportShapes(job, study.analysis, type);
        declareCharts(job, memory.peak * type.bytes, study.analysis.slices > 1);
    }
    if (!study.tree.slices.empty())
        job.chart({"slices",
                   "line",
                   "Overhead of slicing",
                   "slices",
                   "sliced",
                   {"overhead"},
                   "",
                   {{"y_log", true}}});
}

void startTreeList(const Job& job)
{
    job.table("trees", "Trees in the file",
              {{"index", "", "Tree"},
               {"tensors", "", "Tensors"},
               {"slices", "", "Slices"},
               {"log10_flops", "", "log10 multiply-adds, all slices"},
               {"log2_width", "", "log2 width"},
               {"peak_bytes", "B", "Peak memory"}});
    job.chart({"trees",
               "tree",
               "Trees in the file (open one to study it)",
               "trees",
               "index",
               {"log10_flops", "log2_width", "slices", "peak_bytes"},
               "",
               {{"activate", {{"index", "index"}}}}});
    job.chart({"tree_costs", "bar", "Cost of each tree", "trees", "index", {"log10_flops"}});
}

void addToTreeList(const Job& job, std::size_t position, const Study& study, const ElementType& type)
{
    const Analysis& analysis = study.analysis;
    job.row("trees", {position, study.tree.network.inputCount(), countCell(analysis.slices),
                      logarithm(analysis.totalFlops(), 10), logarithm(analysis.largestOutput, 2),
                      countCell(MemoryProfile(study.tree, analysis).peak * type.bytes)});
}

std::string costPhrase(const Analysis& analysis)
{
    return roughCount(analysis.totalFlops()) + " multiply-adds" +
           (analysis.slices > 1 ? fmt::format(" over {} slices", roughCount(analysis.slices)) : "");
}

Json countCell(const Count& count)
{
    return count <= std::int64_t{1} << 53 ? Json(count.convert_to<std::int64_t>()) : Json(decimal(count));
}

} // namespace tensorbench::contraction
