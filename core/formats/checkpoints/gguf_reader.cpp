// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/documents.h"
#include "core/base/errors.h"
#include "core/base/units.h"
#include "core/formats/bytes.h"
#include "core/formats/checkpoints/file_readers.h"
#include "core/formats/checkpoints/gguf_types.h"
#include "core/formats/format_limits.h"

#include <bit>
#include <unordered_set>
#include <utility>

namespace tensorbench {

namespace {

/// The double with a float's shortest digits, so that 1e-05 is not shown as 9.99999974e-06.
double asWritten(float number)
{
    return parseNumber(fmt::format("{}", number)).value_or(number);
}

class GgufReader {
public:
    GgufReader(const Storage& file, const std::string& origin)
        : m_file(file), m_rest(file.text()), m_origin(origin)
    {
    }

    Checkpoint read()
    {
        take(4);
        const auto version = number<std::uint32_t>();
        if (version != 0 && version % 0x10000 == 0)
            badInput("{} is a big-endian GGUF model. Convert it with gguf-convert-endian.", m_origin);
        if (version != 2 && version != 3)
            badInput("{} is a GGUF model of version {}, and Tensorbench reads versions 2 and 3.", m_origin,
                     version);
        const auto tensorCount = number<std::uint64_t>();
        const auto keyCount = number<std::uint64_t>();
        if (tensorCount == 0 && keyCount == 0)
            damaged("it has neither tensors nor metadata");
        if (std::max(tensorCount, keyCount) > limits::ggufEntries)
            damaged(fmt::format("it passes the limit of {} tensors or keys", limits::ggufEntries));

        Checkpoint checkpoint;
        checkpoint.format = CheckpointFormat::Gguf;
        checkpoint.metadata.values = readMetadata(keyCount);
        std::vector<Entry> entries;
        std::unordered_set<std::string> names;
        while (entries.size() < tensorCount) {
            if (!names.insert(entries.emplace_back(readEntry()).view.path).second)
                damaged(fmt::format("it lists the tensor '{}' twice", entries.back().view.path));
        }
        const std::size_t dataStart =
            alignedPosition(memberOf(checkpoint.metadata.values, "general.alignment"));
        for (Entry& entry : entries)
            checkpoint.tensors.push_back(place(std::move(entry), dataStart));
        return checkpoint;
    }

private:
    enum class ValueType : std::uint32_t { U8, I8, U16, I16, U32, I32, F32, Bool, Text, List, U64, I64, F64 };

    struct Entry {
        TensorView view;
        const GgufType* type = nullptr;
        std::uint64_t offset = 0;
    };

    [[noreturn]] void damaged(std::string_view cause) const
    {
        badInput("{} is a damaged GGUF model: {}. Get the file again.", m_origin, cause);
    }

    [[noreturn]] void truncated() const
    {
        badInput("{} is a truncated GGUF model, as after an unfinished download. Get the file again.",
                 m_origin);
    }

    std::string_view take(std::uint64_t bytes)
    {
        if (bytes > m_rest.size())
            truncated();
        if (m_file.bytes.size() - m_rest.size() + bytes > limits::jsonBytes)
            damaged("its header passes the limit of 100 MB");
        return std::exchange(m_rest, m_rest.substr(bytes)).substr(0, bytes);
    }

    template <typename T>
    T number()
    {
        return loadUnaligned<T>(take(sizeof(T)));
    }

    std::string_view text() { return take(number<std::uint64_t>()); }

    Json readValue(ValueType type, int depth)
    {
        switch (type) {
        case ValueType::U8:
            return number<std::uint8_t>();
        case ValueType::I8:
            return number<std::int8_t>();
        case ValueType::U16:
            return number<std::uint16_t>();
        case ValueType::I16:
            return number<std::int16_t>();
        case ValueType::U32:
            return number<std::uint32_t>();
        case ValueType::I32:
            return number<std::int32_t>();
        case ValueType::U64:
            return number<std::uint64_t>();
        case ValueType::I64:
            return number<std::int64_t>();
        case ValueType::F32:
            return asWritten(number<float>());
        case ValueType::F64:
            return number<double>();
        case ValueType::Bool:
            return number<std::uint8_t>() != 0;
        case ValueType::Text:
            return text();
        case ValueType::List:
            return readList(depth + 1);
        }
        damaged(fmt::format("its metadata has the unknown type {}", static_cast<std::uint32_t>(type)));
    }

