// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/errors.h"
#include "core/formats/checkpoints/file_readers.h"
#include "core/formats/checkpoints/tensor_subclass.h"
#include "core/formats/checkpoints/weight_names.h"
#include "core/formats/format_limits.h"

#include <map>
#include <mutex>

// torch.distributed.checkpoint writes a pickled index, ".metadata", and a ".distcp" file for each rank. Those
// are torch.save files laid end to end, one for each chunk of a tensor and for each other value.
namespace tensorbench {

namespace {

using Position = std::vector<std::int64_t>;

/// A box of a tensor's elements. Its torch.save file is parsed when the values are first read.
struct TensorChunk {
    Position start;
    Position shape;
    Storage saved;
    std::shared_ptr<const TensorView> view{};

    bool contains(const Position& position) const
    {
        for (std::size_t axis = 0; axis < position.size(); ++axis) {
            if (position[axis] < start[axis] || position[axis] - start[axis] >= shape[axis])
                return false;
        }
        return true;
    }
};

class ChunkedValues {
public:
    ChunkedValues(TensorView tensor, std::vector<TensorChunk> chunks, std::string origin)
        : m_tensor(std::move(tensor)), m_chunks(std::move(chunks)), m_origin(std::move(origin))
    {
    }

    /// Copies run by run along the last axis.
    void read(std::int64_t first, std::span<std::byte> out)
    {
        const std::scoped_lock lock(m_mutex);
        const std::size_t size = dtypeSize(m_tensor.dtype);
        Position position(m_tensor.shape.size());
        while (!out.empty()) {
            for (std::size_t axis = 0; axis < position.size(); ++axis)
                position[axis] = first / m_tensor.strides[axis] % m_tensor.shape[axis];
            const TensorChunk& chunk = chunkAt(position);
            std::int64_t inChunk = 0;
            for (std::size_t axis = 0; axis < position.size(); ++axis)
                inChunk = inChunk * chunk.shape[axis] + position[axis] - chunk.start[axis];
            const std::int64_t rowEnd =
                position.empty() ? 1
                                 : std::min(chunk.shape.back() - (position.back() - chunk.start.back()),
                                            m_tensor.shape.back() - position.back());
            const std::size_t run = std::min<std::size_t>(rowEnd, out.size() / size);
            chunk.view->readBytes(inChunk, out.first(run * size));
            out = out.subspan(run * size);
            first += static_cast<std::int64_t>(run);
        }
    }

private:
    const TensorChunk& chunkAt(const Position& position)
    {
        for (std::size_t tried = 0; tried < m_chunks.size();
             ++tried, m_current = (m_current + 1) % m_chunks.size()) {
            TensorChunk& chunk = m_chunks[m_current];
            if (!chunk.contains(position))
                continue;
            if (chunk.view)
                return chunk;
            auto tensors =
                readCheckpointFile(chunk.saved, fmt::format("A chunk of '{}' in {}", m_tensor.path, m_origin))
                    .tensors;
            if (tensors.size() != 1 || tensors[0].shape != chunk.shape || tensors[0].dtype != m_tensor.dtype)
                break;
            chunk.view = std::make_shared<const TensorView>(std::move(tensors[0]));
            return chunk;
        }
        badInput("{} is damaged: the chunks of '{}' disagree with its index. Get the checkpoint again.",
                 m_origin, m_tensor.path);
    }

    TensorView m_tensor;
    std::vector<TensorChunk> m_chunks;
    std::string m_origin;
    std::size_t m_current = 0;
    std::mutex m_mutex;
};

class DistributedReader {
public:
    DistributedReader(const std::filesystem::path& folder, const std::string& origin)
        : m_folder(folder), m_origin(origin)
    {
    }

    Checkpoint read(pickle::Value index)
    {
        const pickle::Value entries = attributeOf(index, "state_dict_metadata");
        if (!entries.is(pickle::Kind::Dict))
            badInput("{} is not the index of a distributed checkpoint: it lists no tensors.", m_origin);
        for (const auto& [key, place] : attributeOf(index, "storage_data").entries()) {
            const std::string_view name = charged(attributeOf(key, "fqn").text());
            const pickle::Value start = attributeOf(key, "offset");
            m_places[{name, start.is(pickle::Kind::None) ? Position() : readDimensions(start)}] =
                locate(place);
        }
        m_result.format = CheckpointFormat::TorchDistributed;
        Json::object_t values;
        values.reserve(entries.entries().size());
        for (const auto& [key, entry] : entries.entries()) {
            const std::string_view name = charged(key.text());
            if (entry.name().ends_with(".TensorStorageMetadata"))
                m_result.tensors.push_back(readTensor(name, entry));
            else
                values.emplace_back(name, readOtherValue(name));
        }
        m_result.metadata.values = std::move(values);
        m_result.weightsRoot =
            chooseWeightsRoot(m_result.tensors, subtrees(attributeOf(index, "planner_data")));
        if (m_files.size() > m_result.files.size())
            m_result.notes.push_back(fmt::format("{} of the {} files that {} lists are missing, so the "
                                                 "tensors are listed without all their values.",
                                                 m_files.size() - m_result.files.size(), m_files.size(),
                                                 m_origin));
        return std::move(m_result);
    }

private:
    /// Counts a record against the limit on expansion, since a pickle can refer to one value many times.
    std::string_view charged(std::string_view name)
    {
        constexpr std::size_t recordCost = 128;
        m_spent += recordCost + name.size();
        if (m_spent > limits::expandedObjectBytes)
            badInput("{} expands past the limit of 512 MiB of names and chunks.", m_origin);
        return name;
    }

