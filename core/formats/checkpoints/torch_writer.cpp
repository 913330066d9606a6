// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/formats/bytes.h"
#include "core/formats/checkpoints/tensor_stream.h"
#include "core/formats/checkpoints/zip_writer.h"
#include "core/formats/pickle/pickle_writer.h"

#include <charconv>

namespace tensorbench {

namespace {

/// The storages to write, and the index of each tensor's storage. Tied tensors share one.
struct StoragePlan {
    std::vector<const TensorToWrite*> owners;
    std::unordered_map<std::string_view, std::size_t> keys;
};

StoragePlan planStorages(const std::vector<TensorToWrite>& tensors)
{
    StoragePlan plan;
    for (const TensorToWrite& tensor : tensors) {
        std::size_t key = plan.owners.size();
        if (tensor.tiedTo.empty()) {
            plan.owners.push_back(&tensor);
        } else {
            const auto found = plan.keys.find(tensor.tiedTo);
            if (found == plan.keys.end() || plan.owners[found->second]->dtype != tensor.dtype ||
                plan.owners[found->second]->shape != tensor.shape)
                runFailed("'{}' cannot be tied to '{}', which is no earlier tensor like it.", tensor.name,
                          tensor.tiedTo);
            key = found->second;
        }
        if (!plan.keys.emplace(tensor.name, key).second)
            runFailed("Two tensors to be written are called '{}'.", tensor.name);
    }
    return plan;
}

/// Writes protocol 2, in the few instructions that torch.load(weights_only=True) accepts.
class CheckpointPickler : pickle::Writer {
public:
    CheckpointPickler(const std::vector<TensorToWrite>& tensors, const StoragePlan& plan,
                      const PythonTypes& types)
        : m_tensors(tensors), m_plan(plan), m_types(types)
    {
    }

    std::string pickled(Json values, const std::string& weightsRoot)
    {
        m_weights = &values;
        for (const std::string& key :
             weightsRoot.empty() ? std::vector<std::string>() : split(weightsRoot, ".")) {
            m_weights = &(*m_weights)[key];
            if (!m_weights->is_object())
                *m_weights = Json::object();
        }
        writeValue(values, "");
        return finish();
    }

private:
    void writeGlobal(std::string_view module, std::string_view name)
    {
        emit(Opcode::Global);
        m_out += fmt::format("{}\n{}\n", module, name);
    }
    void writeSizes(const std::vector<std::int64_t>& sizes)
    {
        emit(Opcode::Mark);
        for (const std::int64_t size : sizes)
            writeInteger(size);
        emit(Opcode::Tuple);
    }

    void writeValue(const Json& value, const std::string& path)
    {
        if (value.is_object()) {
            writeDict(value, path.empty() ? path : path + ".");
        } else if (value.is_array()) {
            writeSequence(value, path);
        } else if (value.is_string()) {
            writeString(value.get_ref<const std::string&>());
        } else if (value.is_boolean()) {
            emit(value.get<bool>() ? Opcode::NewTrue : Opcode::NewFalse);
        } else if (value.is_number_unsigned()) {
            writeInteger(value.get<std::uint64_t>());
        } else if (value.is_number_integer()) {
            writeInteger(value.get<std::int64_t>());
        } else if (value.is_number_float()) {
            emit(Opcode::BinFloat);
            appendLittleEndian(m_out, __builtin_bswap64(std::bit_cast<std::uint64_t>(value.get<double>())));
        } else {
            emit(Opcode::None);
        }
    }

    void writeSequence(const Json& items, const std::string& path)
    {
        const bool isTuple = m_types.tuples.contains(path);
        if (!isTuple)
            emit(Opcode::EmptyList);
        emit(Opcode::Mark);
        for (std::size_t i = 0; i < items.size(); ++i)
            writeValue(items[i], fmt::format("{}.{}", path, i));
        emit(isTuple ? Opcode::Tuple : Opcode::Appends);
    }

    void writeDict(const Json& members, const std::string& prefix)
    {
        emit(Opcode::EmptyDict);
        emit(Opcode::Mark);
        for (const auto& [key, value] : members.get_ref<const Json::object_t&>()) {
            std::int64_t number = 0;
            if (m_types.integerKeys.contains(prefix + key) &&
                std::from_chars(key.data(), key.data() + key.size(), number).ec == std::errc())
                writeInteger(number);
            else
                writeString(key);
            writeValue(value, prefix + key);
        }
        if (&members == m_weights) {
            for (const TensorToWrite& tensor : m_tensors) {
                writeString(tensor.name);
                writeTensor(tensor);
            }
        }
        emit(Opcode::SetItems);
    }

    void writeTensor(const TensorToWrite& tensor)
    {
        const DTypeInfo& type = dtypeInfo(tensor.dtype);
        const bool isUntyped = type.storageClass.empty();
        writeGlobal("torch._utils", isUntyped ? "_rebuild_tensor_v3" : "_rebuild_tensor_v2");
        emit(Opcode::Mark);

        emit(Opcode::Mark);
        writeString("storage");
        writeGlobal(isUntyped ? "torch.storage" : "torch", isUntyped ? "UntypedStorage" : type.storageClass);
        writeString(std::to_string(m_plan.keys.at(tensor.name)));
        writeString("cpu");
        writeInteger(tensor.byteCount() / (isUntyped ? 1 : type.size));
        emit(Opcode::Tuple);
        emit(Opcode::BinPersId);

        writeInteger(0); // The offset.
        writeSizes(tensor.shape);
        writeSizes(rowMajorStrides(tensor.shape));
        emit(Opcode::NewFalse); // requires_grad
        writeGlobal("collections", "OrderedDict");
        emit(Opcode::EmptyTuple);
        emit(Opcode::Reduce); // No backward hooks.
        if (isUntyped)
            writeGlobal("torch", type.name);
        emit(Opcode::Tuple);
        emit(Opcode::Reduce);
    }

    const std::vector<TensorToWrite>& m_tensors;
    const StoragePlan& m_plan;
    const PythonTypes& m_types;
    Json* m_weights = nullptr; ///< The dict that the tensors join.
};

} // namespace

void writeTorchFile(const std::filesystem::path& path, const std::vector<TensorToWrite>& tensors,
                    const std::string& weightsRoot, const Metadata& metadata, const WriteProgress& progress)
{
    const StoragePlan plan = planStorages(tensors);
    const std::string pickled =
        CheckpointPickler(tensors, plan, metadata.types).pickled(metadata.values, weightsRoot);
    std::uint64_t total = 0;
    for (const TensorToWrite* owner : plan.owners)
        total += owner->byteCount();
    requireDiskSpace(path, total + pickled.size());

    ZipWriter archive(path);
    archive.add("archive/data.pkl", pickled);
    archive.add("archive/byteorder", "little");
    TensorStream stream(total, progress);
    for (std::size_t key = 0; key < plan.owners.size(); ++key) {
        const TensorToWrite& tensor = *plan.owners[key];
        archive.add(fmt::format("archive/data/{}", key), tensor.byteCount(),
                    [&](const ByteSink& sink) { stream.send(tensor, sink); });
    }
    archive.add("archive/version", "3\n");
    archive.commit();
}

} // namespace tensorbench
