// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/requests/gzip.h"
#include "core/embedding/requests/hit_curve.h"
#include "core/embedding/requests/trace.h"
#include "core/formats/checkpoints/file_readers.h"
#include "core/formats/data/recorded_requests.h"

#include <algorithm>

using namespace tensorbench;
using namespace tensorbench::embedding;

namespace {

void checkReplay(const Trace& trace, const Shapes& shapes)
{
    const int batchSize = std::min(trace.largestBatch(), 2);
    const RequestSource next = trace.replay(batchSize);
    for (std::int64_t count = std::min<std::int64_t>(trace.batchCount(batchSize) + 1, 50); count > 0;
         --count) {
        const Batch batch = next();
        if (batch.offsets.size() != shapes.size() * batch.size + 1 ||
            !std::ranges::is_sorted(batch.offsets) || batch.offsets.back() != std::ssize(batch.indices) ||
            batch.weights.size() != (trace.isWeighted() ? batch.indices.size() : 0))
            std::abort();
        for (std::size_t table = 0; table < shapes.size(); ++table) {
            if (std::ranges::any_of(batch.indicesOf(table),
                                    [&](std::int32_t row) { return row < 0 || row >= shapes[table].rows; }))
                std::abort();
        }
    }
    trace.means(batchSize);
    HitCurve(trace.lookupsOf(0), [] {}).rowsForPercentOfHits(90);
}

} // namespace

/// A trace of embedding requests for two tables, perhaps packed with gzip. Its batches must be safe to look
/// up.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size)
{
    const Shapes shapes{{.rows = 5, .dim = 4, .name = "a"}, {.rows = 9, .dim = 4, .name = "b"}};
    startsAsRequests({data, size});
    try {
        const Storage file{nullptr, std::as_bytes(std::span(data, size))};
        const Checkpoint checkpoint =
            readCheckpointFile(isGzip(file.text()) ? unpackGzip(file, "input") : file, "input");
        checkReplay(Trace(checkpoint, "input", shapes, {.rowCap = 7, .poolsByMean = size % 2 == 0}), shapes);
    } catch (const BadInput&) {
        return 0;
    }
    return 0;
}
