// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/contraction/listing.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

namespace tensorbench::contraction {
namespace {

/// The `count` items with the highest key. Ties keep their order.
template <typename Item, typename Key>
std::vector<const Item*> highest(const std::vector<Item>& items, std::size_t count, Key Item::* key)
{
    std::vector<const Item*> top;
    top.reserve(items.size());
    for (const Item& item : items)
        top.push_back(&item);
    const auto end = top.begin() + static_cast<std::ptrdiff_t>(std::min(count, top.size()));
    std::partial_sort(top.begin(), end, top.end(), [&](const Item* a, const Item* b) {
        return a->*key != b->*key ? a->*key > b->*key : a < b;
    });
    top.erase(end, top.end());
    return top;
}

std::string pythonTuple(const Labels& axes, const Network& network)
{
    std::vector<std::int64_t> sizes;
    for (const Label label : axes)
        sizes.push_back(network.sizes[label]);
    return fmt::format("({}{})", fmt::join(sizes, ", "), sizes.size() == 1 ? "," : "");
}

std::string kindCounts(const Analysis& analysis)
{
    std::vector<std::pair<std::string_view, int>> counts;
    if (analysis.preprocessed > 0)
        counts.emplace_back("preprocess", analysis.preprocessed);
    for (const Step& step : analysis.steps) {
        const std::string_view kind = step.shape.kind();
        const auto found =
            std::ranges::find_if(counts, [&](const auto& count) { return count.first == kind; });
        ++(found == counts.end() ? counts.emplace_back(kind, 0) : *found).second;
    }
    std::string text;
    for (const auto& [kind, count] : counts)
        text += fmt::format("{}'{}': {}", text.empty() ? "" : ", ", kind, count);
    return "{" + text + "}";
}

std::string gibibytes(const Count& bytes)
{
    const Count gibibyte = 1 << 30;
    const double value = ratio(bytes, gibibyte);
    return std::isfinite(value) ? fmt::format("{:.6g}", value) : scientific(bytes / gibibyte, 5);
}

std::string totalsText(const Analysis& analysis, const ListingOptions& options)
{
    return fmt::format("tree={} index={}\n", options.source, options.index) +
           fmt::format("summary slices={} contractions={} counts={}\n", decimal(analysis.slices),
                       analysis.preprocessed + analysis.steps.size(), kindCounts(analysis)) +
           fmt::format(
               "per_slice log10_flops={:.3f} log10_write={:.3f} log2_max_output={:.3f} max_output_gib={}\n",
               logarithm(analysis.flops, 10), logarithm(analysis.written, 10),
               logarithm(analysis.largestOutput, 2),
               gibibytes(analysis.largestOutput * options.elementBytes)) +
           fmt::format("all_slices log10_flops={:.3f} log10_write={:.3f}\n",
                       logarithm(analysis.totalFlops(), 10),
                       logarithm(analysis.written * analysis.slices, 10));
}

std::string stepLine(const Step& step, const Analysis& analysis, const Network& network)
{
    const Labels& left = analysis.axes[step.operands[0]];
    const Labels& right = analysis.axes[step.operands[1]];
    return fmt::format("op={} kind={} flops={} out={} matmul={} ranks=({},{}->{}) lhs={} rhs={}\n",
                       step.number, step.shape.kind(), scientific(step.flops), scientific(step.outputSize),
                       step.shape.k == 1 ? "None" : shapeText(step.shape), left.size(), right.size(),
                       analysis.axes[step.node].size(), pythonTuple(left, network),
                       pythonTuple(right, network));
}

std::string shapeLines(const std::vector<const ShapeTotal*>& totals)
{
    std::string text;
    for (const ShapeTotal* total : totals) {
        text += fmt::format("shape={} count={} flops={} output={}\n", shapeText(total->shape), total->count,
                            scientific(total->flops), scientific(total->written));
    }
    return text;
}

} // namespace

std::string listing(const Tree& tree, const Analysis& analysis, const ListingOptions& options)
{
    std::string text = totalsText(analysis, options);
    text += fmt::format("\ntop_{}_ops_by_flops\n", options.top);
    for (const Step* step : highest(analysis.steps, options.top, &Step::flops))
        text += stepLine(*step, analysis, tree.network);

    const std::vector<ShapeTotal> totals = analysis.matmulShapes();
    text += fmt::format("\ntop_{}_matmul_shapes_by_flops\n", options.top);
    text += shapeLines(highest(totals, options.top, &ShapeTotal::flops));
    text += fmt::format("\ntop_{}_matmul_shapes_by_count\n", options.top);
    text += shapeLines(highest(totals, options.top, &ShapeTotal::count));
    return text;
}

std::string shapeText(const MatmulShape& shape)
{
    return fmt::format("({}, {}, {}, {})", decimal(shape.batch), decimal(shape.m), decimal(shape.k),
                       decimal(shape.n));
}

} // namespace tensorbench::contraction