    /// Nothing if the file is missing or compressed.
    std::optional<Storage> locate(pickle::Value place)
    {
        const std::string name(charged(attributeOf(place, "relative_path").text()));
        if (name.find_first_of(std::string_view("/\0", 2)) != std::string::npos)
            badInput("{} names the file '{}', which is outside its folder.", m_origin, name);
        const auto [file, isNew] = m_files.try_emplace(name);
        std::optional<Storage>& data = file->second;
        if (m_files.size() > limits::shards)
            badInput("{} passes the limit of {} files.", m_origin, limits::shards);
        if (std::error_code ignored; isNew && std::filesystem::is_regular_file(m_folder / name, ignored))
            data = Storage::ofFile(m_result.files.emplace_back(m_folder / name));
        if (!data || !attributeOf(place, "transform_descriptors").items().empty() ||
            name.ends_with(".safetensors"))
            return std::nullopt;
        const std::uint64_t offset = attributeOf(place, "offset").integer().value_or(-1);
        const std::uint64_t length = attributeOf(place, "length").integer().value_or(-1);
        if (offset > data->bytes.size() || length > data->bytes.size() - offset)
            badInput("{} is truncated, as after an interrupted save or copy. Get the file again.",
                     (m_folder / name).string());
        return data->slice(offset, length);
    }

    TensorView readTensor(std::string_view name, pickle::Value entry)
    {
        TensorView tensor{.path = std::string(name), .shape = readDimensions(attributeOf(entry, "size"))};
        checkShape(tensor, m_origin);
        tensor.strides = rowMajorStrides(tensor.shape);
        tensor.isTrainingState = isNamedAsTrainingState(tensor);
        const pickle::Value properties = attributeOf(entry, "properties");
        const auto state = properties.state().items();
        const std::string_view type =
            lastNamePart(state.empty() ? attributeOf(properties, "dtype") : state[0]);
        const auto dtype = dtypeFromName(type);
        if (!dtype)
            badInput("{} stores '{}' as '{}', which Tensorbench does not read.", m_origin, name, type);
        tensor.dtype = *dtype;

        std::vector<TensorChunk> chunks;
        bool isComplete = true;
        for (const pickle::Value box : attributeOf(entry, "chunks").items()) {
            Position start = readDimensions(attributeOf(box, "offsets"));
            Position shape = readDimensions(attributeOf(box, "sizes"));
            if (start.size() != tensor.shape.size() || shape.size() != start.size() ||
                std::ranges::any_of(start, [](auto at) { return at < 0; }))
                badInput("{} is damaged: a chunk of '{}' has no valid position. Get the file again.",
                         m_origin, name);
            const std::optional<Storage> saved = m_places[{charged(name), start}];
            isComplete = isComplete && saved;
            chunks.push_back({std::move(start), std::move(shape), saved.value_or(Storage())});
        }
        Encoding encoding{std::string(type), tensor.byteCount()};
        if (isComplete)
            encoding.decode = std::bind_front(
                &ChunkedValues::read, std::make_shared<ChunkedValues>(tensor, std::move(chunks), m_origin));
        tensor.encoding = std::make_shared<const Encoding>(std::move(encoding));
        return tensor;
    }

    /// Reads a small value, such as the step or a learning rate.
    Json readOtherValue(std::string_view name)
    {
        constexpr std::size_t largestRead = 4096;
        const std::optional<Storage> saved = m_places[{name, {}}];
        if (!saved || saved->bytes.size() > largestRead)
            return "<pickled value>";
        Json values = readCheckpointFile(*saved, fmt::format("'{}' in {}", name, m_origin)).metadata.values;
        charged(saved->text());
        charged(values.dump(-1, ' ', false, Json::error_handler_t::replace));
        return values.size() == 1 && values.contains("value") ? values.at("value") : values;
    }

    /// The planner maps each flattened name to its keys in the nested dict that was saved.
    std::set<std::string> subtrees(pickle::Value planner)
    {
        std::set<std::string> paths;
        for (const auto& [name, nested] : planner.entries()) {
            const auto keys = nested.items();
            if (keys.size() > 1)
                paths.emplace(charged(keys[0].text()));
            if (keys.size() > 2)
                paths.insert(fmt::format("{}.{}", keys[0].text(), charged(keys[1].text())));
        }
        return paths;
    }

    const std::filesystem::path& m_folder;
    const std::string& m_origin;
    Checkpoint m_result;
    std::map<std::string, std::optional<Storage>> m_files;
    std::map<std::pair<std::string_view, Position>, std::optional<Storage>> m_places;
    std::uint64_t m_spent = 0;
};

} // namespace

Checkpoint readDistributedIndex(const Storage& file, const std::filesystem::path& folder,
                                const std::string& origin)
{
    const pickle::Document index(file.text(), origin);
    return DistributedReader(folder, origin).read(index.root());
}

} // namespace tensorbench
