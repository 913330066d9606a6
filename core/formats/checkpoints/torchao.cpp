// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/formats/checkpoints/torchao.h"

#include "core/base/documents.h"
#include "core/base/errors.h"
#include "core/base/parsers.h"
#include "core/formats/encodings.h"

#include <unordered_map>

namespace tensorbench {

namespace {

using Shape = std::vector<std::int64_t>;

const TensorView* findPart(const std::vector<TensorView>& parts, std::string_view name)
{
    const auto found = std::ranges::find(parts, name, &TensorView::path);
    return found == parts.end() ? nullptr : &*found;
}

/// Whether `factors` has one value for the whole tensor, or one for each of its equal blocks.
bool coversInBlocks(const TensorView& factors, const Shape& shape)
{
    return factors.elementCount() == 1 ||
           std::ranges::equal(factors.shape, shape,
                              [](auto blocks, auto size) { return blocks > 0 && size % blocks == 0; });
}

/// Replaces each value with `combine(value, its block's factor)`. The values start at element number `first`.
template <typename Combine>
void applyFactors(const TensorView& factors, const Shape& shape, std::int64_t first, std::span<float> values,
                  Combine combine)
{
    while (!values.empty()) {
        std::int64_t block = 0;
        std::int64_t run = std::ssize(values);
        if (factors.elementCount() > 1) {
            std::int64_t rest = first;
            std::int64_t stride = 1;
            for (std::size_t axis = shape.size(); axis-- > 0;
                 rest /= shape[axis], stride *= factors.shape[axis])
                block += rest % shape[axis] / (shape[axis] / factors.shape[axis]) * stride;
            const std::int64_t length = shape.back() / factors.shape.back();
            run = std::min(run, length - first % length);
        }
        float factor = 0;
        factors.readFloats(block, {&factor, 1});
        for (float& value : values.first(run))
            value = combine(value, factor);
        values = values.subspan(run);
        first += run;
    }
}

/// Computes (code - zero point) * scale. Empty if the parts do not have that form.
FloatDecoder affineDecoder(const std::vector<TensorView>& parts, const Shape& shape)
{
    const TensorView* codes = findPart(parts, "qdata");
    const TensorView* scale = findPart(parts, "scale");
    const TensorView* zero = findPart(parts, "zero_point");
    if (!codes || !scale || codes->shape != shape || !coversInBlocks(*scale, shape) ||
        (zero && !coversInBlocks(*zero, shape)))
        return nullptr;
    return [codes = *codes, scale = *scale,
            zero = zero ? std::optional(*zero) : std::nullopt](std::int64_t first, std::span<float> out) {
        codes.readFloats(first, out);
        if (zero)
            applyFactors(*zero, codes.shape, first, out, std::minus());
        applyFactors(scale, codes.shape, first, out, std::multiplies());
    };
}

/// Null unless the text is torchao's description of a tensor subclass.
Json readDescription(const Json& text, const std::string& origin)
{
    if (!text.is_string() ||
        text.get_ref<const std::string&>().find("\"_tensor_data_names\"") == std::string::npos ||
        !text.get_ref<const std::string&>().starts_with("{\"_type\""))
        return nullptr;
    Json description = parseJsonSource({text.get_ref<const std::string&>(), "The header of " + origin});
    const bool isValid =
        memberOf(description, "_type").is_string() && memberOf(description, "_tensor_data_names").is_array();
    return isValid ? description : Json();
}

Shape shapeOfFlattened(const Json& description, const TensorView& codes)
{
    Shape shape = codes.shape;
    if (const Json& stated = memberOf(memberOf(description, "_data"), "shape"); stated.is_array()) {
        shape.clear();
        for (const Json& size : stated)
            shape.push_back(size.is_number_integer() ? size.get<std::int64_t>() : -1);
    } else if (codes.dtype == DType::UInt8 && !shape.empty() &&
               (description.at("_type") == "NVFP4Tensor" || description.at("_type") == "MXTensor")) {
        shape.back() *= 2; // Two 4-bit codes in each byte.
    }
    return shape;
}

} // namespace

TensorView joinParts(TensorView tensor, std::string_view className, std::vector<TensorView> parts)
{
    const bool isAffine =
        className == "Int8Tensor" || className == "Float8Tensor" || className == "IntxUnpackedToInt8Tensor";
    FloatDecoder decode = isAffine ? affineDecoder(parts, tensor.shape) : nullptr;
    Encoding encoding{std::string(decode ? findPart(parts, "qdata")->storedType() : className)};
    for (const TensorView& part : parts)
        encoding.bytes += part.storedBytes();
    // Ties are found by the address of the data.
    if (!parts.empty() && parts.front().offset == 0)
        tensor.storage = parts.front().storage;
    encoding.parts = std::move(parts);
    setEncoding(tensor, std::move(encoding), std::move(decode));
    return tensor;
}

void joinFlattenedWeights(Checkpoint& checkpoint)
{
    if (!checkpoint.metadata.values.contains("tensor_names"))
        return;
    std::vector<TensorView>& tensors = checkpoint.tensors;
    std::unordered_map<std::string, std::size_t> unclaimed;
    for (std::size_t i = 0; i < tensors.size(); ++i)
        unclaimed.emplace(tensors[i].path, i);
    std::vector<bool> isJoined(tensors.size());
    for (const auto& [name, text] : checkpoint.metadata.values.items()) {
        const Json description = readDescription(text, checkpoint.path.string());
        const std::size_t dot = name.rfind('.');
        if (description.is_null() || dot == std::string::npos)
            continue;
        const std::string prefix = fmt::format("{}._{}_", name.substr(0, dot), name.substr(dot + 1));
        const auto codes = unclaimed.extract(prefix + "qdata");
        if (!codes)
            continue;
        TensorView& target = tensors[codes.mapped()];
        std::vector<TensorView> parts{target};
        parts.back().path = "qdata";
        const Json& partNames = description.at("_tensor_data_names");
        constexpr std::size_t mostParts = 16;
        for (std::size_t i = 0; i < std::min(partNames.size(), mostParts); ++i) {
            const std::string partName = partNames[i].is_string() ? partNames[i].get<std::string>() : "";
            if (const auto part = unclaimed.extract(prefix + partName)) {
                parts.emplace_back(tensors[part.mapped()]).path = partName;
                isJoined[part.mapped()] = true;
            }
        }
        TensorView whole{.path = name, .shape = shapeOfFlattened(description, target)};
        checkShape(whole, checkpoint.path.string());
        target = joinParts(std::move(whole), description.at("_type").get_ref<const std::string&>(),
                           std::move(parts));
        checkpoint.hasQuantisedTensors = true;
    }
    std::vector<TensorView> kept;
    for (std::size_t i = 0; i < tensors.size(); ++i) {
        if (!isJoined[i])
            kept.push_back(std::move(tensors[i]));
    }
    tensors = std::move(kept);
}

} // namespace tensorbench
