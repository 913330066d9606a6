// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/batch/trainer_rules.h"

#include "core/base/documents.h"
#include "core/base/errors.h"
#include "core/base/installation.h"
#include "core/base/json_text.h"
#include "core/base/text.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <regex>

namespace tensorbench::memory {
namespace {

constexpr std::size_t longestKey = 100;
constexpr std::size_t mostConfigKeys = 1000;

const Json& ruleBook()
{
    static const Json book = readDocument(resourcesFolder() / "training_configs.yaml");
    return book;
}

std::vector<std::string> wordsIn(const Json& text)
{
    std::vector<std::string> words = split(text.is_null() ? "" : bareText(text), " ,");
    std::erase(words, "");
    return words;
}

/// The trainers read YAML 1.1, where yes and off are truth values. People also write Python's None.
std::string plainWord(const Json& value)
{
    static const std::map<std::string, std::string> spellings{
        {"yes", "true"}, {"on", "true"}, {"no", "false"}, {"off", "false"}, {"none", "null"}, {"", "null"}};
    const std::string word = value.empty() ? "" : lowerCase(trimmed(bareText(value)));
    return spellings.contains(word) ? spellings.at(word) : word;
}

bool isSwitchedOff(const Json& value)
{
    const std::string word = plainWord(value);
    return word == "null" || word == "false";
}

const Json* memberAt(const Json& document, const std::string& dottedKey)
{
    const Json* value = &document;
    for (const std::string& part : split(dottedKey, "."))
        value = value ? findMember(*value, part) : nullptr;
    return value;
}

const Json* effectFor(const Json& values, const std::string& word)
{
    for (const auto& [words, effect] : values.items()) {
        if (std::ranges::count(wordsIn(words), word) > 0)
            return &effect;
    }
    return nullptr;
}

/// The section's rules in their order, with those of the section that it extends.
std::vector<Json> rulesOf(const Json& section)
{
    const Json& base = memberOf(ruleBook(), section.value("extends", "").c_str());
    std::vector<Json> rules;
    for (const Json* part : {&memberOf(section, "before"), &memberOf(base, "rules"), &section.at("rules")})
        rules.insert(rules.end(), part->begin(), part->end());
    return rules;
}

const Json& sectionFor(const Json& document)
{
    for (const Json& section : ruleBook()) {
        if (std::ranges::any_of(wordsIn(memberOf(section, "signs")),
                                [&](const std::string& key) { return findMember(document, key); }))
            return section;
    }
    return ruleBook().at("trl");
}

class RuleRun {
public:
    RuleRun(const std::filesystem::path& file, const std::set<std::string>& ownFlags,
            const std::map<std::string, ConfigFact>& fixed)
        : m_file(file), m_ownFlags(ownFlags), m_fixed(fixed), m_reading{.facts = fixed}
    {
    }

    ConfigReading run() &&
    {
        const Json document = readDocument(m_file);
        if (document.size() > mostConfigKeys)
            badInput("{} passes the limit of {} keys. Check that it is the right file.", m_file.string(),
                     mostConfigKeys);
        const Json& section = sectionFor(document);
        m_reading.trainer = section.at("title");
        m_reading.batchKey = section.value("batch_key", "per_device_train_batch_size");
        applySection(section, document, "");
        noteUnknownKeys(section, document);
        return std::move(m_reading);
    }

private:
    /// A key with its value, and whether one of the user's flags takes its place.
    struct Entry {
        std::string key{};
        Json value{};
        bool isOverruled = false;
    };

    void applySection(const Json& section, const Json& document, const std::string& prefix)
    {
        const auto holds = [&](const std::string& fact) { return m_reading.has(fact); };
        for (const Json& rule : rulesOf(section)) {
            if (!std::ranges::all_of(wordsIn(memberOf(rule, "if")), holds) ||
                std::ranges::any_of(wordsIn(memberOf(rule, "unless")), holds))
                continue;
            const bool isOverruled = m_ownFlags.contains(rule.value("flag", ""));
            if (!rule.contains("key"))
                applyEffect(rule, {prefix.substr(0, prefix.size() - 1), {}, isOverruled});
            for (const std::string& key : wordsIn(memberOf(rule, "key"))) {
                if (const Json* value = memberAt(document, key))
                    applyRule(rule, {prefix + key, *value, isOverruled});
            }
        }
    }

    void applyRule(const Json& rule, const Entry& entry)
    {
        if (!rule.contains("values")) {
            const bool takesValue = std::find(rule.begin(), rule.end(), "$") != rule.end();
            if (!isSwitchedOff(entry.value) && (takesValue || entry.value != 0))
                applyEffect(rule, entry);
            return;
        }
        std::vector<std::string> words;
        for (const Json& item : entry.value.is_array() ? entry.value : Json::array({entry.value}))
            std::ranges::move(wordsIn(plainWord(item)), std::back_inserter(words));
        const Json& values = rule.at("values");
        for (const std::string& word : words) {
            const Json* effect = effectFor(values, word);
            if (!effect && isSwitchedOff(word))
                continue;
            effect = effect ? effect : effectFor(values, "*");
            if (effect)
                applyEffect(*effect, entry);
            else if (!entry.isOverruled)
                refuseValue(rule, entry);
        }
    }

