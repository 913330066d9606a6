// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/requests/saved_requests.h"

#include "core/base/errors.h"
#include "core/base/json_text.h"
#include "core/base/machine.h"
#include "core/base/text.h"
#include "core/embedding/requests/requests.h"
#include "core/embedding/requests/saved_members.h"

#include <algorithm>
#include <numeric>
#include <set>

namespace tensorbench::embedding {
namespace {

using SavedCounts = std::vector<std::int64_t>;

constexpr const char* recordedShapesAdvice = "Use the shapes that the trace was recorded with.";

std::int64_t totalOfCounts(const SavedCounts& counts)
{
    return std::reduce(counts.begin(), counts.end());
}

/// Splits "3.user." into "3." and "user".
std::pair<std::string, std::string> parentAndName(const std::string& path)
{
    const std::string bare = path.substr(0, path.size() - 1);
    const std::size_t nameStart = bare.rfind('.') + 1;
    return {bare.substr(0, nameStart), bare.substr(nameStart)};
}

bool isListPosition(const std::string& name)
{
    return name.find_first_not_of("0123456789") == std::string::npos;
}

/// The metadata of a safetensors file holds only text, so a list is saved there as JSON.
Json savedList(const Json& value)
{
    return value.is_string() ? parseJson(value.get<std::string>()).value_or(value) : value;
}

class SavedRequestReader {
public:
    SavedRequestReader(const Checkpoint& checkpoint, const Shapes& shapes, const std::string& file)
        : m_file(file), m_tableCount(shapes.size()), m_all(findSavedMembers(checkpoint))
    {
        if (m_all.empty())
            badInput("{} holds no requests. Save tensors named 'indices' and 'offsets', or 'values' and "
                     "'lengths', or a tuple of the two.",
                     file);
        for (const Shape& shape : shapes)
            m_tableNames.insert(lowerCase(shape.name));
        requireRoom();
        findLengthsInTuples();
        m_lacksLastOffsets = std::ranges::any_of(m_all, [&](const SavedMembers& members) {
            const SavedCounts offsets =
                members.offsets != nullptr ? readCounts(*members.offsets) : SavedCounts();
            return !offsets.empty() && offsets.back() < members.ids->elementCount();
        });
    }

    void read(const std::function<void(const SavedRequest&)>& visit) const
    {
        for (auto first = m_all.begin(); first != m_all.end();) {
            const std::string parent = parentAndName(first->path).first;
            const auto end = std::find_if(first, m_all.end(), [&](const SavedMembers& members) {
                return parentAndName(members.path).first != parent;
            });
            const std::span siblings(first, end);
            if (areFeatures(siblings)) {
                visit(joinFeatures(siblings));
            } else {
                for (const SavedMembers& members : siblings)
                    visit(splitIntoFeatures(members, m_tableCount));
            }
            first = end;
        }
    }

private:
    void requireRoom() const
    {
        const auto count = [](const TensorView* tensor) {
            return tensor != nullptr ? static_cast<double>(tensor->elementCount()) : 0;
        };
        double lookups = 0;
        double bags = 0;
        double weights = 0;
        for (const SavedMembers& members : m_all) {
            lookups += count(members.ids);
            weights += count(members.weights);
            bags += std::max({count(members.offsets), count(members.lengths), count(members.strideTensor)});
        }
        if (std::max(lookups, bags) > mostLookupsPerBatch)
            badInput("{} passes the limit of 2 billion lookups or bags. Save a part of it.", m_file);
        // Growing vectors have room to spare, and offsets are read in 64 bits first.
        if (8 * (lookups + weights) + 24 * bags > static_cast<double>(allocatableBytes()))
            badInput("{} holds more requests than fit in memory. Save a part of it.", m_file);
    }

    void requireIntegers(const TensorView& tensor) const
    {
        // torch.tensor([]) is float32.
        if ((isFloating(tensor.dtype) || isComplex(tensor.dtype)) && tensor.elementCount() > 0)
            badInput("{}: '{}' is {}. Save it as int32 or int64.", m_file, tensor.path,
                     dtypeName(tensor.dtype));
    }

