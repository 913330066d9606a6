// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/requests/trace.h"

#include "core/base/errors.h"
#include "core/base/machine.h"
#include "core/base/text.h"
#include "core/formats/checkpoints/checkpoint.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace tensorbench::embedding {
namespace {

struct RecordTensors {
    const TensorView* indices = nullptr;
    const TensorView* offsets = nullptr;
    const TensorView* weights = nullptr;
};

std::vector<RecordTensors> findRecords(const std::vector<TensorView>& tensors)
{
    std::vector<RecordTensors> records;
    std::map<std::string, std::size_t> byParent;
    for (const TensorView& tensor : tensors) {
        const std::size_t nameStart = tensor.path.rfind('.') + 1;
        const auto [entry, isNew] = byParent.try_emplace(tensor.path.substr(0, nameStart), records.size());
        RecordTensors& record = isNew ? records.emplace_back() : records[entry->second];
        const std::string name = lowerCase(tensor.path.substr(nameStart));
        // A tuple's third member may be the bags' lengths instead of weights. The offsets already give those.
        if (name == "indices" || name == "0")
            record.indices = &tensor;
        else if (name == "offsets" || name == "1")
            record.offsets = &tensor;
        else if (name == "weights" || name == "per_sample_weights" ||
                 (name == "2" && isFloating(tensor.dtype)))
            record.weights = &tensor;
    }
    std::erase_if(records, [](const RecordTensors& record) { return !record.indices || !record.offsets; });
    return records;
}

std::vector<std::int32_t> readPositions(const TensorView& tensor, const std::string& file)
{
    if (isFloating(tensor.dtype) || isComplex(tensor.dtype))
        badInput("{}: '{}' is {}. Save it as int32 or int64.", file, tensor.path, dtypeName(tensor.dtype));
    const std::int64_t count = tensor.elementCount();
    std::vector<std::int32_t> positions;
    positions.reserve(count);
    std::vector<double> piece;
    while (std::ssize(positions) < count) {
        piece.resize(std::min<std::int64_t>(count - std::ssize(positions), 65'536));
        tensor.readDoubles(std::ssize(positions), piece);
        for (const double value : piece) {
            if (value < 0 || value > mostRows)
                badInput("{}: '{}' holds {} at position {}. Values must lie between 0 and {}.", file,
                         tensor.path, value, positions.size(), mostRows);
            positions.push_back(static_cast<std::int32_t>(value));
        }
    }
    return positions;
}

Batch readRecord(const RecordTensors& tensors, std::size_t tableCount, const std::string& file)
{
    Batch record{.indices = readPositions(*tensors.indices, file),
                 .offsets = readPositions(*tensors.offsets, file)};
    std::vector<std::int32_t>& offsets = record.offsets;
    const auto lookups = static_cast<std::int32_t>(record.indices.size());
    // PyTorch's EmbeddingBag leaves out the last offset.
    const bool closed =
        !offsets.empty() && offsets.back() == lookups && (offsets.size() - 1) % tableCount == 0;
    if (!closed && offsets.size() % tableCount == 0)
        offsets.push_back(lookups);
    if (offsets.size() <= tableCount || (offsets.size() - 1) % tableCount != 0)
        badInput("{}: '{}' has {} offsets, and the shapes list {} tables. There must be tables × samples + "
                 "1, all of "
                 "one table before the next. Use the shapes that the trace was recorded with.",
                 file, tensors.offsets->path, tensors.offsets->elementCount(), tableCount);
    if (offsets.front() != 0 || offsets.back() != lookups || !std::ranges::is_sorted(offsets) || lookups == 0)
        badInput("{}: '{}' must rise from 0 to the number of indices, {}. If it holds lengths, save their "
                 "running sum.",
                 file, tensors.offsets->path, lookups);
    record.size = static_cast<int>((offsets.size() - 1) / tableCount);

    if (tensors.weights != nullptr) {
        if (tensors.weights->elementCount() != lookups)
            badInput("{}: '{}' has {} values for {} indices. Save one weight for each index.", file,
                     tensors.weights->path, tensors.weights->elementCount(), lookups);
        record.weights = tensors.weights->floats();
        if (!std::ranges::all_of(record.weights, [](float weight) { return std::isfinite(weight); }))
            badInput("{}: '{}' holds NaN or infinity. Save finite weights.", file, tensors.weights->path);
    }
    return record;
}

void requireRoomFor(const std::vector<RecordTensors>& records, const std::string& file)
{
    double values = 0;
    for (const RecordTensors& record : records) {
        const std::int64_t lookups = record.indices->elementCount();
        const std::int64_t bags = record.offsets->elementCount();
        values +=
            static_cast<double>(lookups) * (record.weights != nullptr ? 2 : 1) + static_cast<double>(bags);
        if (std::max(lookups, bags) > mostLookupsPerBatch ||
            4 * values > static_cast<double>(allocatableBytes()))
            badInput("{} holds more requests than fit in memory. Save a part of it.", file);
    }
}

void fitIndices(Batch& record, const Shapes& shapes, std::int64_t rowCap, const std::string& file)
{
    for (std::size_t table = 0; table < shapes.size(); ++table) {
        for (std::int32_t position = *record.offsetsOf(table); position < *record.offsetsOf(table + 1);
             ++position) {
            std::int32_t& index = record.indices[position];
            if (index >= shapes[table].rows)
                badInput(
                    "{}: position {} asks for row {} of table {}, which has {} rows. Use the shapes that the "
                    "trace was recorded with.",
                    file, position, index, table, shapes[table].rows);
            if (index >= rowCap)
                index = static_cast<std::int32_t>(index % rowCap);
        }
    }
}

Batch cutBatch(const Batch& record, std::size_t tableCount, int firstSample, int batchSize)
{
    Batch batch{.size = batchSize};
    for (std::size_t table = 0; table < tableCount; ++table) {
        const std::int32_t* const offsets = record.offsetsOf(table) + firstSample;
        const std::int32_t shift = batch.offsets.back() - offsets[0];
        for (int bag = 1; bag <= batchSize; ++bag)
            batch.offsets.push_back(offsets[bag] + shift);
        const auto copyPart = [&](const auto& from, auto& to) {
            to.insert(to.end(), from.begin() + offsets[0], from.begin() + offsets[batchSize]);
        };
        copyPart(record.indices, batch.indices);
        if (!record.weights.empty())
            copyPart(record.weights, batch.weights);
    }
    return batch;
}

} // namespace

Trace::Trace(const std::filesystem::path& path, const Shapes& shapes, std::int64_t rowCap)
    : m_tableCount(shapes.size())
{
    const std::string file = path.string();
    const Checkpoint checkpoint = openCheckpoint(path);
    const std::vector<RecordTensors> records = findRecords(checkpoint.tensors);
    if (records.empty())
        badInput(
            "{} holds no requests. Save two tensors named 'indices' and 'offsets', or a tuple of the two.",
            file);
    requireRoomFor(records, file);
    for (const RecordTensors& tensors : records) {
        m_records.push_back(readRecord(tensors, m_tableCount, file));
        fitIndices(m_records.back(), shapes, rowCap, file);
        if (m_records.back().weights.empty() == isWeighted())
            badInput("{}: only some of the requests have weights. Save them with all or with none.", file);
    }
}

int Trace::largestBatch() const
{
    return std::ranges::min_element(m_records, {}, &Batch::size)->size;
}

std::int64_t Trace::batchCount(int batchSize) const
{
    std::int64_t count = 0;
    for (const Batch& record : m_records)
        count += record.size / batchSize;
    return count;
}

std::vector<double> Trace::meanBagSizes(int batchSize) const
{
    std::vector<double> sizes(m_tableCount);
    const auto samples = static_cast<double>(batchCount(batchSize) * batchSize);
    for (std::size_t table = 0; table < m_tableCount; ++table) {
        for (const Batch& record : m_records)
            sizes[table] +=
                record.offsetsOf(table)[record.size - record.size % batchSize] - record.offsetsOf(table)[0];
        sizes[table] /= samples;
    }
    return sizes;
}

RequestSource Trace::replay(int batchSize) const
{
    return [this, batchSize, record = std::size_t{0}, sample = 0]() mutable {
        if (m_records[record].size - sample < batchSize) {
            record = (record + 1) % m_records.size();
            sample = 0;
        }
        return cutBatch(m_records[record], m_tableCount, std::exchange(sample, sample + batchSize),
                        batchSize);
    };
}

} // namespace tensorbench::embedding
