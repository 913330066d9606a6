// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/requests/trace_builder.h"

#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/embedding/tables/shape_fields.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

namespace tensorbench::embedding {
namespace {

/// For each key, the position of the name that equals it in any letter case. A name is used once.
std::vector<std::optional<std::size_t>> placesOfKeys(const std::vector<std::string>& keys,
                                                     const std::vector<std::string>& names)
{
    std::multimap<std::string, std::size_t> unused;
    for (std::size_t place = 0; place < names.size(); ++place)
        unused.emplace(lowerCase(names[place]), place);
    std::vector<std::optional<std::size_t>> places(keys.size());
    for (std::size_t index = 0; index < keys.size(); ++index) {
        const std::string key = lowerCase(keys[index]);
        if (const auto found = unused.lower_bound(key); found != unused.end() && found->first == key)
            places[index] = unused.extract(found).mapped();
    }
    return places;
}

} // namespace

TraceBuilder::TraceBuilder(const Shapes& shapes, TraceOptions options, std::string file)
    : m_shapes(shapes), m_options(options), m_file(std::move(file)), m_tables(shapes.size())
{
}

void TraceBuilder::add(const SavedRequest& request)
{
    const std::vector<std::size_t> tables = tablesOfFeatures(request);
    for (std::size_t feature = 0; feature < tables.size(); ++feature)
        addFeature(request.features[feature], tables[feature]);
}

std::vector<std::size_t> TraceBuilder::tablesOfFeatures(const SavedRequest& request)
{
    std::vector<std::size_t> tables(m_tables.size());
    std::iota(tables.begin(), tables.end(), 0);
    std::vector<std::string> keys(tables.size());
    std::ranges::transform(request.features, keys.begin(), tableName, &SavedFeature::key);
    if (keys == m_facts.keys || std::ranges::all_of(keys, &std::string::empty))
        return tables;
    if (m_facts.keys.empty())
        assignKeys(keys);
    const auto places = placesOfKeys(keys, m_facts.keys);
    for (std::size_t feature = 0; feature < keys.size(); ++feature) {
        if (!places[feature])
            badInput(
                "{}: only some of the requests have the feature '{:.60}'. Save the same features in all.",
                m_file, keys[feature]);
        tables[feature] = *places[feature];
    }
    return tables;
}

/// By name if every key has a table of its name, and otherwise by position.
void TraceBuilder::assignKeys(const std::vector<std::string>& keys)
{
    std::vector<std::string> names(m_shapes.size());
    std::ranges::transform(m_shapes, names.begin(), &Shape::name);
    const auto places = placesOfKeys(keys, names);
    const auto unmatched = std::ranges::find_if_not(places, &std::optional<std::size_t>::has_value);
    m_facts.keys = keys;
    m_facts.keysDifferFromNames =
        unmatched != places.end() && !std::ranges::all_of(names, &std::string::empty);
    for (std::size_t feature = 0; feature < keys.size(); ++feature) {
        if (unmatched == places.end())
            m_facts.keys[*places[feature]] = keys[feature];
        else if (places[feature].value_or(feature) != feature)
            badInput(
                "{}: no table is named '{:.60}', and '{:.60}' is feature {} but table {}. Name the tables "
                "after the features, or list them in the same order.",
                m_file, keys[unmatched - places.begin()], keys[feature], feature, *places[feature]);
    }
}

void TraceBuilder::addFeature(const SavedFeature& feature, std::size_t table)
{
    TableTrace& trace = m_tables[table];
    const std::int64_t first = feature.offsets.front();
    const std::int64_t count = feature.offsets.back() - first;
    m_facts.ids += count;
    if (count > 0)
        (feature.weights != nullptr ? m_facts.hasWeights : m_hasUnweightedIds) = true;
    if (m_facts.hasWeights && m_hasUnweightedIds)
        badInput("{}: only some of the requests have weights. Save them with all or with none.", m_file);
    std::vector<float> weights(feature.weights != nullptr ? count : 0);
    if (!weights.empty())
        feature.weights->readFloats(first, weights);
    if (!std::ranges::all_of(weights, [](float weight) { return std::isfinite(weight); }))
        badInput("{}: '{}' holds NaN or infinity. Save finite weights.", m_file, feature.weights->path);
    if (trace.indices.empty())
        trace.indices.reserve(count);

    constexpr std::int64_t pieceSize = 65'536;
    std::vector<std::int64_t> piece;
    const bool isSigned = feature.ids->dtype != DType::UInt64;
    for (int bag = 0; bag < feature.bagCount(); ++bag) {
        for (std::int64_t at = feature.offsets[bag] - first; at < feature.offsets[bag + 1] - first; ++at) {
            if (at % pieceSize == 0) {
                piece.resize(std::min(pieceSize, count - at));
                readWholeNumbers(*feature.ids, first + at, piece);
            }
            const std::int64_t id = piece[at % pieceSize];
            if (id == -1 && isSigned)
                continue;
            trace.indices.push_back(rowOf(id, *feature.ids, first + at, table));
            m_facts.cappedIds += trace.indices.back() >= m_options.rowCap ? 1 : 0;
            if (!weights.empty())
                trace.weights.push_back(weights[at]);
        }
        const std::int32_t savedSize = feature.offsets[bag + 1] - feature.offsets[bag];
        const std::int64_t pruned = savedSize - (std::ssize(trace.indices) - trace.offsets.back());
        m_facts.prunedIds += pruned;
        if (pruned > 0 && m_options.poolsByMean)
            m_prunedBags.push_back({table, trace.offsets.size() - 1, savedSize});
        trace.offsets.push_back(static_cast<std::int32_t>(trace.indices.size()));
    }
    trace.firstBags.push_back(trace.firstBags.back() + feature.bagCount());
}

std::int32_t TraceBuilder::rowOf(std::int64_t id, const TensorView& ids, std::int64_t position,
                                 std::size_t table)
{
    const std::int64_t rows = m_shapes[table].rows;
    if (id >= 0 && id < rows)
        return static_cast<std::int32_t>(id);
    // Whether the ids are hashed is known only at the end, so all are folded meanwhile.
    const bool isUnsigned = ids.dtype == DType::UInt64;
    const auto bits = static_cast<std::uint64_t>(id);
    m_hasWideIds |= isUnsigned ? !std::in_range<std::int32_t>(bits) : !std::in_range<std::int32_t>(id);
    if (m_facts.foldedIds++ == 0) {
        const std::string& name = m_shapes[table].name;
        m_firstStrayId =
            fmt::format("position {} of '{}' asks for row {} of table {}{}, which has {} rows", position,
                        ids.path, isUnsigned ? std::to_string(bits) : std::to_string(id), table,
                        name.empty() ? "" : fmt::format(" ('{:.60}')", name), rows);
    }
    // As Python's and PyTorch's %, the remainder is never negative.
    return isUnsigned ? static_cast<std::int32_t>(bits % static_cast<std::uint64_t>(rows))
                      : static_cast<std::int32_t>((id % rows + rows) % rows);
}

void TraceBuilder::weighPrunedBags()
{
    for (TableTrace& trace : m_tables)
        trace.weights.resize(trace.indices.size(), 1);
    for (const auto& [table, bag, savedSize] : m_prunedBags) {
        TableTrace& trace = m_tables[table];
        const std::span weights =
            std::span(trace.weights).subspan(trace.offsets[bag], trace.offsets[bag + 1] - trace.offsets[bag]);
        for (float& weight : weights)
            weight *= static_cast<float>(weights.size()) / static_cast<float>(savedSize);
    }
}

std::pair<std::vector<TableTrace>, TraceFacts> TraceBuilder::finish()
{
    const bool isHashed =
        m_options.ids == TraceIds::Hashed || (m_options.ids == TraceIds::Auto && m_hasWideIds);
    if (m_facts.foldedIds > 0 && !isHashed)
        badInput("{}: {}. Use the shapes that the trace was recorded with or, if its ids are hashes, give "
                 "--trace-ids hashed.",
                 m_file, m_firstStrayId);
    if (!m_prunedBags.empty())
        weighPrunedBags();
    return {std::move(m_tables), std::move(m_facts)};
}

} // namespace tensorbench::embedding
