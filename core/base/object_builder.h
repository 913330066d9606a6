// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <tensorbench/plugin.h>

#include <unordered_map>

namespace tensorbench {

/// Gathers an object's members in linear time. Inserting them into a Json one by one is quadratic.
class ObjectBuilder {
public:
    bool contains(const std::string& key) const { return m_places.contains(key); }

    /// A repeated key keeps its place and takes the new value, as in Python.
    void set(std::string key, Json value)
    {
        if (const auto [place, isNew] = m_places.emplace(key, m_members.size()); isNew)
            m_members.emplace_back(std::move(key), std::move(value));
        else
            m_members[place->second].second = std::move(value);
    }

    Json finish()
    {
        return Json::object_t(std::move_iterator(m_members.begin()), std::move_iterator(m_members.end()));
    }

private:
    std::vector<std::pair<std::string, Json>> m_members;
    std::unordered_map<std::string, std::size_t> m_places;
};

} // namespace tensorbench
