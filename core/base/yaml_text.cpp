// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/yaml_text.h"

#include "core/base/document_limits.h"
#include "core/base/errors.h"
#include "core/base/object_builder.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <sstream>
#include <unordered_map>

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

/// Builds the value from the parser's events, so that an alias is paid for before it is copied.
class YamlReader final : public YAML::EventHandler {
public:
    YamlReader(std::string_view text, std::string origin)
        : m_text(text),
          m_origin(std::move(origin)),
          m_budget(text.size() + std::min(limits::aliasRatio * text.size() + 100'000, limits::aliasTotal))
    {
    }

    ParsedJson read()
    {
        std::istringstream stream{std::string(m_text)};
        try {
            YAML::Parser parser(stream);
            // At a stray comma the parser reports empty documents without end.
            constexpr int mostDocuments = 3;
            while (parser.HandleNextDocument(*this)) {
                if (m_documents > mostDocuments)
                    refuseMore(m_documentStart);
            }
            return {std::move(m_result)};
        } catch (const YAML::Exception& error) {
            return {.fault = describeYamlFault(m_text, error)};
        }
    }

    bool tookIndentationForKey() const { return m_tookIndentationForKey; }

    void OnDocumentStart(const YAML::Mark& mark) override
    {
        m_documentStart = mark;
        ++m_documents;
    }

    void OnDocumentEnd() override {}
    void OnNull(const YAML::Mark&, YAML::anchor_t anchor) override { add({}, anchor); }

    void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  const std::string& text) override
    {
        requireFirstDocument(mark);
        m_tookIndentationForKey |= tag == "?" && expectsKey() && text.starts_with(noBreakSpace);
        add({tag == "?" ? plainScalar(text) : Json(text), text, 1 + text.size()}, anchor);
    }

    void OnAlias(const YAML::Mark&, YAML::anchor_t anchor) override
    {
        // One that is not complete yet contains itself.
        const auto found = m_anchored.find(anchor);
        if (found == m_anchored.end() || m_open.size() + found->second.height > limits::documentDepth)
            refuseNesting(m_origin);
        spend(found->second.cost);
        add(found->second, YAML::NullAnchor);
    }

    void OnSequenceStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                         YAML::EmitterStyle::value) override
    {
        open(mark, anchor, Json::array());
    }

    void OnMapStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                    YAML::EmitterStyle::value) override
    {
        open(mark, anchor, nullptr);
    }

    void OnSequenceEnd() override { close(); }

    void OnMapEnd() override
    {
        Container& map = m_open.back();
        for (auto& [key, value] : map.members)
            map.merged.set(std::move(key), std::move(value));
        map.node.value = map.merged.finish();
        close();
    }

private:
    struct Node {
        Json value{};
        std::string text{};   ///< A scalar as it was written, which is what a key is.
        std::size_t cost = 1; ///< Values and characters, with aliases written out.
        std::size_t height = 0;
    };

    struct Container {
        Node node; ///< Its value is null for a mapping, until that ends.
        YAML::anchor_t anchor = YAML::NullAnchor;
        std::optional<std::string> key{};
        std::vector<std::pair<std::string, Json>> members{};
        ObjectBuilder merged{}; ///< From "<<". The mapping's own members win, wherever they stand.
    };

    [[noreturn]] static void refuseMore(const YAML::Mark& mark)
    {
        throw YAML::ParserException(mark, "there is more after the end of the document");
    }

    void requireFirstDocument(const YAML::Mark& mark) const
    {
        if (m_documents > 1)
            refuseMore(mark);
    }

    bool expectsKey() const
    {
        return !m_open.empty() && m_open.back().node.value.is_null() && !m_open.back().key;
    }

    void open(const YAML::Mark& mark, YAML::anchor_t anchor, Json value)
    {
        requireFirstDocument(mark);
        if (m_open.size() >= limits::documentDepth)
            refuseNesting(m_origin);
        m_open.push_back({{.value = std::move(value), .height = 1}, anchor});
    }

    void close()
    {
        Container done = std::move(m_open.back());
        m_open.pop_back();
        add(std::move(done.node), done.anchor);
    }

    void add(Node node, YAML::anchor_t anchor)
    {
        if (anchor != YAML::NullAnchor) {
            spend(node.cost);
            m_anchored[anchor] = node;
        }
        if (m_open.empty()) {
            if (m_documents == 1)
                m_result = std::move(node.value);
            return;
        }
        Container& parent = m_open.back();
        parent.node.cost += node.cost;
        parent.node.height = std::max(parent.node.height, node.height + 1);
        if (parent.node.value.is_array())
            parent.node.value.push_back(std::move(node.value));
        else if (!parent.key)
            parent.key = std::move(node.text);
        else if (std::string key = *std::exchange(parent.key, std::nullopt); key == "<<")
            merge(std::move(node.value), parent.merged);
        else
            parent.members.emplace_back(std::move(key), std::move(node.value));
    }

    void merge(Json source, ObjectBuilder& object)
    {
        if (source.is_array()) {
            for (auto item = source.rbegin(); item != source.rend(); ++item)
                merge(std::move(*item), object);
            return;
        }
        for (const auto& member : source.items()) {
            spend(1 + member.key().size());
            object.set(member.key(), std::move(member.value()));
        }
    }

    void spend(std::size_t cost)
    {
        if (cost > m_budget)
            badInput("{}: its aliases expand it past the limit of {} times its size, or of {} more values "
                     "and characters. Write it without them.",
                     m_origin, limits::aliasRatio, limits::aliasTotal);
        m_budget -= cost;
    }

    std::string_view m_text;
    std::string m_origin;
    std::size_t m_budget;
    std::vector<Container> m_open;
    std::unordered_map<YAML::anchor_t, Node> m_anchored;
    Json m_result;
    int m_documents = 0;
    YAML::Mark m_documentStart;
    bool m_tookIndentationForKey = false;
};

} // namespace

bool isWithinYamlLimits(std::string_view text)
{
    const auto isMark = [](char letter) {
        return std::string_view(",:-?[{").find(letter) != std::string_view::npos;
    };
    return text.size() <= limits::yamlBytes &&
           std::cmp_less_equal(std::ranges::count_if(text, isMark), limits::yamlMarks);
}

ParsedJson parseYaml(std::string_view text, const std::string& origin)
{
    YamlReader reader(text, origin);
    ParsedJson parsed = reader.read();
    // Valid YAML may hold the same characters in its strings, so it is never mended.
    if (parsed.value && parsed.value->is_structured() && !reader.tookIndentationForKey())
        return parsed;
    const std::string plain = withPlainIndentation(text);
    return plain == text ? parsed : YamlReader(plain, origin).read();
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
