// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/tables/shape_fields.h"

#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/embedding/tables/sheet.h"

#include <algorithm>
#include <array>
#include <cmath>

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
          "cardinality", "vocab_size", "num_ids"}},
        {"width",
         widestRow,
         {"dim", "dims", "width", "dimension", "dimensions", "embedding_dim", "embedding_dims", "emb_dim",
          "embedding_dimension", "embedding_size", "d", "columns", "cols"}},
        {"bag size",
         largestBag,
         {"bag_size", "bag", "l", "pooling_factor", "pooling_factors", "avg_pooling_factor",
          "mean_pooling_factor", "multi_hot_size"}},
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
    std::erase_if(bare, [](char character) {
        return std::string_view(" _-.#:)]").find(character) != std::string::npos;
    });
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

std::string suffixOfUnit(const std::string& name, const std::string& place)
{
    const std::size_t bracket = name.find_first_of("([");
    const std::string unit = bracket == std::string::npos ? "" : bareName(name.substr(bracket + 1));
    const auto isOneOf = [&](std::initializer_list<std::string> words) {
        return std::ranges::any_of(words, [&](const std::string& word) {
            return unit == word || unit == word + 's' || unit == "in" + word + 's';
        });
    };
    if (unit.empty() || findField(unit) == findField(name) ||
        isOneOf({"n", "count", "element", "avg", "mean"}))
        return "";
    if (findField(name) == 0U && isOneOf({"k", "thousand", "000", "1000", "x1000", "1e3"}))
        return "k";
    if (findField(name) == 0U && isOneOf({"m", "million", "mio", "1e6"}))
        return "M";
    badInput("{}: the unit in '{:.60}' is not known. Give plain counts, or rows in (k) or (M).", place, name);
}

void setField(Shape& shape, std::size_t index, std::optional<double> value, const std::string& text,
              const std::string& place)
{
    const Field& field = fields().at(index);
    const bool isInRange = value && *value > 0 && *value <= static_cast<double>(field.maximum);
    if (!isInRange || (index != bagSizeField && *value != std::floor(*value)))
        badInput("{}: the {} is '{:.40}'. It must be {} {}.", place, field.title, text,
                 index == bagSizeField ? "a number above 0, up to" : "a whole number from 1 to",
                 field.maximum);
    if (index == 0)
        shape.rows = static_cast<std::int64_t>(*value);
    else if (index == 1)
        shape.dim = static_cast<int>(*value);
    else
        shape.bagSize = value;
}

std::optional<std::size_t> findNameTitle(const std::vector<std::string>& titles)
{
    std::vector<std::string> bare(titles.size());
    std::ranges::transform(titles, bare.begin(), bareName);
    for (const char* known : {"name", "tablename", "table", "featurename", "feature", "key"}) {
        if (const auto found = std::ranges::find(bare, known); found != bare.end())
            return found - bare.begin();
    }
    return std::nullopt;
}

std::string tableName(std::string_view text)
{
    constexpr std::size_t longestName = 200;
    const std::string name = shortened(replaceAll(trimmed(text), "\n", " "), longestName);
    return (looksNumeric(name) ? "table " : "") + name;
}

} // namespace tensorbench::embedding
