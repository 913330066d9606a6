// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/yaml_text.h"

#include "core/base/document_limits.h"
#include "core/base/errors.h"
#include "core/base/object_builder.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>

namespace tensorbench {
namespace {

constexpr std::string_view noBreakSpace = "\u00A0";

/// YAML takes only plain spaces for indentation and after a key. Web pages put no-break spaces there, and
/// editors tabs. Tabs beside spaces stay, as their width is unknown.
std::string withPlainIndentation(std::string_view text)
{
    const bool hasSpaceIndents = text.find("\n ") != std::string_view::npos;
    std::string plain;
    for (std::string& line : split(text, "\n")) {
        if (!hasSpaceIndents) {
            const std::size_t tabs = std::min(line.find_first_not_of('\t'), line.size());
            line.replace(0, tabs, 2 * tabs, ' ');
        }
        if (const std::size_t colon = line.find(':'); line.substr(colon + 1).starts_with(noBreakSpace))
            line.replace(colon + 1, noBreakSpace.size(), " ");
        const std::size_t indent = std::min(line.find_first_not_of(" -\u00A0"), line.size());
        plain += replaceAll(line.substr(0, indent), noBreakSpace, " ") + line.substr(indent) + '\n';
    }
    plain.pop_back();
    return plain;
}

std::string describeYamlFault(std::string_view text, const YAML::Exception& error)
{
    const std::vector<std::string> lines = split(text, "\n");
    const std::string& line = lines[std::clamp<std::size_t>(error.mark.line, 0, lines.size() - 1)];
    const bool hasTabIndent = line.find('\t') < line.find_first_not_of(" \t");
    return fmt::format("line {}, '{:.60}': {}.", error.mark.line + 1, trimmed(line),
                       hasTabIndent ? "it is indented with a tab, and other lines with spaces" : error.msg);
}

class YamlReader {
public:
    explicit YamlReader(std::string origin) : m_origin(std::move(origin)) {}

    ParsedJson read(std::string_view text)
    {
        // Without aliases, a byte of text costs at most 2.
        m_budget = 2 * text.size() + std::min(limits::aliasRatio * text.size() + 100'000, limits::aliasTotal);
        try {
            return {convert(YAML::Load(std::string(text)), 0)};
        } catch (const YAML::Exception& error) {
            if (error.msg == YAML::ErrorMsg::BAD_FILE) // How yaml-cpp words its own limit on depth.
                refuseNesting(m_origin);
            return {.fault = describeYamlFault(text, error)};
        }
    }

    bool tookIndentationForKey() const { return m_tookIndentationForKey; }

private:
    Json convert(const YAML::Node& node, std::size_t depth)
    {
        spend(node);
        if (node.IsScalar())
            return node.Tag() == "?" ? plainScalar(node.Scalar()) : Json(node.Scalar());
        if (!node.IsMap() && !node.IsSequence())
            return nullptr;
        if (depth >= limits::documentDepth)
            refuseNesting(m_origin);
        if (node.IsMap())
            return convertMap(node, depth);
        Json list = Json::array();
        for (const YAML::Node& item : node)
            list.push_back(convert(item, depth + 1));
        return list;
    }

    Json convertMap(const YAML::Node& node, std::size_t depth)
    {
        ObjectBuilder object;
        for (const auto& member : node) {
            if (member.first.Scalar() == "<<")
                merge(convert(member.second, depth + 1), object);
        }
        for (const auto& member : node) {
            spend(member.first);
            m_tookIndentationForKey |=
                member.first.Tag() == "?" && member.first.Scalar().starts_with(noBreakSpace);
            if (member.first.Scalar() != "<<")
                object.set(member.first.Scalar(), convert(member.second, depth + 1));
        }
        return object.finish();
    }

    void merge(Json source, ObjectBuilder& object)
    {
        if (source.is_array()) {
            for (auto item = source.rbegin(); item != source.rend(); ++item)
                merge(std::move(*item), object);
            return;
        }
        for (const auto& member : source.items()) {
            spend(1);
            object.set(member.key(), std::move(member.value()));
        }
    }

    void spend(const YAML::Node& node) { spend(1 + node.Scalar().size()); }

    void spend(std::size_t cost)
    {
        if (cost > m_budget)
            badInput("{}: its aliases expand it past the limit of {} times its size, or of {} more values "
                     "and characters. Write it without them.",
                     m_origin, limits::aliasRatio, limits::aliasTotal);
        m_budget -= cost;
    }

    std::string m_origin;
    std::size_t m_budget = 0;
    bool m_tookIndentationForKey = false;
};

} // namespace

ParsedJson parseYaml(std::string_view text, const std::string& origin)
{
    YamlReader reader(origin);
    ParsedJson parsed = reader.read(text);
    // Valid YAML may hold the same characters in its strings, so it is never mended.
    if (parsed.value && parsed.value->is_structured() && !reader.tookIndentationForKey())
        return parsed;
    const std::string plain = withPlainIndentation(text);
    return plain == text ? parsed : reader.read(plain);
}

Json plainScalar(const std::string& text)
{
    const std::string word = lowerCase(text);
    if (word == "true" || word == "false")
        return word == "true";
    if (word == ".inf" || word == "-.inf" || word == ".nan")
        return *parseNumber(replaceAll(word, ".", ""));
    if (word.find_first_not_of("0123456789+-.e_") != std::string::npos || word.starts_with('_'))
        return text;
    if (const auto integer = parseInteger(word); integer && word.find_first_of(".e") == std::string::npos)
        return *integer;
    if (const auto number = parseNumber(word))
        return *number;
    return text;
}

} // namespace tensorbench
