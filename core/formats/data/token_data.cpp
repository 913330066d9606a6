// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/formats/data/token_data.h"

#include "core/base/errors.h"
#include "core/base/file_kind.h"
#include "core/base/input_file.h"
#include "core/base/text.h"
#include "core/formats/data/token_file.h"
#include "core/formats/format_limits.h"

#include <algorithm>
#include <array>

namespace tensorbench {

namespace {

constexpr std::size_t idsPerPiece = 4096;

bool looksLikeText(std::string_view content, const std::filesystem::path& path)
{
    const std::string extension = lowerCase(path.extension().string());
    if (hasUtf16Mark(content) && extension != ".bin")
        return true;
    constexpr std::size_t sampleBytes = 65536;
    const std::string_view sample = content.substr(0, sampleBytes);
    const auto isControl = [](unsigned char byte) {
        return byte < '\t' || (byte > '\r' && byte < ' ' && byte != 0x1B);
    };
    // Nearly all ids are small, so their upper bytes are often control characters.
    return extension == ".txt" || extension == ".md" ||
           std::ranges::count_if(sample, isControl) * 200 < std::ssize(sample);
}

TensorView encodeTextFile(const Storage& file, const DataRequest& request)
{
    const std::string origin = request.path.string();
    if (!request.encode)
        badInput("{} is text, and the model has no tokenizer.json to encode it with. Name one with "
                 "--tokenizer, or "
                 "give a token file.",
                 origin);
    if (file.bytes.size() > limits::textBytes)
        badInput("{} passes the limit of 1 GiB of text. Give a part of it, or a token file.", origin);
    const std::string text = decodeText(file.text(), origin);
    if (text.substr(0, 2).find('\0') != std::string::npos)
        badInput("{} is binary, or UTF-16 without a byte order mark. Save it as UTF-8.", origin);
    if (const auto position = findInvalidUtf8(text))
        badInput(
            "{} is not UTF-8 on line {}. Save it as UTF-8 or, if it holds token ids, give --data-format.",
            origin, 1 + std::ranges::count(std::string_view(text).substr(0, *position), '\n'));
    return request.encode(text);
}

} // namespace

DataFormat dataFormatFromName(std::string_view name)
{
    constexpr std::array<std::string_view, 4> names{"auto", "uint16", "uint32", "text"};
    const auto position = std::ranges::find(names, lowerCase(name)) - names.begin();
    if (position == std::ssize(names))
        badInput("'{}' is not a data format. Choose auto, uint16, uint32 or text.", name);
    return static_cast<DataFormat>(position);
}

TokenData::TokenData(const DataRequest& request)
    : m_path(request.path), m_vocabularySize(request.vocabularySize)
{
    const Storage file = Storage::ofFile(m_path);
    m_isText = request.format == DataFormat::Text;
    if (request.format == DataFormat::Auto) {
        if (const auto wrongFile = describeWrongFile(file.text()))
            badInput("{} {}", m_path.string(), *wrongFile);
        m_isText = sniffFormat(file.text()) != FileFormat::NumPy && looksLikeText(file.text(), m_path);
    }
    m_ids = m_isText ? encodeTextFile(file, request) : readTokenFile(file, request);
    checkVocabulary();
    if (size() < request.minimumTokens)
        badInput(
            "{} is shorter than one window: it has {}, and a window takes {}. Give more data, or a smaller "
            "batch or sequence length.",
            m_path.string(), description(), request.minimumTokens);
}

void TokenData::checkVocabulary() const
{
    constexpr std::int64_t mostCheckedInFull = std::int64_t{1} << 25;
    constexpr std::int64_t samples = 256;
    std::array<std::int64_t, idsPerPiece> piece;
    const std::int64_t step = size() <= mostCheckedInFull ? std::ssize(piece) : size() / samples;
    for (std::int64_t first = 0; first < size(); first += step)
        read(first, std::span(piece).first(std::min(std::ssize(piece), size() - first)));
}

void TokenData::read(std::int64_t first, std::span<std::int64_t> out) const
{
    const double limit = m_vocabularySize > 0 ? static_cast<double>(m_vocabularySize) : 0x1p32;
    std::array<double, idsPerPiece> piece;
    while (!out.empty()) {
        const std::size_t count = std::min(out.size(), piece.size());
        m_ids.readDoubles(first, std::span(piece).first(count));
        for (std::size_t i = 0; i < count; ++i) {
            if (piece[i] < 0 || piece[i] >= limit)
                badInput("{} has a token beyond the model's vocabulary of {}: id {} at position {} of {}. {}",
                         m_path.string(), m_vocabularySize, piece[i], first + static_cast<std::int64_t>(i),
                         description(),
                         m_isText ? "Give the model's own tokenizer with --tokenizer."
                                  : "Encode the data with the model's tokenizer, or correct the type with "
                                    "--data-format.");
            out[i] = static_cast<std::int64_t>(piece[i]);
        }
        first += static_cast<std::int64_t>(count);
        out = out.subspan(count);
    }
}

std::string TokenData::description() const
{
    return m_isText ? fmt::format("{} tokens of text", size())
                    : fmt::format("{} {} tokens", size(), dtypeName(m_ids.dtype));
}

} // namespace tensorbench
