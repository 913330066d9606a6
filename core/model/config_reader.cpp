// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/config_reader.h"

#include "core/base/documents.h"
#include "core/base/errors.h"
#include "core/base/json_text.h"
#include "core/base/object_builder.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <cmath>

namespace tensorbench {

ConfigReader::ConfigReader(const Json& object, std::string origin, std::string path)
    : m_object(&object), m_origin(std::move(origin)), m_path(std::move(path))
{
}

const Json* ConfigReader::find(const std::string& key)
{
    m_askedKeys.push_back(key);
    const Json* value = findMember(*m_object, key);
    return value == nullptr || value->is_null() ? nullptr : value;
}

template <typename Value>
Value ConfigReader::asRead(const std::string& key, Value value)
{
    m_asRead[key] = value;
    return value;
}

std::optional<double> ConfigReader::number(const std::string& key)
{
    const Json* value = find(key);
    if (value == nullptr)
        return std::nullopt;
    if (value->is_number())
        return value->get<double>();
    // YAML 1.1 writers quote "1e-5", and so do people.
    if (const auto parsed = value->is_string() ? parseNumber(value->get<std::string>()) : std::nullopt)
        return asRead(key, *parsed);
    invalid(key, "a number");
}

std::int64_t ConfigReader::integer(const std::string& key, std::optional<std::int64_t> fallback,
                                   std::int64_t minimum, std::int64_t maximum)
{
    const auto value = number(key);
    if (!value && fallback)
        return *fallback;
    if (!value || *value != std::floor(*value) || *value < static_cast<double>(minimum) ||
        *value > static_cast<double>(maximum))
        invalid(key, fmt::format("a whole number from {} to {}", minimum, maximum));
    return asRead(key, static_cast<std::int64_t>(*value));
}

double ConfigReader::positive(const std::string& key, std::optional<double> fallback)
{
    const auto value = number(key);
    if (!value && fallback)
        return *fallback;
    if (!value || !std::isfinite(*value) || *value <= 0)
        invalid(key, "a number above 0");
    return *value;
}

double ConfigReader::fraction(const std::string& key, double fallback)
{
    const double value = number(key).value_or(fallback);
    if (std::isnan(value) || value < 0 || value > 1)
        invalid(key, "a number from 0 to 1");
    return value;
}

bool ConfigReader::flag(const std::string& key, bool fallback)
{
    const Json* value = find(key);
    if (value == nullptr)
        return fallback;
    const std::string word = lowerCase(bareText(*value));
    if (word != "true" && word != "false" && word != "1" && word != "0")
        invalid(key, "true or false");
    return asRead(key, word == "true" || word == "1");
}

std::string ConfigReader::text(const std::string& key, const std::string& fallback)
{
    const Json* value = find(key);
    if (value != nullptr && !value->is_string())
        invalid(key, "a name");
    return value == nullptr ? fallback : asRead(key, lowerCase(trimmed(value->get<std::string>())));
}

ConfigReader* ConfigReader::section(const std::string& key)
{
    const Json* value = find(key);
    if (value != nullptr && !value->is_object())
        invalid(key, "a mapping of keys to values");
    if (value == nullptr || value->empty())
        return nullptr;
    return (m_sections[key] = std::make_unique<ConfigReader>(*value, m_origin, m_path + key + ".")).get();
}

std::string ConfigReader::describe(const std::string& key) const
{
    constexpr std::size_t longest = 80;
    const Json* member = findMember(*m_object, key);
    if (member == nullptr)
        return fmt::format("{}: {}{} is missing", m_origin, m_path, key);
    const std::string value =
        member->is_number() ? jsonText(*member) : member->dump(-1, ' ', true, Json::error_handler_t::replace);
    return fmt::format("{}: {}{} is {}{}", m_origin, m_path, key, value.substr(0, longest),
                       value.size() > longest ? "..." : "");
}

bool ConfigReader::wasAsked(const std::string& key) const
{
    return std::ranges::count(m_askedKeys, lowerCase(key)) > 0;
}

Json ConfigReader::standardObject() const
{
    ObjectBuilder object;
    for (const auto& [key, value] : m_object->items()) {
        const std::string name = lowerCase(key);
        if (!wasAsked(key))
            object.set(key, value);
        else if (findMember(*m_object, name) == &value)
            object.set(name, m_sections.contains(name) ? m_sections.at(name)->standardObject()
                                                       : m_asRead.value(name, value));
    }
    return object.finish();
}

void ConfigReader::refuseMisspelling(std::span<const std::string> keys) const
{
    std::vector<std::string> absent;
    std::ranges::copy_if(keys, std::back_inserter(absent),
                         [&](const std::string& key) { return findMember(*m_object, key) == nullptr; });
    for (const auto& [key, value] : m_object->items()) {
        if (const auto meant = wasAsked(key) ? std::nullopt : misspeltFrom(key, absent))
            badInput("{0}: it has '{1}{2}', and no '{1}{3}'. Did you mean '{3}'?", m_origin, m_path, key,
                     *meant);
    }
}

void ConfigReader::invalid(const std::string& key, const std::string& expectation) const
{
    refuseMisspelling({&key, 1});
    badInput("{}. It must be {}: correct the config, or use --override {}{}=VALUE.", describe(key),
             expectation, m_path, key);
}

void ConfigReader::unimplemented(const std::string& key, const std::string& feature) const
{
    throw Unimplemented(
        fmt::format("{}, and the native engine does not implement {}.", describe(key), feature));
}

} // namespace tensorbench
