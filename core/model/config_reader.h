// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <tensorbench/plugin.h>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace tensorbench {

/// Limits that keep every product of sizes, and so a model's bytes, within 64 bits.
inline constexpr std::int64_t maxModelDimension = std::int64_t{1} << 20;
inline constexpr std::int64_t maxModelLayers = 10'000;
inline constexpr std::int64_t maxModelPositions = std::int64_t{1} << 30;
inline constexpr std::size_t maxConfigKeys = 10'000;

/// The config may be valid, but it uses a feature that the native engine lacks.
class Unimplemented : public BadInput {
public:
    using BadInput::BadInput;
};

/// Typed access to one object of a config. Keys may be in any letter case, and a null value counts as absent.
/// Faults are BadInput.
class ConfigReader {
public:
    /// `path` goes before keys in messages: "rope_scaling."
    ConfigReader(const Json& object, std::string origin, std::string path = "");

    const Json* find(const std::string& key);
    std::optional<double> number(const std::string& key);
    /// Without a fallback the key is required.
    std::int64_t integer(const std::string& key, std::optional<std::int64_t> fallback,
                         std::int64_t minimum = 1, std::int64_t maximum = maxModelDimension);
    double positive(const std::string& key, std::optional<double> fallback);
    double fraction(const std::string& key, double fallback);
    bool flag(const std::string& key, bool fallback);
    std::string text(const std::string& key, const std::string& fallback);
    /// Null where there is none. It lasts as long as this reader.
    ConfigReader* section(const std::string& key);

    [[noreturn]] void invalid(const std::string& key, const std::string& expectation) const;
    [[noreturn]] void unimplemented(const std::string& key, const std::string& feature) const;

    /// Configs have many keys that mean nothing here. One is refused only if it looks like a typo of one of
    /// `keys` that is missing.
    void refuseMisspelling(std::span<const std::string> keys) const;

    const Json& object() const { return *m_object; }
    /// Every key that was asked for, present or not.
    const std::vector<std::string>& askedKeys() const { return m_askedKeys; }
    bool wasAsked(const std::string& key) const;
    /// The object with what has been read spelled as transformers needs it: 64 for 64.0, silu for SILU.
    Json standardObject() const;

private:
    template <typename Value>
    Value asRead(const std::string& key, Value value);
    std::string describe(const std::string& key) const;

    const Json* m_object;
    std::string m_origin;
    std::string m_path;
    std::vector<std::string> m_askedKeys;
    Json m_asRead = Json::object();
    std::map<std::string, std::unique_ptr<ConfigReader>> m_sections;
};

} // namespace tensorbench
