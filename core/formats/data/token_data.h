// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/formats/tensor_view.h"

#include <filesystem>
#include <functional>

namespace tensorbench {

enum class DataFormat { Auto, UInt16, UInt32, Text };

/// From the choices of a `data_format` parameter: auto, uint16, uint32, text.
DataFormat dataFormatFromName(std::string_view name);

struct DataRequest {
    /// Raw little-endian ids, a NumPy .npy array, an llm.c shard, or text.
    std::filesystem::path path;
    /// The model's. An id at or past it is refused.
    std::int64_t vocabularySize = 0;
    /// Gives the ids of a UTF-8 text. Empty where there is no tokenizer.
    std::function<TensorView(std::string_view text)> encode{};
    /// Messages tell the user to set this with --data-format, and the tokenizer with --tokenizer.
    DataFormat format = DataFormat::Auto;
    /// The length of one window. Less data is refused.
    std::int64_t minimumTokens = 1;
};

/// Token ids from a mapped file or from encoded text.
class TokenData {
public:
    /// Throws BadInput. A large file is checked in samples here, and wherever it is read.
    explicit TokenData(const DataRequest& request);

    std::int64_t size() const { return m_ids.elementCount(); }
    bool isText() const { return m_isText; }
    /// Fills `out` from token number `first`. The range must lie within size().
    void read(std::int64_t first, std::span<std::int64_t> out) const;
    /// "102000 uint16 tokens" or "5120 tokens of text".
    std::string description() const;

private:
    void checkVocabulary() const;

    std::filesystem::path m_path;
    std::int64_t m_vocabularySize = 0;
    TensorView m_ids;
    bool m_isText = false;
};

} // namespace tensorbench
