// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/errors.h"
#include "core/formats/bytes.h"
#include "core/formats/checkpoints/file_readers.h"
#include "core/formats/checkpoints/torch_object.h"
#include "core/formats/checkpoints/zip_reader.h"

namespace tensorbench {

namespace {

[[noreturn]] void refuseBigEndian(const std::string& origin)
{
    badInput("{} was saved on a big-endian machine. Load it in PyTorch on this one and save it again.",
             origin);
}

/// The folder in which torch.save put everything. Its name is arbitrary.
std::string findArchiveFolder(const ZipReader& archive, const std::string& origin)
{
    constexpr std::string_view pickleName = "data.pkl";
    const std::vector<std::string_view>& names = archive.names();
    const auto anyEndsWith = [&](std::string_view end) {
        return std::ranges::any_of(names, [&](std::string_view name) { return name.ends_with(end); });
    };
    constexpr std::string_view saveWeights = "Save the model's state_dict() with torch.save instead.";
    if (anyEndsWith("/constants.pkl"))
        badInput("{} is a TorchScript model, which is a program rather than a checkpoint. {}", origin,
                 saveWeights);
    if (anyEndsWith("/archive_format") || anyEndsWith("serialized_exported_program.json"))
        badInput("{} is a program from torch.export rather than a checkpoint. {}", origin, saveWeights);
    for (const std::string_view name : names) {
        if (name == pickleName || name.substr(name.find('/') + 1) == pickleName)
            return std::string(name.substr(0, name.size() - pickleName.size()));
    }
    if (anyEndsWith(".npy"))
        badInput("{} is a NumPy .npz archive. Save the arrays with torch.save or safetensors.", origin);
    if (anyEndsWith(".weights.h5"))
        badInput("{} is a Keras model. Convert it to a PyTorch or safetensors checkpoint.", origin);
    badInput("{} is a zip archive that torch.save did not write. If it holds a checkpoint, unpack it first.",
             origin);
}

using LegacyStorages = std::unordered_map<std::string_view, Storage>;

/// A legacy file gives each storage's length in elements. The element size comes from the pickled object.
LegacyStorages locateLegacyStorages(const pickle::Document& object, pickle::Value keys, Storage data,
                                    const std::string& origin)
{
    std::unordered_map<std::string_view, std::size_t> elementSizes;
    for (const pickle::Value id : object.persistentValues()) {
        if (const auto reference = readStorageReference(id, origin))
            elementSizes.emplace(reference->key, dtypeSize(reference->dtype));
    }
    LegacyStorages storages;
    for (const pickle::Value key : keys.items()) {
        const auto size = elementSizes.find(key.text());
        if (size == elementSizes.end())
            badInput("{} is damaged: it lists a storage that no tensor uses. Get the file again.", origin);
        std::uint64_t count = 0;
        const bool hasCount = data.bytes.size() >= sizeof count;
        count = hasCount ? loadUnaligned<std::uint64_t>(data.bytes.data()) : 0;
        if (!hasCount || count > (data.bytes.size() - sizeof count) / size->second)
            badInput(
                "{} is truncated: tensor data is missing, as after an unfinished download or an interrupted "
                "save. Get the file again.",
                origin);
        storages.emplace(key.text(), data.slice(sizeof count, count * size->second));
        data.bytes = data.bytes.subspan(sizeof count + count * size->second);
    }
    return storages;
}

} // namespace

Checkpoint readTorchZip(const Storage& file, const std::string& origin)
{
    ZipReader archive(file, origin);
    const std::string folder = findArchiveFolder(archive, origin);
    if (archive.contains(folder + "byteorder") && archive.read(folder + "byteorder").text() == "big")
        refuseBigEndian(origin);

    const Storage pickled = archive.read(folder + "data.pkl");
    const pickle::Document object(pickled.text(), fmt::format("data.pkl in {}", origin));
    const auto storages = [&](std::string_view key) {
        return archive.read(fmt::format("{}data/{}", folder, key));
    };
    Checkpoint checkpoint = readTorchObject(object.root(), storages, origin);
    checkpoint.format = CheckpointFormat::TorchZip;
    return checkpoint;
}

Checkpoint readTorchLegacy(const Storage& file, const std::string& origin)
{
    std::size_t position = 0;
    const auto nextPickle = [&] {
        if (position == file.bytes.size())
            badInput("{} is truncated, as after an unfinished download. Get the file again.", origin);
        pickle::Document document(file.text().substr(position), origin);
        position += document.bytesRead();
        return document;
    };
    nextPickle(); // The magic number.
    nextPickle(); // The format's version.
    if (nextPickle().root().find("little_endian").value_or(pickle::Value()).integer() == 0)
        refuseBigEndian(origin);
    const pickle::Document object = nextPickle();
    const pickle::Document keys = nextPickle();

    const LegacyStorages located =
        locateLegacyStorages(object, keys.root(), file.slice(position, file.bytes.size() - position), origin);
    const auto storages = [&](std::string_view key) {
        const auto found = located.find(key);
        if (found == located.end())
            badInput("{} is damaged: it lacks the storage '{}'. Get the file again.", origin, key);
        return found->second;
    };
    Checkpoint checkpoint = readTorchObject(object.root(), storages, origin);
    checkpoint.format = CheckpointFormat::TorchLegacy;
    return checkpoint;
}

} // namespace tensorbench
