// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/object_builder.h"

#include <algorithm>

namespace tensorbench {

Json ObjectBuilder::finish()
{
    std::vector<std::pair<std::size_t, std::size_t>> hashAndPlace;
    hashAndPlace.reserve(m_members.size());
    for (const auto& [key, value] : m_members)
        hashAndPlace.emplace_back(std::hash<std::string>()(key), hashAndPlace.size());
    const auto keyOf = [&](const auto& entry) {
        return std::tie(entry.first, m_members[entry.second].first);
    };
    std::ranges::stable_sort(hashAndPlace, {}, keyOf);

    std::vector<bool> isRepeat(m_members.size());
    for (auto first = hashAndPlace.begin(), entry = first; entry != hashAndPlace.end(); ++entry) {
        if (keyOf(*entry) != keyOf(*first))
            first = entry;
        if (entry != first) {
            m_members[first->second].second = std::move(m_members[entry->second].second);
            isRepeat[entry->second] = true;
        }
    }

    Json::object_t members;
    members.reserve(m_members.size());
    for (std::size_t place = 0; place < m_members.size(); ++place) {
        if (!isRepeat[place])
            members.emplace_back(std::move(m_members[place].first), std::move(m_members[place].second));
    }
    return members;
}

} // namespace tensorbench
