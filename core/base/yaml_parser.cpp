// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/errors.h"
#include "core/base/object_builder.h"
#include "core/base/parsers.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <sstream>
#include <unordered_map>

namespace tensorbench {
namespace {

/// Builds the value from yaml-cpp's events, so that an alias counts against the limit before it is copied.
class YamlBuilder final : public YAML::EventHandler {
public:
    explicit YamlBuilder(const DocumentSource& source)
        : m_source(source),
          m_budget(source.text.size() +
                   std::min(limits::aliasRatio * source.text.size() + 100'000, limits::aliasTotal))
    {
    }
    Json take() { return std::move(m_result); }

    void OnDocumentStart(const YAML::Mark& mark) override
    {
        // A closing "---" starts an empty document. At a stray comma, yaml-cpp reports them for ever.
        if (++m_documents > 3)
            requireFirstDocument(mark);
    }

    void OnDocumentEnd() override {}
    void OnNull(const YAML::Mark&, YAML::anchor_t anchor) override { add({}, anchor); }

    void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  const std::string& text) override
    {
        requireFirstDocument(mark);
        const bool isPlain = tag == "?";
        // Web pages indent with no-break spaces, which YAML would take for a part of a key or a value.
        const bool isKey = !m_open.empty() && m_open.back().node.value.is_null() && !m_open.back().key;
        const bool isSpaced = text.starts_with("\u00A0") || text.starts_with("-\u00A0") ||
                              (!isKey && text.find(":\u00A0") != std::string::npos);
        if (isPlain && isSpaced &&
            trimmed(m_source.text.substr(std::max(mark.pos - mark.column, 0), mark.column)).empty())
            throw YAML::ParserException(mark, "there is a no-break space");
        const bool staysText = !isPlain || (m_mappings > 0 && m_mappings <= m_source.textDepth);
        add({staysText ? Json(text) : plainScalar(text), text, 1 + text.size()}, anchor);
    }

    void OnAlias(const YAML::Mark&, YAML::anchor_t anchor) override
    {
        // An anchor that is not complete yet would contain itself.
        const auto found = m_anchored.find(anchor);
        m_source.checkDepth(m_open.size() +
                            (found == m_anchored.end() ? limits::documentDepth + 1 : found->second.height));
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
        ++m_mappings;
        open(mark, anchor, nullptr);
    }

    void OnSequenceEnd() override
    {
        Container done = std::move(m_open.back());
        m_open.pop_back();
        add(std::move(done.node), done.anchor);
    }

    void OnMapEnd() override
    {
        --m_mappings;
        m_open.back().node.value = m_open.back().object.finish();
        OnSequenceEnd();
    }

private:
    struct Node {
        Json value{};
        std::string text{};   ///< A scalar as it was written, for use as a key.
        std::size_t cost = 1; ///< Values and characters, with aliases written out.
        std::size_t height = 0;
    };

    struct Container {
        Node node; ///< Its value is null for a mapping, until that ends.
        YAML::anchor_t anchor = YAML::NullAnchor;
        std::optional<std::string> key{};
        ObjectBuilder object{};
    };

    void requireFirstDocument(const YAML::Mark& mark) const
    {
        if (m_documents > 1)
            throw YAML::ParserException(mark, "there is more after the end of the document");
    }

    void open(const YAML::Mark& mark, YAML::anchor_t anchor, Json value)
    {
        requireFirstDocument(mark);
        m_open.push_back({{.value = std::move(value), .height = 1}, anchor});
        m_source.checkDepth(m_open.size());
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
            merge(node.value, parent.object);
        else
            parent.object.set(std::move(key), std::move(node.value));
    }

    /// "<<" adds only the keys that the mapping lacks.
    void merge(Json& source, ObjectBuilder& object)
    {
        for (const auto& member : source.items()) {
            spend(1 + member.key().size());
            if (source.is_array())
                merge(member.value(), object);
            else if (!object.contains(member.key()))
                object.set(member.key(), std::move(member.value()));
        }
    }

    void spend(std::size_t cost)
    {
        if (cost > m_budget)
            badInput("{}: its aliases expand it past the limit of {} times its size, or of {} more values "
                     "and characters. Write it without them.",
                     m_source.origin, limits::aliasRatio, limits::aliasTotal);
        m_budget -= cost;
    }

    const DocumentSource& m_source;
    std::size_t m_budget;
    std::vector<Container> m_open;
    std::unordered_map<YAML::anchor_t, Node> m_anchored;
    std::size_t m_mappings = 0;
    int m_documents = 0;
    Json m_result;
};

} // namespace

Json parseYamlSource(const DocumentSource& source)
{
    const auto isMark = [](char letter) {
        return std::string_view(",:-?[{").find(letter) != std::string_view::npos;
    };
    if (source.text.size() > limits::yamlBytes ||
        std::cmp_greater(std::ranges::count_if(source.text, isMark), limits::yamlMarks))
        badInput(
            "{} is not JSON, and passes the limit of {} MB or {} punctuation marks of YAML. Save it as JSON.",
            source.origin, limits::yamlBytes / 1'000'000, limits::yamlMarks);
    std::istringstream stream{std::string(source.text)};
    YamlBuilder builder(source);
    try {
        for (YAML::Parser parser(stream); parser.HandleNextDocument(builder);) {
        }
    } catch (const YAML::Exception& error) {
        // A no-break space after a key joins its line to the next, where the parser then fails.
        const std::string_view before = source.text.substr(0, std::max(error.mark.pos, 0));
        const std::size_t joined = std::min(before.rfind(":\u00A0"), before.size());
        const bool isNear = std::ranges::count(before.substr(joined), '\n') <= 1;
        source.refuse("YAML", isNear ? joined : before.size(), error.msg + '.');
    }
    return builder.take();
}

Json plainScalar(const std::string& text)
{
    const std::string word = lowerCase(text);
    if (word == "true" || word == "false")
        return word == "true";
    if (word == ".inf" || word == "+.inf" || word == "-.inf" || word == ".nan" || text == "NaN" ||
        text == "Infinity" || text == "-Infinity")
        return *parseNumber(replaceAll(word, ".", ""));
    // As a number, a name such as 007 would lose its zeros.
    const bool isPadded = word.size() > 1 && word[0] == '0' && word[1] != '.' && word[1] != 'e';
    if (word.find_first_not_of("0123456789+-.e_") != std::string::npos || word.starts_with('_') || isPadded)
        return text;
    if (const auto integer = parseInteger(word); integer && word.find_first_of(".e") == std::string::npos)
        return *integer;
    const auto number = parseNumber(word);
    return number ? Json(*number) : Json(text);
}

} // namespace tensorbench
