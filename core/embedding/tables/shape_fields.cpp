// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/tables/shape_fields.h"

#include "core/base/errors.h"
#include "core/base/text.h"

#include <algorithm>
#include <array>

namespace tensorbench::embedding {
namespace {

struct Field {
    const char* title;
    std::int64_t maximum;
    std::vector<std::string> names;
};

const std::array<Field, fieldCount>& fields()
{
    static const std::array<Field, fieldCount> all{{
        {"number of rows",
         mostRows,
         {"rows", "num_rows", "n_rows", "row_count", "number_of_rows", "num_embeddings", "e", "hash_size",
          "cardinality", "vocab_size"}},
        {"width",
         widestRow,
         {"dim", "dims", "width", "dimension", "dimensions", "embedding_dim", "embedding_dims", "emb_dim",
          "embedding_dimension", "embedding_size", "d", "columns", "cols"}},
        {"bag size", largestBag, {"bag_size", "bag", "l", "pooling_factor", "multi_hot_size"}},
    }};
    return all;
}

} // namespace

const char* fieldTitle(std::size_t index)
{
    return fields().at(index).title;
}

std::string bareName(std::string_view name)
{
    std::string bare = lowerCase(name.substr(0, name.find_first_of("([")));
    std::erase_if(
        bare, [](char character) { return std::string_view(" _-.#").find(character) != std::string::npos; });
    return bare;
}

std::optional<std::size_t> findField(const std::string& name)
{
    const std::string bare = bareName(name);
    for (std::size_t index = 0; index < fieldCount; ++index) {
        if (std::ranges::any_of(fields()[index].names,
                                [&](const auto& known) { return bareName(known) == bare; }))
            return index;
    }
    return std::nullopt;
}

std::optional<std::size_t> fieldNamed(const std::string& name, const std::string& place)
{
    if (const auto index = findField(name))
        return index;
    const std::string suggestion = didYouMean(lowerCase(name), {"bag_size", "pooling_factor"});
    if (!suggestion.empty())
        badInput("{}: '{}' is not a known name.{}", place, name, suggestion);
    return std::nullopt;
}

void setField(Shape& shape, std::size_t index, std::optional<std::int64_t> value, const std::string& text,
              const std::string& place)
{
    const Field& field = fields().at(index);
    if (!value || *value < 1 || *value > field.maximum)
        badInput("{}: the {} is '{:.40}'. It must be a whole number from 1 to {}.", place, field.title, text,
                 field.maximum);
    if (index == 0)
        shape.rows = *value;
    else if (index == 1)
        shape.dim = static_cast<int>(*value);
    else
        shape.bagSize = static_cast<int>(*value);
}

} // namespace tensorbench::embedding
