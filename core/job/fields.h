// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/base/documents.h"
#include "core/base/errors.h"
#include "core/base/json_text.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <algorithm>
#include <utility>

namespace tensorbench {

/// Reads the keys of a mapping that a person wrote, in any letter case, and refuses those that nobody asked
/// for.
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
        const Json* value = findMember(m_mapping, key);
        if (value == nullptr || value->is_null())
            return std::nullopt;
        if constexpr (std::is_same_v<T, int>) {
            const auto number = parseInteger(bareText(*value));
            if (!number || !std::in_range<int>(*number))
                badInput("{}: '{}' must be a whole number.", m_origin, key);
            return static_cast<int>(*number);
        } else {
            try {
                return value->get<T>();
            } catch (const Json::type_error&) {
                badInput("{}: '{}' cannot be a {}.", m_origin, key, value->type_name());
            }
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
        for (const auto& [given, value] : m_mapping.items()) {
            if (misspeltFrom(given, {key}))
                refuseKey(given);
        }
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
            result.push_back(bareText(item));
        return result;
    }

    void refuseOthers() const
    {
        for (const auto& [key, value] : m_mapping.items()) {
            if (std::ranges::count(m_known, lowerCase(key)) == 0)
                refuseKey(key);
            if (findMember(m_mapping, lowerCase(key)) != &value)
                badInput("{}: '{}' is given twice, in different letter cases. Keep one.", m_origin, key);
        }
    }

private:
    [[noreturn]] void refuseKey(const std::string& key) const
    {
        badInput("{}: unknown key '{:.200}'.{}", m_origin, key, didYouMean(key, m_known));
    }

    const Json& m_mapping;
    std::string m_origin;
    std::vector<std::string> m_known;
};

} // namespace tensorbench