    SavedCounts readCounts(const TensorView& tensor) const
    {
        requireIntegers(tensor);
        SavedCounts counts(tensor.elementCount());
        readWholeNumbers(tensor, 0, counts);
        const auto wrong = std::ranges::find_if(
            counts, [](std::int64_t count) { return count < 0 || count > mostLookupsPerBatch; });
        if (wrong != counts.end())
            badInput("{}: '{}' holds {} at position {}. Values must lie between 0 and {}.", m_file,
                     tensor.path, *wrong, wrong - counts.begin(), mostLookupsPerBatch);
        return counts;
    }

    /// The tuples' second members are lengths if each adds up to its ids, and not all can be offsets.
    void findLengthsInTuples()
    {
        bool mayBeOffsets = true;
        for (const SavedMembers& members : m_all) {
            if (members.idsName != "0" || members.offsets == nullptr)
                return;
            const SavedCounts counts = readCounts(*members.offsets);
            if (totalOfCounts(counts) != members.ids->elementCount())
                return;
            mayBeOffsets &= counts.empty() || (counts.front() == 0 && std::ranges::is_sorted(counts));
        }
        if (mayBeOffsets)
            return;
        for (SavedMembers& members : m_all)
            members.lengths = std::exchange(members.offsets, nullptr);
    }

    /// Whether these are the features of one request, as from KeyedJaggedTensor.to_dict(), or several
    /// requests.
    bool areFeatures(std::span<const SavedMembers> siblings) const
    {
        const auto all = [&](const auto& holds) { return std::ranges::all_of(siblings, holds); };
        const auto isJaggedTensor = [](const SavedMembers& members) {
            return members.idsName == "_values" && members.keys == nullptr;
        };
        const auto isNamed = [](const SavedMembers& members) {
            return members.keys == nullptr && !isListPosition(parentAndName(members.path).second);
        };
        const auto namesTable = [&](const SavedMembers& members) {
            return m_tableNames.contains(lowerCase(parentAndName(members.path).second));
        };
        if (all(isJaggedTensor) ? m_tableCount > 1 || all(isNamed) : all(isNamed) && all(namesTable))
            return true;
        if (m_tableCount > 1 && siblings.size() == m_tableCount && all(isNamed) &&
            siblings[0].idsName == "values")
            badInput(
                "{}: '{:.60}' may be a feature or a whole request. Name the tables after the features, or "
                "save requests as a list.",
                m_file, parentAndName(siblings[0].path).second);
        return false;
    }

    SavedRequest joinFeatures(std::span<const SavedMembers> siblings) const
    {
        requireOneForEachTable(siblings.size(), m_tableCount, "features");
        SavedRequest request;
        for (const SavedMembers& members : siblings) {
            SavedFeature& feature = request.features.emplace_back(splitIntoFeatures(members, 1).features[0]);
            if (const std::string name = parentAndName(members.path).second; !isListPosition(name))
                feature.key = name;
            request.samples = std::max(request.samples, feature.bagCount());
        }
        return request;
    }

    void requireOneForEachTable(std::size_t count, std::size_t tables, const char* what) const
    {
        if (count != tables)
            badInput("{} has {} {}, and the shapes list {} tables. List a table for each feature.", m_file,
                     count, what, tables);
    }

    std::vector<std::string> readKeys(const SavedMembers& members, std::size_t featureCount) const
    {
        if (members.keys == nullptr)
            return std::vector<std::string>(featureCount);
        const Json keys = savedList(*members.keys);
        if (!keys.is_array() || std::ranges::any_of(keys, &Json::is_structured))
            badInput("{}: 'keys' is {:.60}. Save a list of the features' names, which in safetensors is JSON "
                     "text.",
                     m_file, jsonText(keys));
        requireOneForEachTable(keys.size(), featureCount, "keys");
        std::vector<std::string> names(featureCount);
        std::transform(keys.begin(), keys.end(), names.begin(), bareText);
        return names;
    }

