// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/formats/data/token_file.h"

#include "core/base/errors.h"
#include "core/base/file_kind.h"
#include "core/base/text.h"
#include "core/formats/bytes.h"
#include "core/formats/checkpoints/file_readers.h"

namespace tensorbench {

namespace {

TensorView idsFrom(const Storage& file, std::size_t headerBytes, DType dtype, const std::string& origin)
{
    const std::size_t size = dtypeSize(dtype);
    if (file.bytes.size() < headerBytes || (file.bytes.size() - headerBytes) % size != 0)
        badInput(
            "{} is truncated, or is not a token file: its {} bytes are not a whole number of {} ids. Get the "
            "file again, or give --data-format.",
            origin, file.bytes.size(), dtypeName(dtype));
    const Storage ids = file.slice(headerBytes, file.bytes.size() - headerBytes);
    return {.dtype = dtype,
            .shape = {static_cast<std::int64_t>(ids.bytes.size() / size)},
            .strides = {1},
            .storage = ids};
}

TensorView readNumpyIds(const Storage& file, const std::string& origin)
{
    const std::string_view text = file.text();
    const std::string_view header = text.substr(0, text.find('\n', text.find('}')) + 1);
    constexpr std::array<std::pair<std::string_view, DType>, 7> types{{{"'|u1'", DType::UInt8},
                                                                       {"'<u2'", DType::UInt16},
                                                                       {"'<i2'", DType::Int16},
                                                                       {"'<u4'", DType::UInt32},
                                                                       {"'<i4'", DType::Int32},
                                                                       {"'<u8'", DType::UInt64},
                                                                       {"'<i8'", DType::Int64}}};
    for (const auto& [code, dtype] : types) {
        if (header.find(code) != std::string_view::npos &&
            header.find("'fortran_order': False") != std::string_view::npos)
            return idsFrom(file, header.size(), dtype, origin);
    }
    badInput("{} is a NumPy array, but not of little-endian integers in row-major order. Save the ids as "
             "uint16 or uint32.",
             origin);
}

TensorView readTensorIds(const Storage& file, const std::string& origin)
{
    const std::vector<TensorView> tensors = readCheckpointFile(file, origin).tensors;
    if (tensors.size() != 1 || tensors[0].dtype < DType::Int8 || tensors[0].dtype > DType::UInt64)
        badInput("{} is a checkpoint, not data. Give a token file or a text.", origin);
    return tensors[0];
}

/// How the 16-bit words of a file differ by their position modulo four, in samples from all over it.
struct WordCensus {
    std::array<std::size_t, 4> nonZero{};
    std::array<std::size_t, 4> large{};
};

WordCensus takeCensus(std::span<const std::byte> bytes, std::uint16_t largestUpperHalf)
{
    constexpr std::size_t samples = 16;
    constexpr std::size_t sampleWords = 8192;
    const std::size_t words = bytes.size() / 2;
    WordCensus census;
    for (std::size_t first = 0; first < words; first += std::max(sampleWords, words / samples)) {
        for (std::size_t i = first; i < std::min(words, first + sampleWords); ++i) {
            const auto word = loadUnaligned<std::uint16_t>(bytes.data() + 2 * i);
            census.nonZero[i % 4] += word != 0 ? 1 : 0;
            census.large[i % 4] += word > largestUpperHalf ? 1 : 0;
        }
    }
    return census;
}

/// In a uint16 file, words are alike at every position. In a wider one, the upper words are tiny.
DType detectIdType(const Storage& file, const DataRequest& request)
{
    constexpr std::int64_t usualUpperHalf = 3; // Vocabularies end at about 2^18.
    constexpr std::size_t decisiveRatio = 20;
    const auto largestUpperHalf =
        std::clamp<std::int64_t>(request.vocabularySize >> 16, usualUpperHalf, 0xFF);
    const auto [nonZero, large] = takeCensus(file.bytes, static_cast<std::uint16_t>(largestUpperHalf));
    const bool upperWordsAreTiny = (large[1] + large[3]) * decisiveRatio < large[0] + large[2];
    const bool upperWordsAreZero = nonZero[1] + nonZero[3] == 0 && nonZero[0] + nonZero[2] > 0;
    if (upperWordsAreTiny || upperWordsAreZero)
        return nonZero[2] + nonZero[3] == 0 && nonZero[0] > 1 ? DType::Int64 : DType::UInt32;
    if (large == decltype(large){} && request.vocabularySize > 0x10000 && file.bytes.size() % 4 == 0)
        badInput("{} could hold uint16 or uint32 ids. Say which with --data-format.", request.path.string());
    return DType::UInt16;
}

} // namespace

TensorView readTokenFile(const Storage& file, const DataRequest& request)
{
    const std::string origin = request.path.string();
    const std::string_view content = file.text();
    const FileFormat format = sniffFormat(content);
    if (format == FileFormat::NumPy)
        return readNumpyIds(file, origin);

    // llm.c and modded-nanogpt start a shard with 256 integers, of which the first names the kind.
    constexpr std::size_t shardHeaderBytes = 1024;
    constexpr std::uint32_t gpt2Shard = 20240520;
    constexpr std::uint32_t llama3Shard = 20240801;
    const std::uint32_t magic = content.size() < shardHeaderBytes ? 0 : loadUnaligned<std::uint32_t>(content);
    if (magic == gpt2Shard || magic == llama3Shard)
        return idsFrom(file, shardHeaderBytes, magic == gpt2Shard ? DType::UInt16 : DType::UInt32, origin);

    if (request.format != DataFormat::Auto)
        return idsFrom(file, 0, request.format == DataFormat::UInt16 ? DType::UInt16 : DType::UInt32, origin);
    // Raw ids can start as a safetensors file does.
    if (isCheckpointFormat(format) &&
        (format != FileFormat::Safetensors || lowerCase(request.path.extension().string()) == ".safetensors"))
        return readTensorIds(file, origin);
    return idsFrom(file, 0, detectIdType(file, request), origin);
}

} // namespace tensorbench
