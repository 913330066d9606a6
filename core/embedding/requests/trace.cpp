// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/requests/trace.h"

#include "core/base/errors.h"
#include "core/embedding/requests/gzip.h"
#include "core/embedding/requests/trace_builder.h"
#include "core/formats/checkpoints/file_readers.h"

#include <algorithm>
#include <numeric>

namespace tensorbench::embedding {
namespace {

Checkpoint openTraceFile(const std::filesystem::path& path)
{
    if (std::error_code ignored; std::filesystem::is_regular_file(path, ignored)) {
        if (const Storage file = Storage::ofFile(path); isGzip(file.text()))
            return readCheckpointFile(unpackGzip(file, path.string()), "The content of " + path.string());
    }
    return openCheckpoint(path);
}

} // namespace

Trace::Trace(const std::filesystem::path& path, const Shapes& shapes, TraceOptions options)
    : Trace(openTraceFile(path), path.string(), shapes, options)
{
}

Trace::Trace(const Checkpoint& checkpoint, const std::string& file, const Shapes& shapes,
             TraceOptions options)
    : m_rowCap(options.rowCap)
{
    TraceBuilder builder(shapes, options, file);
    readSavedRequests(checkpoint, shapes, file, [&](const SavedRequest& request) {
        const auto [fewest, most] =
            std::ranges::minmax_element(request.features, {}, &SavedFeature::bagCount);
        if (most->bagCount() == 0)
            return;
        m_isReplayedWhole |= fewest->bagCount() != request.samples;
        m_samples.push_back(request.samples);
        builder.add(request);
    });
    if (m_samples.empty())
        badInput("{}: none of its requests has a sample. Record some traffic.", file);
    std::tie(m_tables, m_facts) = builder.finish();
    m_isWeighted =
        std::ranges::any_of(m_tables, [](const TableTrace& table) { return !table.weights.empty(); });
}

int Trace::largestBatch() const
{
    std::vector<int> sorted = m_samples;
    std::ranges::sort(sorted);
    return m_isReplayedWhole ? sorted.back() : sorted[sorted.size() / 2];
}

std::int64_t Trace::requestsShorterThan(int batchSize) const
{
    return std::ranges::count_if(m_samples, [&](int samples) { return samples < batchSize; });
}

int Trace::batchesIn(std::size_t request, int batchSize) const
{
    return m_isReplayedWhole ? 1 : m_samples[request] / batchSize;
}

int Trace::bagsInBatch(const TableTrace& table, std::size_t request, int batchSize) const
{
    return m_isReplayedWhole ? table.firstBags[request + 1] - table.firstBags[request] : batchSize;
}

std::int64_t Trace::batchCount(int batchSize) const
{
    std::int64_t count = 0;
    for (std::size_t request = 0; request < m_samples.size(); ++request)
        count += batchesIn(request, batchSize);
    return count;
}

BatchMeans Trace::means(int batchSize) const
{
    const auto batches = static_cast<double>(batchCount(batchSize));
    BatchMeans means{.samples = static_cast<double>(batchSize)};
    if (m_isReplayedWhole)
        means.samples = std::accumulate(m_samples.begin(), m_samples.end(), 0.0) / batches;
    for (const TableTrace& table : m_tables) {
        double bags = 0;
        double lookups = 0;
        for (std::size_t request = 0; request < m_samples.size(); ++request) {
            const int first = table.firstBags[request];
            const int replayed = batchesIn(request, batchSize) * bagsInBatch(table, request, batchSize);
            bags += replayed;
            lookups += table.offsets[first + replayed] - table.offsets[first];
        }
        means.bagCounts.push_back(bags / batches);
        means.bagSizes.push_back(bags > 0 ? lookups / bags : 0);
    }
    return means;
}

Batch Trace::cut(std::size_t request, int number, int batchSize) const
{
    Batch batch;
    std::size_t lookups = 0;
    const auto offsetsIn = [&](const TableTrace& table) {
        const std::size_t bags = bagsInBatch(table, request, batchSize);
        return std::span(table.offsets).subspan(table.firstBags[request] + number * bags, bags + 1);
    };
    for (const TableTrace& table : m_tables) {
        const int bags = bagsInBatch(table, request, batchSize);
        batch.size = std::max(batch.size, bags);
        lookups += offsetsIn(table).back() - offsetsIn(table).front();
        if (m_isReplayedWhole)
            batch.bagCounts.push_back(bags);
    }
    batch.indices.reserve(lookups);
    batch.weights.reserve(m_isWeighted ? lookups : 0);
    batch.offsets.reserve(m_tables.size() * batch.size + 1);
    for (const TableTrace& table : m_tables) {
        const std::span offsets = offsetsIn(table);
        const std::int32_t shift = batch.offsets.back() - offsets.front();
        for (int bag = 1; bag <= batch.size; ++bag)
            batch.offsets.push_back(offsets[std::min<std::size_t>(bag, offsets.size() - 1)] + shift);
        const auto copyPart = [&](const auto& from, auto& to) {
            to.insert(to.end(), from.begin() + offsets.front(), from.begin() + offsets.back());
        };
        copyPart(table.indices, batch.indices);
        if (m_isWeighted)
            copyPart(table.weights, batch.weights);
    }
    if (m_facts.cappedIds > 0) {
        for (std::int32_t& index : batch.indices)
            index %= static_cast<std::int32_t>(m_rowCap);
    }
    return batch;
}

RequestSource Trace::replay(int batchSize) const
{
    return [this, batchSize, request = std::size_t{0}, number = 0]() mutable {
        while (number == batchesIn(request, batchSize)) {
            request = (request + 1) % m_samples.size();
            number = 0;
        }
        return cut(request, number++, batchSize);
    };
}

} // namespace tensorbench::embedding
