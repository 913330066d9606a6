// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/embed/read_trace.h"

#include "core/base/errors.h"
#include "core/embedding/names.h"

namespace tensorbench::embedding {
namespace {

constexpr std::array<std::string_view, 3> traceIdsNames{"auto", "rows", "hashed"};

void warnOfChangedIds(const Job& job, const std::string& path, const Experiment& experiment, TraceIds ids)
{
    const TraceFacts& facts = experiment.trace->facts();
    if (facts.foldedIds > 0 && ids == TraceIds::Auto)
        job.warn(
            fmt::format("{} has ids beyond int32, so all its ids were taken as hashed: {} of {} lie outside "
                        "their table, and were folded into it (id modulo rows). --trace-ids hashed confirms "
                        "that, and --trace-ids rows refuses it.",
                        path, facts.foldedIds, facts.ids));
    if (facts.cappedIds > 0)
        job.warn(fmt::format("{} of the {} ids in {} lie beyond --max-rows, and were folded under it for the "
                             "timing. The hit rates are those of the whole tables.",
                             facts.cappedIds, facts.ids, path));
    if (facts.prunedIds > 0) {
        const std::array consequences{
            "", " A mean still divides by the whole bag, as in FBGEMM, so the lookups are weighted.",
            " Unlike FBGEMM, the output has no row of zeros for them."};
        job.warn(fmt::format(
            "{} of the {} ids in {} are -1, for a pruned row. They add nothing, and are neither "
            "timed nor counted.{}",
            facts.prunedIds, facts.ids, path, consequences.at(static_cast<std::size_t>(experiment.pooling))));
    }
}

void nameTablesAfterFeatures(const Job& job, const std::string& path, Experiment& experiment)
{
    const TraceFacts& facts = experiment.trace->facts();
    if (facts.keysDifferFromNames)
        job.warn(
            fmt::format("The keys of {} are not the tables' names, so its features went to the tables in "
                        "order: '{:.60}' to '{:.60}', and so on.",
                        path, facts.keys.front(), experiment.shapes.front().name));
    for (std::size_t table = 0; table < facts.keys.size(); ++table) {
        if (experiment.shapes[table].name.empty())
            experiment.shapes[table].name = facts.keys[table];
    }
}

void fitBatchSizes(const Job& job, const std::string& path, Experiment& experiment)
{
    const int largest = experiment.trace->largestBatch();
    if (experiment.trace->isReplayedWhole()) {
        job.warn(fmt::format("{} gives each feature its own batch size (stride_per_key), so each request is "
                             "replayed whole, and --batch-size has no effect.",
                             path));
        experiment.batchSizes = {largest};
        return;
    }
    if (std::ranges::max(experiment.batchSizes) > largest) {
        job.warn(
            fmt::format("{} has requests of {} samples, so no batch is larger than that.", path, largest));
        for (int& size : experiment.batchSizes)
            size = std::min(size, largest);
    }
    const int size = std::ranges::max(experiment.batchSizes);
    if (const std::int64_t count = experiment.trace->requestsShorterThan(size); count > 0)
        job.warn(fmt::format("Batches of {} leave out the requests of {} that are shorter: {} of them.", size,
                             path, count));
}

} // namespace

void readTrace(const Job& job, Experiment& experiment, std::int64_t rowCap)
{
    const auto path = job.get<std::string>("trace");
    if (experiment.distribution.alpha > 1 || experiment.distribution.reuse > 0)
        badInput("--alpha and --reuse shape random requests, and {} has its own. Leave them out, or leave "
                 "out --trace.",
                 path);
    job.progress(-1, "Reading " + path);
    const TraceOptions options{named<TraceIds>(traceIdsNames, job.get<std::string>("trace_ids")).value(),
                               rowCap, experiment.pooling == Pooling::Mean};
    const Trace& trace = experiment.trace.emplace(path, experiment.shapes, options);
    if (experiment.distribution.weighted && !trace.facts().hasWeights)
        badInput("{} has no 'weights'. Save them with the indices, or leave out --weighted.", path);
    experiment.distribution.weighted = trace.isWeighted();

    job.summary("pruned_ids", trace.facts().prunedIds);
    job.summary("folded_ids", trace.facts().foldedIds);
    warnOfChangedIds(job, path, experiment, options.ids);
    nameTablesAfterFeatures(job, path, experiment);
    fitBatchSizes(job, path, experiment);
}

} // namespace tensorbench::embedding
