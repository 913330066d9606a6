// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/requests/saved_members.h"

#include "core/base/text.h"

#include <algorithm>
#include <array>
#include <map>

namespace tensorbench::embedding {
namespace {

/// A TorchRec object's attributes are its arguments' names after an underscore.
std::string memberName(std::string_view name)
{
    return lowerCase(name.substr(name.starts_with('_') ? 1 : 0));
}

bool namesStrides(const std::string& name)
{
    return std::ranges::count(std::array{"stride_per_key", "stride_per_key_per_rank",
                                         "batch_size_per_feature", "batch_size_per_feature_per_rank"},
                              name) > 0;
}

class MemberFinder {
public:
    void addTensor(const TensorView& tensor)
    {
        const std::string path = lowerCase(tensor.path);
        // A KeyedJaggedTensor keeps what to_dict() returned, which repeats its values.
        if (path.find("_jt_dict.") != std::string::npos)
            return;
        if (path.ends_with("inverse_indices.1") || path.ends_with("inverse_indices")) {
            const std::size_t ownerEnd = path.rfind('.', path.rfind("inverse_indices")) + 1;
            at(tensor.path.substr(0, ownerEnd)).inverseIndices = &tensor;
            return;
        }
        const std::size_t nameStart = path.rfind('.') + 1;
        SavedMembers& members = at(tensor.path.substr(0, nameStart));
        const std::string name = memberName(path.substr(nameStart));
        if (name == "indices" || name == "0" || (name == "values" && members.ids == nullptr)) {
            members.ids = &tensor;
            members.idsName = path.substr(nameStart);
        } else if (name == "offsets" || name == "1") {
            members.offsets = &tensor;
        } else if (name == "lengths") {
            members.lengths = &tensor;
        } else if (name == "weights" || name == "per_sample_weights") {
            members.weights = &tensor;
        } else if (name == "2") {
            (isFloating(tensor.dtype) ? members.weights : members.third) = &tensor;
        } else if (namesStrides(name)) {
            members.strideTensor = &tensor;
        }
    }

    void addMetadata(const Json& container, const std::string& path)
    {
        for (const auto& [key, value] : container.items()) {
            if (value.is_null() || (container.is_array() && !value.is_structured()))
                continue;
            const std::string name = memberName(key);
            if (name == "keys")
                at(path).keys = &value;
            else if (name == "stride")
                at(path).stride = &value;
            else if (namesStrides(name))
                at(path).strideList = &value;
            else if (value.is_structured())
                addMetadata(value, path + key + '.');
        }
    }

    std::vector<SavedMembers> complete() const
    {
        std::vector<SavedMembers> found;
        for (const SavedMembers& members : m_all) {
            if (members.ids != nullptr && (members.offsets != nullptr || members.lengths != nullptr))
                inherit(found.emplace_back(members));
        }
        return found;
    }

private:
    SavedMembers& at(const std::string& path)
    {
        const auto [entry, isNew] = m_byPath.try_emplace(path, m_all.size());
        return isNew ? m_all.emplace_back(SavedMembers{.path = path}) : m_all[entry->second];
    }

    void inherit(SavedMembers& members) const
    {
        for (std::string path = members.path; !path.empty();) {
            path.pop_back();
            path.resize(path.rfind('.') + 1);
            const auto entry = m_byPath.find(path);
            if (entry == m_byPath.end())
                continue;
            const SavedMembers& outer = m_all[entry->second];
            if (members.keys == nullptr)
                members.keys = outer.keys;
            if (members.strideTensor == nullptr && members.strideList == nullptr) {
                members.strideTensor = outer.strideTensor;
                members.strideList = outer.strideList;
            }
        }
    }

    std::vector<SavedMembers> m_all;
    std::map<std::string, std::size_t> m_byPath;
};

} // namespace

std::vector<SavedMembers> findSavedMembers(const Checkpoint& checkpoint)
{
    MemberFinder finder;
    for (const TensorView& tensor : checkpoint.tensors)
        finder.addTensor(tensor);
    const Json& metadata = checkpoint.metadata.values;
    finder.addMetadata(metadata, "");
    // The metadata of a saved list stands under "value", which its tensors' paths lack.
    if (metadata.size() == 1 && metadata.contains("value") && metadata.at("value").is_array())
        finder.addMetadata(metadata.at("value"), "");
    return finder.complete();
}

} // namespace tensorbench::embedding