    /// A long list, such as the vocabulary, is described rather than kept.
    Json readList(int depth)
    {
        constexpr std::uint64_t longestKept = 1024;
        const auto type = number<ValueType>();
        const auto count = number<std::uint64_t>();
        m_valuesKept += count <= longestKept ? count : 0;
        if (depth > limits::ggufListDepth || m_valuesKept > limits::ggufValues)
            damaged(fmt::format("its lists pass the limit of {} levels or {} values", limits::ggufListDepth,
                                limits::ggufValues));
        Json list = Json::array();
        for (std::uint64_t i = 0; i < count; ++i) {
            if (Json item = readValue(type, depth); count <= longestKept)
                list.push_back(std::move(item));
        }
        return count <= longestKept ? std::move(list) : Json(fmt::format("<list of {} values>", count));
    }

    Json readMetadata(std::uint64_t count)
    {
        // Append directly, because inserting searches all members.
        Json::object_t members;
        members.reserve(count);
        std::unordered_set<std::string_view> keys;
        while (members.size() < count) {
            const std::string_view key = text();
            if (!keys.insert(key).second)
                damaged(fmt::format("it has the key '{}' twice", key));
            members.emplace_back(key, readValue(number<ValueType>(), 0));
        }
        return members;
    }

    Entry readEntry()
    {
        Entry entry{{.path = std::string(text())}};
        std::vector<std::int64_t>& shape = entry.view.shape;
        shape.resize(std::min<std::size_t>(number<std::uint32_t>(), limits::tensorRank + 1));
        // GGUF lists the fastest axis first, and PyTorch last.
        std::generate(shape.rbegin(), shape.rend(), [&] { return number<std::int64_t>(); });
        checkShape(entry.view, m_origin);
        const auto id = number<std::uint32_t>();
        entry.type = findGgufType(id);
        if (!entry.type)
            badInput("{} is a GGUF model that stores '{}' as type {}, which Tensorbench does not know. Use "
                     "another "
                     "quantisation of the model.",
                     m_origin, entry.view.path, id);
        if ((shape.empty() ? 1 : shape.back()) % entry.type->blockLength != 0)
            damaged(fmt::format("the rows of '{}' {} are not whole blocks of {}", entry.view.path,
                                formatShape(shape), entry.type->name));
        entry.offset = number<std::uint64_t>();
        return entry;
    }

    std::size_t alignedPosition(const Json& setting) const
    {
        const auto alignment = setting.is_null()              ? 32
                               : setting.is_number_unsigned() ? setting.get<std::uint64_t>()
                                                              : 0;
        if (!std::has_single_bit(alignment))
            damaged("general.alignment is not a power of two");
        return (m_file.bytes.size() - m_rest.size() + alignment - 1) / alignment * alignment;
    }

    TensorView place(Entry entry, std::size_t dataStart) const
    {
        TensorView& view = entry.view;
        const GgufType& type = *entry.type;
        const std::int64_t bytes = view.elementCount() / type.blockLength * type.blockBytes;
        const std::size_t size = m_file.bytes.size();
        if (dataStart > size || entry.offset > size || dataStart + entry.offset + bytes > size)
            truncated();
        view.storage = m_file.slice(dataStart + entry.offset, bytes);
        if (const auto plain = dtypeFromName(type.name)) {
            view.dtype = *plain;
            view.strides = rowMajorStrides(view.shape);
            return std::move(view);
        }
        const FloatDecoder decode = [&type, blocks = view.storage](std::int64_t first, std::span<float> out) {
            type.decode(type, blocks.bytes.data(), first, out);
        };
        const TensorView blocks{.path = "blocks",
                                .dtype = DType::UInt8,
                                .shape = {bytes},
                                .strides = {1},
                                .storage = view.storage};
        setEncoding(view, {.type = std::string(type.name), .bytes = blocks.byteCount(), .parts = {blocks}},
                    type.decode ? decode : nullptr);
        return std::move(view);
    }

    const Storage& m_file;
    std::string_view m_rest;
    const std::string& m_origin;
    std::size_t m_valuesKept = 0;
};

} // namespace

Checkpoint readGguf(const Storage& file, const std::string& origin)
{
    return GgufReader(file, origin).read();
}

} // namespace tensorbench