    std::int64_t readBatchSize(const Json& value, const char* name) const
    {
        if (!value.is_number_integer() || value < 0 || value > mostLookupsPerBatch)
            badInput("{}: '{}' holds {:.60}. Save batch sizes as whole numbers.", m_file, name,
                     jsonText(value));
        return value.get<std::int64_t>();
    }

    /// Each feature's batch size, summed over the ranks as TorchRec does. Empty if the file does not say.
    SavedCounts readStrides(const SavedMembers& members, std::size_t featureCount) const
    {
        SavedCounts strides;
        if (const TensorView* tensor = members.strideTensor;
            tensor != nullptr && tensor->elementCount() > 0) {
            requireOneForEachTable(tensor->shape.empty() ? 1 : tensor->shape[0], featureCount, "batch sizes");
            const SavedCounts counts = readCounts(*tensor);
            strides.resize(featureCount);
            for (std::size_t index = 0; index < counts.size(); ++index)
                strides[index / (counts.size() / featureCount)] += counts[index];
        } else if (members.strideList != nullptr) {
            // A JSON scalar iterates as a list of one value.
            for (const Json& ranks : savedList(*members.strideList)) {
                strides.push_back(0);
                for (const Json& size : ranks)
                    strides.back() += readBatchSize(size, "stride_per_key");
            }
            if (!strides.empty())
                requireOneForEachTable(strides.size(), featureCount, "batch sizes");
        }
        return strides;
    }

    SavedCounts offsetsOfLengths(const TensorView& lengths) const
    {
        SavedCounts offsets = readCounts(lengths);
        offsets.push_back(0);
        std::exclusive_scan(offsets.begin(), offsets.end(), offsets.begin(), std::int64_t{0});
        return offsets;
    }

    /// Where each bag begins and the last ends. `fits` says whether a number of bags suits the features.
    SavedCounts readOffsets(const SavedMembers& members, const std::function<bool(std::size_t)>& fits) const
    {
        const std::int64_t lookups = members.ids->elementCount();
        if (members.lengths != nullptr) {
            SavedCounts offsets = offsetsOfLengths(*members.lengths);
            if (offsets.back() != lookups)
                badInput("{}: '{}' adds up to {}, and '{}' has {} ids. Save both from the same request.",
                         m_file, members.lengths->path, offsets.back(), members.ids->path, lookups);
            const SavedCounts given =
                members.offsets != nullptr ? readCounts(*members.offsets) : SavedCounts();
            if (!given.empty() && !std::ranges::equal(given, offsets) &&
                !std::ranges::equal(given, std::span(offsets).first(offsets.size() - 1)))
                badInput("{}: '{}' and '{}' disagree. Save one of them.", m_file, members.offsets->path,
                         members.lengths->path);
            return offsets;
        }
        SavedCounts offsets = readCounts(*members.offsets);
        // PyTorch's EmbeddingBag leaves out the last offset. If both readings fit, other requests may tell.
        const bool mayBeClosed = !offsets.empty() && offsets.back() == lookups && fits(offsets.size() - 1);
        if (fits(offsets.size()) && (!mayBeClosed || m_lacksLastOffsets))
            offsets.push_back(lookups);
        return offsets;
    }

    /// Lengths that are saved as a matrix show how many features there are.
    void checkMatrixOfLengths(const SavedMembers& members, std::size_t bags, std::size_t featureCount) const
    {
        const TensorView* lengths = members.lengths != nullptr ? members.lengths : members.third;
        if (lengths != nullptr && lengths->shape.size() == 2 && std::ranges::min(lengths->shape) > 1 &&
            std::cmp_equal(lengths->elementCount(), bags) &&
            std::cmp_not_equal(lengths->shape[0], featureCount))
            badInput(
                "{}: the lengths '{}' have the shape {}, and the shapes list {} tables. There must be a row "
                "for each table. {}",
                m_file, lengths->path, formatShape(lengths->shape), featureCount, recordedShapesAdvice);
    }

