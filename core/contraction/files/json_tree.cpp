// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/contraction/files/json_tree.h"

#include "core/base/documents.h"
#include "core/base/errors.h"
#include "core/base/json_text.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/contraction/files/linear_path.h"
#include "core/contraction/files/network_builder.h"

#include <fmt/ranges.h>

namespace tensorbench::contraction {
namespace {

std::optional<std::int64_t> integerOf(const Json& value)
{
    if (value.is_number_float())
        return wholeNumber(value.get<double>());
    return parseInteger(bareText(value));
}

/// Whether the value has the type that the key needs. "slices": 4 and "paths": {...} come from other
/// programs, and are not typos of our keys.
bool hasFormOf(const std::string& key, const Json& value)
{
    if (key == "path")
        return value.is_array() && !value.empty() && value.back().is_array() && !value.back().empty() &&
               value.back().front().is_number();
    if (key == "sliced")
        return value.is_array() && !value.empty() && value.front().is_primitive();
    return key != "projected" || (value.is_object() && !value.empty());
}

class JsonTreeReader {
public:
    JsonTreeReader(const Json& document, const std::string& origin)
        : m_document(document), m_origin(origin), m_builder(origin)
    {
    }

    Tree read()
    {
        refuseMisspelling();
        const Json::array_t& inputs = list(required("inputs"), "inputs");
        for (const Json& term : inputs)
            expect(term);
        expect(required("output"));
        for (const Json& term : inputs)
            m_builder.addInput(readTerm(term));
        m_builder.setOutput(readTerm(required("output")));
        for (const auto& [name, size] : mapping(required("size_dict"), "size_dict")) {
            if (const auto label = labelOfKey(name))
                m_builder.setSize(*label, integerOf(size));
        }
        std::vector<Slice> slices = readSlices();
        Tree tree{m_builder.finish(), readMerges(), std::move(slices)};
        checkSlices(tree, m_origin);
        return tree;
    }

private:
    /// Other programs add their own keys, so an unknown key is refused only if it looks like a typo of a
    /// missing key.
    void refuseMisspelling() const
    {
        std::vector<std::string> absent{"inputs", "output", "size_dict", "path", "sliced", "projected"};
        std::erase_if(absent, [&](const std::string& key) { return findMember(m_document, key) != nullptr; });
        for (const auto& [key, value] : m_document.items()) {
            if (const auto meant = misspeltFrom(key, absent); meant && hasFormOf(*meant, value))
                badInput("{}: unknown key '{}'. Did you mean '{}'?", m_origin, key, *meant);
        }
    }

    bool has(const char* key) const
    {
        const Json* value = findMember(m_document, key);
        return value != nullptr && !value->empty();
    }

    const Json& required(const char* key) const
    {
        const Json* value = findMember(m_document, key);
        if (value == nullptr)
            badInput(
                "{}: not a tensor network, as it has no '{}'. Give an object with 'inputs', 'output' and "
                "'size_dict', such as cotengra.utils.save_to_json writes.",
                m_origin, key);
        return *value;
    }
    const Json::array_t& list(const Json& value, const char* what) const
    {
        if (!value.is_array())
            badInput("{}: '{}' has {} where a list belongs. Write it as [...].", m_origin, what,
                     shortened(jsonText(value), 40));
        return value.get_ref<const Json::array_t&>();
    }
    const Json::object_t& mapping(const Json& value, const char* what) const
    {
        if (!value.is_object())
            badInput("{}: '{}' must be an object whose keys are indices, such as {{\"a\": 2}}.", m_origin,
                     what);
        return value.get_ref<const Json::object_t&>();
    }

    /// JSON keys are strings, so the label 7, or 7.0, is "7" in size_dict.
    static std::string nameOf(const Json& label)
    {
        const auto whole = label.is_number_float() ? wholeNumber(label.get<double>()) : std::nullopt;
        return whole ? std::to_string(*whole) : bareText(label);
    }

    std::optional<Label> labelOfKey(const std::string& key) const
    {
        if (const auto label = m_builder.find(key))
            return label;
        const auto number = key.find_first_of(".e") == std::string::npos ? std::nullopt : parseNumber(key);
        return number ? m_builder.find(nameOf(*number)) : std::nullopt;
    }

    void expect(const Json& term)
    {
        m_builder.expectTerm(term.is_string() ? term.get_ref<const std::string&>().size() : term.size());
    }

