// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/atomic_output.h"
#include "core/base/errors.h"
#include "core/base/json_text.h"
#include "core/formats/bytes.h"
#include "core/formats/checkpoints/tensor_stream.h"

namespace tensorbench {

namespace {

using TensorList = std::vector<const TensorToWrite*>;

std::uint64_t totalBytes(const std::vector<TensorToWrite>& tensors)
{
    std::uint64_t total = 0;
    for (const TensorToWrite& tensor : tensors)
        total += tensor.byteCount();
    return total;
}

std::string safetensorsHeader(const TensorList& tensors, const Json& metadata,
                              const std::filesystem::path& path)
{
    nlohmann::json header;
    nlohmann::json& strings = header["__metadata__"] = {{"format", "pt"}};
    for (auto member = metadata.begin(); member != metadata.end(); ++member) {
        Json value = *member;
        if (value.is_primitive()) // A config keeps its numbers as numbers.
            makePortable(value);
        strings[member.key()] = bareText(value);
    }
    std::uint64_t offset = 0;
    for (const TensorToWrite* tensor : tensors) {
        const DTypeInfo& type = dtypeInfo(tensor->dtype);
        if (type.safetensorsName.empty())
            badInput("{} cannot hold '{}', as safetensors has no {} type. Leave that tensor out.",
                     path.string(), tensor->name, type.name);
        if (header.contains(tensor->name))
            badInput("{} cannot hold a second entry called '{}'. Leave that tensor out.", path.string(),
                     tensor->name);
        header[tensor->name] = {{"dtype", type.safetensorsName},
                                {"shape", tensor->shape},
                                {"data_offsets", {offset, offset + tensor->byteCount()}}};
        offset += tensor->byteCount();
    }
    std::string text = header.dump(-1, ' ', false, Json::error_handler_t::replace);
    text.resize((text.size() + 7) / 8 * 8, ' ');
    std::string bytes;
    appendLittleEndian<std::uint64_t>(bytes, text.size());
    return bytes + text;
}

void writeOneFile(const std::filesystem::path& path, TensorList tensors, const Json& metadata,
                  TensorStream& stream)
{
    std::ranges::stable_sort(tensors, std::greater(),
                             [](const TensorToWrite* tensor) { return dtypeSize(tensor->dtype); });
    const std::string header = safetensorsHeader(tensors, metadata, path);
    AtomicFile file(path);
    file.write(header);
    for (const TensorToWrite* tensor : tensors)
        stream.send(*tensor, [&](std::span<const std::byte> bytes) { file.write(bytes); });
    file.commit();
}

std::vector<TensorList> splitIntoShards(const std::vector<TensorToWrite>& tensors,
                                        std::uint64_t maxShardBytes)
{
    std::vector<TensorList> shards(1);
    std::uint64_t filled = 0;
    for (const TensorToWrite& tensor : tensors) {
        if (filled > 0 && filled + tensor.byteCount() > maxShardBytes) {
            shards.emplace_back();
            filled = 0;
        }
        shards.back().push_back(&tensor);
        filled += tensor.byteCount();
    }
    return shards;
}

} // namespace

void writeSafetensors(const std::filesystem::path& path, const std::vector<TensorToWrite>& tensors,
                      const Json& metadata, const WriteProgress& progress)
{
    const std::uint64_t total = totalBytes(tensors);
    requireDiskSpace(path, total);
    TensorStream stream(total, progress);
    writeOneFile(path, splitIntoShards(tensors, total).front(), metadata, stream);
}

std::vector<std::filesystem::path> writeSafetensorsFolder(const std::filesystem::path& folder,
                                                          const std::vector<TensorToWrite>& tensors,
                                                          std::uint64_t maxShardBytes,
                                                          const WriteProgress& progress)
{
    const std::vector<TensorList> shards = splitIntoShards(tensors, maxShardBytes);
    if (shards.size() == 1) {
        writeSafetensors(folder / "model.safetensors", tensors, Json::object(), progress);
        return {folder / "model.safetensors"};
    }
    const std::uint64_t total = totalBytes(tensors);
    const std::filesystem::path indexPath = folder / "model.safetensors.index.json";
    requireDiskSpace(indexPath, total);

    TensorStream stream(total, progress);
    nlohmann::json index = {{"metadata", {{"total_size", total}}}};
    std::vector<std::filesystem::path> files;
    for (const TensorList& shard : shards) {
        const std::string name =
            fmt::format("model-{:05}-of-{:05}.safetensors", files.size() + 1, shards.size());
        writeOneFile(files.emplace_back(folder / name), shard, Json::object(), stream);
        for (const TensorToWrite* tensor : shard)
            index["weight_map"][tensor->name] = name;
    }
    writeFileAtomically(files.emplace_back(indexPath),
                        index.dump(2, ' ', false, Json::error_handler_t::replace) + "\n");
    return files;
}

} // namespace tensorbench