    SavedRequest splitIntoFeatures(const SavedMembers& members, std::size_t featureCount) const
    {
        requireIntegers(*members.ids);
        const std::int64_t lookups = members.ids->elementCount();
        if (members.weights != nullptr && members.weights->elementCount() != lookups)
            badInput("{}: '{}' has {} values for {} indices. Save one weight for each index.", m_file,
                     members.weights->path, members.weights->elementCount(), lookups);
        const std::vector<std::string> keys = readKeys(members, featureCount);
        const std::int64_t stride =
            members.stride != nullptr ? readBatchSize(savedList(*members.stride), "stride") : 0;
        SavedCounts strides = readStrides(members, featureCount);
        if (strides.empty() && stride > 0)
            strides.assign(featureCount, stride);

        const auto fits = [&](std::size_t bags) {
            return strides.empty() ? bags % featureCount == 0 && (bags > 0 || lookups == 0)
                                   : std::cmp_equal(bags, totalOfCounts(strides));
        };
        const SavedCounts offsets = readOffsets(members, fits);
        const TensorView& given = members.lengths != nullptr ? *members.lengths : *members.offsets;
        if (offsets.empty() || !fits(offsets.size() - 1)) {
            if (!strides.empty())
                badInput(
                    "{}: '{}' has {} values, and the batch sizes in 'stride' or 'stride_per_key' add up to "
                    "{} bags. Save both from the same request.",
                    m_file, given.path, given.elementCount(), totalOfCounts(strides));
            badInput("{}: '{}' has {} values, and the shapes list {} tables. There must be tables × "
                     "samples{}, all "
                     "of one table before the next. {} If the features' batch sizes differ, save "
                     "'stride_per_key'.",
                     m_file, given.path, given.elementCount(), featureCount,
                     members.lengths != nullptr ? "" : " + 1", recordedShapesAdvice);
        }
        if (offsets.front() != 0 || offsets.back() != lookups || !std::ranges::is_sorted(offsets))
            badInput("{}: '{}' must rise from 0 to the number of indices, {}. If it holds lengths, name it "
                     "'lengths' or save their running sum.",
                     m_file, given.path, lookups);
        checkMatrixOfLengths(members, offsets.size() - 1, featureCount);
        if (strides.empty())
            strides.assign(featureCount, (std::ssize(offsets) - 1) / static_cast<std::int64_t>(featureCount));

        std::int64_t samples = std::max(stride, std::ranges::max(strides));
        if (const TensorView* inverse = members.inverseIndices; inverse != nullptr && !inverse->shape.empty())
            samples = std::clamp(inverse->shape.back(), samples, mostLookupsPerBatch);
        SavedRequest request{.features = {}, .samples = static_cast<int>(samples)};
        auto first = offsets.begin();
        for (std::size_t feature = 0; feature < featureCount; first += strides[feature++])
            request.features.push_back({keys[feature], members.ids, members.weights,
                                        std::vector<std::int32_t>(first, first + strides[feature] + 1)});
        return request;
    }

    const std::string& m_file;
    std::size_t m_tableCount;
    std::set<std::string> m_tableNames;
    std::vector<SavedMembers> m_all;
    bool m_lacksLastOffsets = false;
};

} // namespace

void readSavedRequests(const Checkpoint& checkpoint, const Shapes& shapes, const std::string& file,
                       const std::function<void(const SavedRequest&)>& visit)
{
    SavedRequestReader(checkpoint, shapes, file).read(visit);
}

void readWholeNumbers(const TensorView& tensor, std::int64_t first, std::span<std::int64_t> out)
{
    if (out.empty())
        return;
    if (tensor.dtype == DType::Int64 || tensor.dtype == DType::UInt64) {
        tensor.readBytes(first, std::as_writable_bytes(out));
        return;
    }
    std::vector<double> piece;
    for (std::size_t done = 0; done < out.size(); done += piece.size()) {
        piece.resize(std::min<std::size_t>(out.size() - done, 65'536));
        tensor.readDoubles(first + static_cast<std::int64_t>(done), piece);
        std::ranges::transform(piece, &out[done],
                               [](double value) { return static_cast<std::int64_t>(value); });
    }
}

} // namespace tensorbench::embedding
