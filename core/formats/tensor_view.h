// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/formats/dtype.h"

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace tensorbench {

/// Bytes that stay valid as long as any copy: usually part of a mapped file.
struct Storage {
    std::shared_ptr<const void> owner;
    std::span<const std::byte> bytes;

    /// Throws BadInput for a file that cannot be read.
    static Storage ofFile(const std::filesystem::path& path);
    static Storage ofBytes(std::string bytes);

    /// The caller has checked the range.
    Storage slice(std::size_t offset, std::size_t size) const { return {owner, bytes.subspan(offset, size)}; }
    std::string_view text() const { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }
};

struct Encoding;

/// A tensor of a checkpoint. It is cheap to copy, outlives its checkpoint, and reads nothing until asked.
/// The readers have checked that every element lies within the storage.
struct TensorView {
    std::string path; ///< Keys and list positions, joined by dots.
    DType dtype = DType::Float32;
    std::vector<std::int64_t> shape;
    std::vector<std::int64_t> strides; ///< In elements, as is the offset.
    std::int64_t offset = 0;
    Storage storage;
    bool conjugate = false; ///< PyTorch's lazy flags, which every read applies.
    bool negative = false;
    bool isTrainingState = false; ///< It belongs to an optimizer or a random generator, not to the model.
    /// Set if the file does not hold the elements as an array of `dtype`. Reads then decode them.
    std::shared_ptr<const Encoding> encoding{};
    /// Set if this is one rank's shard of a tensor of that shape.
    std::optional<std::vector<std::int64_t>> wholeShape{};

    std::int64_t elementCount() const;
    std::uint64_t byteCount() const;
    /// The type and the size in the file, which differ from dtype and byteCount() for an encoded tensor.
    std::string_view storedType() const;
    std::uint64_t storedBytes() const;
    /// False for an encoding that Tensorbench cannot decode. Reads then throw BadInput.
    bool isReadable() const;

    /// The elements in place, read-only and perhaps unaligned, if they are stored in row-major order.
    std::optional<std::span<const std::byte>> contiguousBytes() const;
    /// These fill `out` with elements in row-major order, from element number `first`.
    void readBytes(std::int64_t first, std::span<std::byte> out) const;
    void readFloats(std::int64_t first, std::span<float> out) const;
    void readDoubles(std::int64_t first, std::span<double> out) const;
    std::vector<float> floats() const;

    /// True for tied weights: the same view of the same storage.
    bool isTiedTo(const TensorView& other) const;
};

/// How a quantised, packed or chunked tensor is stored.
struct Encoding {
    std::string type; ///< "Q4_K", "int8"
    std::uint64_t bytes = 0;
    /// Does the work of TensorView::readBytes(), for a range that is checked. May be empty.
    std::function<void(std::int64_t first, std::span<std::byte> out)> decode{};
    /// The plain tensors that stand for it, such as codes and scales, under their own short names.
    std::vector<TensorView> parts{};
};

/// For each tensor, the position of the first that it is tied to, which is its own if there is none.
std::vector<std::size_t> findTies(const std::vector<TensorView>& tensors);

/// Throws BadInput for a shape past the limits. After this, the counts of a view cannot overflow.
void checkShape(const TensorView& tensor, const std::string& origin);
/// Also throws unless every element lies within the storage.
void checkView(const TensorView& tensor, const std::string& origin);

std::vector<std::int64_t> rowMajorStrides(const std::vector<std::int64_t>& shape);
std::string formatShape(const std::vector<std::int64_t>& shape); ///< "[4, 3]"

} // namespace tensorbench