    Labels readTerm(const Json& term)
    {
        if (term.is_string())
            return m_builder.characterLabels(term.get_ref<const std::string&>());
        if (!term.is_array())
            badInput(
                "{}: a tensor's indices must be a list or a string, such as [\"a\", \"b\"], or [] for none.",
                m_origin);
        Labels labels;
        for (const Json& label : term)
            labels.push_back(m_builder.label(nameOf(label)));
        return labels;
    }

    Label slicedLabel(const std::string& name) const
    {
        if (const auto label = labelOfKey(name))
            return *label;
        badInput("{}: the sliced index '{}' is in no tensor. Remove it.", m_origin, name);
    }

    std::vector<Slice> readSlices()
    {
        std::map<Label, std::int64_t> projections;
        if (has("projected")) {
            for (const auto& [name, entry] : mapping(required("projected"), "projected")) {
                const auto value = entry.contains("value") ? integerOf(entry.at("value")) : std::nullopt;
                if (!value || !entry.contains("size"))
                    badInput("{}: the projection of '{}' needs a whole 'value' and 'size'.", m_origin, name);
                projections[slicedLabel(name)] = *value;
                m_builder.setSize(slicedLabel(name), integerOf(entry.at("size")));
            }
        }
        std::vector<Slice> slices;
        if (has("sliced")) {
            for (const Json& name : list(required("sliced"), "sliced")) {
                Slice& slice = slices.emplace_back(Slice{slicedLabel(nameOf(name))});
                if (const auto projection = projections.extract(slice.label))
                    slice.projection = projection.mapped();
            }
        }
        for (const auto& [label, value] : projections)
            slices.push_back({label, value});
        return slices;
    }

    Merges readMerges() const
    {
        if (!has("path"))
            return {};
        LinearPath path;
        for (const Json& step : list(required("path"), "path")) {
            if (step == "einsum_path") // NumPy's paths start with this marker.
                continue;
            path.emplace_back();
            for (const Json& position : list(step, "path"))
                path.back().push_back(integerOf(position).value_or(-1));
        }
        return mergesOfPath(path, m_builder.network().inputCount(), m_origin);
    }

    const Json& m_document;
    const std::string& m_origin;
    NetworkBuilder m_builder;
};

std::vector<std::string> quotedNames(const Network& network)
{
    std::vector<std::string> names;
    for (const std::string& name : network.names) {
        try {
            names.push_back(Json(name).dump(-1, ' ', true));
        } catch (const Json::type_error&) { // A Python string need not be valid Unicode.
            names.push_back(fmt::format("\"#index {}\"", names.size()));
        }
    }
    return names;
}

} // namespace

Tree readJsonTree(const Json& document, const std::string& origin)
{
    return JsonTreeReader(document, origin).read();
}

// Written as text: building an ordered object takes time quadratic in its keys.
std::string treeToJson(const Tree& tree)
{
    const Network network = projected(tree);
    const std::vector<std::string> names = quotedNames(network);
    const auto term = [&](const Labels& labels) {
        std::vector<std::string_view> parts;
        for (const Label label : labels)
            parts.emplace_back(names[label]);
        return fmt::format("[{}]", fmt::join(parts, ", "));
    };
    std::vector<std::string> inputs;
    inputs.reserve(network.inputs.size());
    for (const Labels& input : network.inputs)
        inputs.push_back(term(input));
    std::vector<std::string> sizes;
    sizes.reserve(names.size());
    for (Label label = 0; label < network.labelCount(); ++label)
        sizes.push_back(fmt::format("{}: {}", names[label], network.sizes[label]));
    std::vector<std::string> projections;
    for (const auto& [label, value] : tree.slices) {
        if (value)
            projections.push_back(fmt::format(R"({}: {{"value": {}, "size": {}}})", names[label], *value,
                                              tree.network.sizes[label]));
    }
    const LinearPath path = tree.merges.empty() ? LinearPath{{0}} : pathOfMerges(tree.merges);
    return fmt::format(R"({{
  "inputs": [{}],
  "output": {},
  "size_dict": {{{}}},
  "path": {},
  "sliced": {},
  "projected": {{{}}}
}}
)",
                       fmt::join(inputs, ", "), term(network.output), fmt::join(sizes, ", "),
                       Json(path).dump(), term(slicedLabels(tree.slices)), fmt::join(projections, ", "));
}

} // namespace tensorbench::contraction