    [[noreturn]] void refuseValue(const Json& rule, const Entry& entry) const
    {
        std::vector<std::string> known;
        for (const auto& [words, effect] : rule.at("values").items()) {
            if (!effect.contains("refuse"))
                std::ranges::move(wordsIn(words), std::back_inserter(known));
        }
        const std::string flag = replaceAll(rule.value("flag", ""), "_", "-");
        badInput("{}: {} is '{}', which cannot be sized. These can: {}.{}", m_file.string(), entry.key,
                 shortened(bareText(entry.value), longestKey), fmt::join(known, ", "),
                 flag.empty() ? "" : fmt::format(" --{} takes the key's place.", flag));
    }

    void applyEffect(const Json& effect, const Entry& entry)
    {
        static const std::set<std::string> others{"key", "if", "unless", "flag", "label"};
        for (const auto& [name, value] : effect.items()) {
            if (name == "more" || name == "less" || name == "near") {
                if (!entry.isOverruled)
                    note({effect.value("label", entry.key), name, value});
            } else if (name == "refuse") {
                if (!entry.isOverruled)
                    badInput("{}: with `{}: {}`, it {}", m_file.string(), entry.key,
                             shortened(bareText(entry.value), longestKey), bareText(value));
            } else if (name == "follow") {
                const Json& section = ruleBook().at(bareText(value));
                applySection(section, followed(section, entry), entry.key + ".");
            } else if (!others.contains(name) && !m_fixed.contains(name)) {
                m_reading.facts[name] = {value == "$" ? entry.value : value, entry.key};
            }
        }
    }

    /// The key's own mapping, or that of the file which it names.
    Json followed(const Json& section, const Entry& entry)
    {
        if (entry.value.is_object())
            return entry.value;
        const std::string name = bareText(entry.value);
        if (const auto file = findFromConfig(m_file, name))
            return readDocument(*file);
        const std::string stem = std::filesystem::path(name).stem();
        for (const auto& [starts, document] : memberOf(section, "shipped").items()) {
            if (std::ranges::none_of(wordsIn(starts),
                                     [&](const auto& start) { return stem.starts_with(start); }))
                continue;
            note({entry.key, "unknown",
                  fmt::format("{} is not here, so its name alone gives the sharding.",
                              shortened(name, longestKey))});
            return document;
        }
        if (!entry.isOverruled)
            badInput(
                "{}: {} names {}, which is not in the working folder, nor beside or above the config. Put "
                "it there, or give --shard.",
                m_file.string(), entry.key, shortened(name, longestKey));
        return Json::object();
    }

    void note(UnmodelledKey key)
    {
        if (std::ranges::count(m_reading.unmodelled, key) == 0)
            m_reading.unmodelled.push_back(std::move(key));
    }

    void noteUnknownKeys(const Json& section, const Json& document)
    {
        std::vector<std::string> known;
        for (const Json& rule : rulesOf(section)) {
            for (const std::string& key : wordsIn(memberOf(rule, "key")))
                known.push_back(key.substr(0, key.find('.')));
        }
        // Every trainer passes such keys on to Trainer.
        const std::string patterns =
            bareText(ruleBook().at("trainer").at("harmless")) + "|" + bareText(section.at("harmless"));
        const std::regex harmless(replaceAll(patterns, " ", ""));
        for (const auto& [spelling, value] : document.items()) {
            const std::string key = lowerCase(shortened(spelling, longestKey));
            if (!isSwitchedOff(value) && std::ranges::count(known, key) == 0 &&
                !std::regex_match(key, harmless))
                note({key, "unknown", "Its meaning is not known." + didYouMean(key, known)});
        }
    }

    const std::filesystem::path& m_file;
    const std::set<std::string>& m_ownFlags;
    const std::map<std::string, ConfigFact>& m_fixed;
    ConfigReading m_reading;
};

} // namespace

bool ConfigReading::has(const std::string& name) const
{
    const auto fact = facts.find(name);
    return fact != facts.end() && fact->second.value != false && fact->second.value != 0;
}

std::string ConfigReading::word(const std::string& name) const
{
    return has(name) ? bareText(facts.at(name).value) : "";
}

ConfigReading applyTrainerRules(const std::filesystem::path& file, const std::set<std::string>& ownFlags,
                                const std::map<std::string, ConfigFact>& fixed)
{
    return RuleRun(file, ownFlags, fixed).run();
}

std::optional<std::filesystem::path> findFromConfig(const std::filesystem::path& config,
                                                    const std::string& name)
{
    std::error_code missing;
    if (std::filesystem::exists(name, missing))
        return name;
    for (auto folder = std::filesystem::absolute(config).lexically_normal(); folder.has_relative_path();) {
        folder = folder.parent_path();
        if (std::filesystem::exists(folder / name, missing))
            return (folder / name).lexically_normal();
    }
    return std::nullopt;
}

Json defaultLoraTargets(const std::string& modelType)
{
    const Json* targets = effectFor(ruleBook().at("peft_targets"), modelType);
    return targets ? *targets : Json();
}

} // namespace tensorbench::memory
