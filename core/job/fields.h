// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/base/errors.h"
#include "core/base/text.h"

#include <algorithm>

namespace tensorbench {

/// Reads the keys of a mapping that a person wrote, and refuses those that nobody asked for.
class Fields {
public:
    Fields(const Json& mapping, std::string origin) : m_mapping(mapping), m_origin(std::move(origin))
    {
        if (!mapping.is_object())
            badInput("{}: expected 'key: value' pairs.", m_origin);
    }

    template <typename T>
    std::optional<T> find(const std::string& key)
    {
        m_known.push_back(key);
        if (!m_mapping.contains(key) || m_mapping.at(key).is_null())
            return std::nullopt;
        try {
            return m_mapping.at(key).get<T>();
        } catch (const Json::type_error&) {
            badInput("{}: '{}' cannot be a {}.", m_origin, key, m_mapping.at(key).type_name());
        }
    }
    template <typename T>
    T get(const std::string& key, T fallback = {})
    {
        return find<T>(key).value_or(std::move(fallback));
    }
    template <typename T>
    T require(const std::string& key)
    {
        if (auto value = find<T>(key))
            return std::move(*value);
        badInput("{}: '{}' is missing.", m_origin, key);
    }
    Json mapping(const std::string& key)
    {
        Json value = get(key, Json::object());
        if (!value.is_object())
            badInput("{}: '{}' must hold 'key: value' pairs.", m_origin, key);
        return value;
    }
    /// A list of words, in which numbers count as words too.
    std::vector<std::string> words(const std::string& key)
    {
        std::vector<std::string> result;
        for (const Json& item : get<Json>(key))
            result.push_back(item.is_string() ? item.get<std::string>() : item.dump());
        return result;
    }

    void refuseOthers() const
    {
        for (const auto& [key, value] : m_mapping.items()) {
            if (std::ranges::count(m_known, key) == 0)
                badInput("{}: unknown key '{}'.{}", m_origin, key, didYouMean(key, m_known));
        }
    }

private:
    const Json& m_mapping;
    std::string m_origin;
    std::vector<std::string> m_known;
};

} // namespace tensorbench
