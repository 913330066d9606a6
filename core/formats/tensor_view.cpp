// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/formats/tensor_view.h"

#include "core/base/errors.h"
#include "core/base/mapped_file.h"
#include "core/formats/format_limits.h"

#include <fmt/ranges.h>

#include <array>
#include <cstring>
#include <map>
#include <numeric>

namespace tensorbench {

namespace {

bool isRowMajor(const TensorView& tensor)
{
    std::int64_t expected = 1;
    for (std::size_t axis = tensor.shape.size(); axis-- > 0;) {
        if (tensor.shape[axis] != 1 && tensor.strides[axis] != expected)
            return false;
        expected *= tensor.shape[axis];
    }
    return true;
}

void requireRange(const TensorView& tensor, std::int64_t first, std::size_t count)
{
    if (first < 0 || first + static_cast<std::int64_t>(count) > tensor.elementCount())
        throw std::out_of_range(fmt::format("A read passes the end of the tensor '{}'.", tensor.path));
}

template <std::size_t Size>
void copyStrided(const std::byte* from, std::int64_t stride, std::int64_t count, std::byte* to)
{
    for (std::int64_t i = 0; i < count; ++i)
        std::memcpy(to + i * Size, from + i * stride * Size, Size);
}

void copyRun(const std::byte* from, std::int64_t stride, std::int64_t count, std::size_t size, std::byte* to)
{
    constexpr std::array bySize{copyStrided<1>, copyStrided<2>, copyStrided<4>, copyStrided<8>,
                                copyStrided<16>};
    if (stride == 1)
        std::memcpy(to, from, count * size);
    else
        bySize.at(std::countr_zero(size))(from, stride, count, to);
}

/// Copies run by run along the last axis.
void gather(const TensorView& tensor, std::int64_t first, std::int64_t count, std::byte* out)
{
    const std::size_t size = dtypeSize(tensor.dtype);
    while (count > 0) {
        std::int64_t position = tensor.offset;
        std::int64_t rest = first;
        for (std::size_t axis = tensor.shape.size(); axis-- > 0;) {
            position += rest % tensor.shape[axis] * tensor.strides[axis];
            rest /= tensor.shape[axis];
        }
        const bool isScalar = tensor.shape.empty();
        const std::int64_t run =
            isScalar ? 1 : std::min(count, tensor.shape.back() - first % tensor.shape.back());
        copyRun(tensor.storage.bytes.data() + position * size, isScalar ? 1 : tensor.strides.back(), run,
                size, out);
        out += run * size;
        first += run;
        count -= run;
    }
}

void negateInteger(std::span<std::byte> element)
{
    std::uint64_t word = 0;
    std::memcpy(&word, element.data(), element.size());
    word = -word;
    std::memcpy(element.data(), &word, element.size());
}

void applyLazyFlags(const TensorView& tensor, std::span<std::byte> elements)
{
    constexpr std::byte signBit{0x80};
    const std::size_t size = dtypeSize(tensor.dtype);
    const bool complex = isComplex(tensor.dtype);
    for (; elements.size() >= size; elements = elements.subspan(size)) {
        if (complex && tensor.negative)
            elements[size / 2 - 1] ^= signBit;
        if (complex ? tensor.negative != tensor.conjugate : tensor.negative && isFloating(tensor.dtype))
            elements[size - 1] ^= signBit;
        else if (!complex && tensor.negative)
            negateInteger(elements.first(size));
    }
}

template <typename Real, typename Convert>
void readConverted(const TensorView& tensor, std::int64_t first, std::span<Real> out, Convert convert)
{
    requireRange(tensor, first, out.size());
    const std::size_t size = dtypeSize(tensor.dtype);
    if (const auto inPlace = tensor.contiguousBytes())
        return convert(tensor.dtype, inPlace->data() + first * size, out);
    std::array<std::byte, 16384> buffer;
    for (std::size_t done = 0; done < out.size(); done += buffer.size() / size) {
        const std::size_t count = std::min(out.size() - done, buffer.size() / size);
        tensor.readBytes(first + static_cast<std::int64_t>(done), std::span(buffer).first(count * size));
        convert(tensor.dtype, buffer.data(), out.subspan(done, count));
    }
}

auto viewIdentity(const TensorView& tensor)
{
    const void* data = tensor.storage.bytes.data();
    const auto start = std::bit_cast<std::uintptr_t>(data ? data : tensor.encoding.get()) +
                       tensor.offset * dtypeSize(tensor.dtype);
    return std::make_tuple(start, tensor.dtype, std::cref(tensor.shape), std::cref(tensor.strides),
                           tensor.conjugate, tensor.negative);
}

} // namespace

Storage Storage::ofFile(const std::filesystem::path& path)
{
    const auto file = std::make_shared<const MappedFile>(path);
    return {file, file->bytes()};
}

Storage Storage::ofBytes(std::string bytes)
{
    const auto owned = std::make_shared<const std::string>(std::move(bytes));
    return {owned, std::as_bytes(std::span(*owned))};
}

std::int64_t TensorView::elementCount() const
{
    return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
}

std::uint64_t TensorView::byteCount() const
{
    return elementCount() * dtypeSize(dtype);
}

std::string_view TensorView::storedType() const
{
    return encoding ? encoding->type : dtypeName(dtype);
}

std::uint64_t TensorView::storedBytes() const
{
    return encoding ? encoding->bytes : byteCount();
}

bool TensorView::isReadable() const
{
    return !encoding || encoding->decode;
}

std::optional<std::span<const std::byte>> TensorView::contiguousBytes() const
{
    if (elementCount() == 0)
        return std::span<const std::byte>();
    if (encoding || conjugate || negative || !isRowMajor(*this))
        return std::nullopt;
    return storage.bytes.subspan(offset * dtypeSize(dtype), byteCount());
}

void TensorView::readBytes(std::int64_t first, std::span<std::byte> out) const
{
    const std::size_t size = dtypeSize(dtype);
    requireRange(*this, first, out.size() / size);
    if (const auto inPlace = contiguousBytes()) {
        std::ranges::copy(inPlace->subspan(first * size, out.size() / size * size), out.begin());
        return;
    }
    if (!isReadable())
        badInput("The values of '{}' ({}) cannot be read from this checkpoint.", path, storedType());
    if (encoding)
        return encoding->decode(first, out.first(out.size() / size * size));
    gather(*this, first, static_cast<std::int64_t>(out.size() / size), out.data());
    if (conjugate || negative)
        applyLazyFlags(*this, out);
}

void TensorView::readFloats(std::int64_t first, std::span<float> out) const
{
    readConverted(*this, first, out, toFloat);
}

void TensorView::readDoubles(std::int64_t first, std::span<double> out) const
{
    readConverted(*this, first, out, toDouble);
}

std::vector<float> TensorView::floats() const
{
    std::vector<float> values(elementCount());
    readFloats(0, values);
    return values;
}

bool TensorView::isTiedTo(const TensorView& other) const
{
    return elementCount() > 0 && viewIdentity(*this) == viewIdentity(other);
}

std::vector<std::size_t> findTies(const std::vector<TensorView>& tensors)
{
    std::map<decltype(viewIdentity(tensors.front())), std::size_t> firsts;
    std::vector<std::size_t> ties;
    ties.reserve(tensors.size());
    for (const TensorView& tensor : tensors) {
        const std::size_t own = ties.size();
        ties.push_back(tensor.elementCount() == 0 ? own
                                                  : firsts.emplace(viewIdentity(tensor), own).first->second);
    }
    return ties;
}

void checkShape(const TensorView& tensor, const std::string& origin)
{
    if (tensor.shape.size() > limits::tensorRank)
        badInput("{} is damaged: the tensor '{}' passes the limit of {} dimensions. Get the file again.",
                 origin, tensor.path, limits::tensorRank);
    std::int64_t product = 1;
    for (const std::int64_t size : tensor.shape) {
        if (size < 0 || __builtin_mul_overflow(product, std::max<std::int64_t>(size, 1), &product) ||
            product > limits::tensorElements)
            badInput(
                "{} is damaged: the shape {} of '{}' is negative or passes the limit of 2^40 elements. Get "
                "the file again.",
                origin, formatShape(tensor.shape), tensor.path);
    }
}

void checkView(const TensorView& tensor, const std::string& origin)
{
    checkShape(tensor, origin);
    bool fits = tensor.strides.size() == tensor.shape.size() && tensor.offset >= 0;
    if (fits && tensor.elementCount() == 0)
        return;
    std::int64_t last = tensor.offset;
    for (std::size_t axis = 0; fits && axis < tensor.shape.size(); ++axis) {
        std::int64_t reach = 0;
        fits = tensor.strides[axis] >= 0 &&
               !__builtin_mul_overflow(tensor.shape[axis] - 1, tensor.strides[axis], &reach) &&
               !__builtin_add_overflow(last, reach, &last);
    }
    const std::size_t stored = tensor.storage.bytes.size() / dtypeSize(tensor.dtype);
    if (!fits || static_cast<std::size_t>(last) >= stored)
        badInput(
            "{} is damaged: the tensor '{}' (shape {}, strides {}, offset {}) reaches outside its storage of "
            "{} elements. Get the file again.",
            origin, tensor.path, formatShape(tensor.shape), formatShape(tensor.strides), tensor.offset,
            stored);
}

std::vector<std::int64_t> rowMajorStrides(const std::vector<std::int64_t>& shape)
{
    std::vector<std::int64_t> strides(shape.size(), 1);
    for (std::size_t axis = shape.size(); axis-- > 1;)
        strides[axis - 1] = strides[axis] * std::max<std::int64_t>(shape[axis], 1);
    return strides;
}

std::string formatShape(const std::vector<std::int64_t>& shape)
{
    return fmt::format("[{}]", fmt::join(shape, ", "));
}

} // namespace tensorbench
