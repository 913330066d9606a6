// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/contraction/files/json_tree.h"

#include "core/base/documents.h"
#include "core/base/errors.h"
#include "core/base/json_text.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/contraction/count.h"
#include "core/contraction/files/equation.h"
#include "core/contraction/files/network_builder.h"
#include "core/contraction/files/paths.h"

#include <algorithm>
#include <functional>
#include <set>
#include <span>

namespace tensorbench::contraction {
namespace {

// The names that programs give to each part. The first is ours.
using Keys = std::span<const std::string_view>;
constexpr std::array<std::string_view, 2> inputsKeys{"inputs", "ixs"};
constexpr std::array<std::string_view, 2> outputKeys{"output", "iy"};
constexpr std::array<std::string_view, 3> sizesKeys{"size_dict", "sizes", "size"};
constexpr std::array<std::string_view, 4> equationKeys{"equation", "eq", "format_string", "einsum"};
constexpr std::array<std::string_view, 3> slicedKeys{"sliced", "sliced_inds", "slices"};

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
    if (key.ends_with("path"))
        return looksLikePath(value);
    if (key == "sliced")
        return value.is_array() && !value.empty() && value.front().is_primitive();
    return key != "projected" || (value.is_object() && !value.empty());
}

std::optional<std::int64_t> inputOfLeaf(const Json& node)
{
    for (const char* key : {"tensorindex", "tensor_index"}) {
        if (node.contains(key))
            return integerOf(node.at(key)).value_or(-1);
    }
    return std::nullopt;
}

bool hasInputZero(const Json& node)
{
    const Json& operands = memberOf(node, "args");
    return inputOfLeaf(node) == 0 || std::any_of(operands.begin(), operands.end(), hasInputZero);
}

class JsonTreeReader {
public:
    JsonTreeReader(const Json& document, const std::string& origin, std::string_view typedSizes)
        : m_document(document), m_origin(origin), m_typedSizes(typedSizes), m_builder(origin)
    {
    }

    LoadedTree read()
    {
        refuseMisspelling();
        const Json* equation = find(equationKeys, &Json::is_string);
        if (equation != nullptr && equation->is_string() && find(inputsKeys) == nullptr)
            readAsEquation(equation->get_ref<const std::string&>());
        else
            readTerms();
        Tree& tree = m_loaded.tree;
        tree.slices = readSlices();
        tree.network = m_builder.finish();
        checkSlices(tree, m_origin);
        readPath();
        readValues();
        noteUnreadKeys();
        return std::move(m_loaded);
    }

private:
    /// Other programs add their own keys, so an unknown key is refused only if it looks like a typo of a
    /// missing key.
    void refuseMisspelling()
    {
        std::vector<std::string> absent;
        for (const Keys keys : {Keys(inputsKeys), Keys(outputKeys), Keys(sizesKeys), Keys(slicedKeys)}) {
            if (find(keys, keys[0] == "sliced" ? &Json::is_array : nullptr) == nullptr)
                absent.emplace_back(keys[0]);
        }
        for (const char* key : {"path", "ssa_path", "projected"}) {
            if (findMember(m_document, key) == nullptr)
                absent.emplace_back(key);
        }
        for (const auto& [key, value] : m_document.items()) {
            if (const auto meant = misspeltFrom(key, absent); meant && hasFormOf(*meant, value))
                badInput("{}: unknown key '{}'. Did you mean '{}'?", m_origin, key, *meant);
        }
    }

    /// The first of the keys that is there. Other programs' keys count only if their value passes `isOfType`.
    /// OMEinsum's benchmarks keep the indices under "einsum".
    const Json* find(Keys keys, bool (Json::*isOfType)() const = nullptr)
    {
        for (const Json* object : {&m_document, findMember(m_document, "einsum")}) {
            for (const std::string_view key : keys) {
                const Json* value = object == nullptr ? nullptr : findMember(*object, std::string(key));
                if (value != nullptr && (key == keys[0] || isOfType == nullptr || (value->*isOfType)()))
                    return *m_used.insert(value).first;
            }
        }
        return nullptr;
    }
    /// Null if the key is missing or its value is empty.
    const Json* filled(std::string_view key)
    {
        const Json* value = find({&key, 1});
        return value == nullptr || value->empty() ? nullptr : value;
    }
    const Json& required(Keys keys)
    {
        const Json* value = find(keys);
        if (value == nullptr)
            badInput(
                "{}: not a tensor network, as it has no '{}'. Give an object with 'inputs', 'output' and "
                "'size_dict', as cotengra writes, or with 'ixs', 'iy' and 'sizes', as omeco does.",
                m_origin, keys[0]);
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

    std::optional<Label> labelOfKey(const std::string& key) const
    {
        if (const auto label = m_builder.find(key))
            return label;
        const auto number = key.find_first_of(".e") == std::string::npos ? std::nullopt : parseNumber(key);
        return number ? m_builder.find(labelName(*number)) : std::nullopt;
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
            labels.push_back(m_builder.label(labelName(label)));
        return labels;
    }

    /// For a file without a dict of sizes.
    Sizes shapesOrTypedSizes()
    {
        Sizes sizes;
        if (const Json* shapes = filled("shapes")) {
            for (const Json& shape : list(*shapes, "shapes")) {
                sizes.shapes.emplace_back();
                for (const Json& size : list(shape, "shapes"))
                    sizes.shapes.back().push_back(integerOf(size).value_or(0));
            }
            return sizes;
        }
        if (m_typedSizes.empty())
            badInput("{}: it has no 'size_dict'. Add one, or give --shapes: 2 for all indices, or a=2 b=3.",
                     m_origin);
        m_loaded.usesTypedSizes = true;
        return parseSizes(m_typedSizes);
    }

    void readAsEquation(const std::string& equation)
    {
        Sizes sizes;
        if (const Json* given = find(sizesKeys, &Json::is_object); given && !filled("shapes")) {
            for (const auto& [name, size] : mapping(*given, "size_dict"))
                sizes.byIndex[name] = integerOf(size).value_or(0);
        } else {
            sizes = shapesOrTypedSizes();
        }
        Network network = readEquation(equation, sizes, m_origin);
        for (Label label = 0; label < network.labelCount(); ++label)
            m_builder.setSize(m_builder.label(network.names[label]), network.sizes[label]);
        for (Labels& input : network.inputs)
            m_builder.addInput(std::move(input));
        m_builder.setOutput(std::move(network.output));
    }

    void readTerms()
    {
        const Json::array_t& inputs = list(required(inputsKeys), "inputs");
        const Json& output = required(outputKeys);
        for (const Json& term : inputs)
            expect(term);
        expect(output);
        for (const Json& term : inputs)
            m_builder.addInput(readTerm(term));
        m_builder.setOutput(readTerm(output));
        const Json* sizes = find(sizesKeys, &Json::is_object);
        if (sizes == nullptr)
            return applySizes(shapesOrTypedSizes());
        for (const auto& [name, size] : mapping(*sizes, "size_dict")) {
            if (const auto label = labelOfKey(name))
                m_builder.setSize(*label, integerOf(size));
        }
    }

    void applySizes(const Sizes& sizes)
    {
        const Network& network = m_builder.network();
        for (const auto& [name, size] : sizes.byIndex) {
            if (const auto label = labelOfKey(name))
                m_builder.setSize(*label, size);
        }
        if (m_loaded.usesTypedSizes && sizes.shapes.size() == 1 && sizes.shapes[0].size() == 1) {
            for (Label label = 0; label < network.labelCount(); ++label)
                m_builder.setSize(label, sizes.shapes[0][0]);
        } else if (sizes.byIndex.empty()) {
            m_builder.setShapes(sizes.shapes);
        }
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
        if (const Json* projected = filled("projected")) {
            for (const auto& [name, entry] : mapping(*projected, "projected")) {
                const auto value = entry.contains("value") ? integerOf(entry.at("value")) : std::nullopt;
                if (!value || !entry.contains("size"))
                    badInput("{}: the projection of '{}' needs a whole 'value' and 'size'.", m_origin, name);
                projections[slicedLabel(name)] = *value;
                m_builder.setSize(slicedLabel(name), integerOf(entry.at("size")));
            }
        }
        std::vector<Slice> slices;
        if (const Json* sliced = find(slicedKeys, &Json::is_array); sliced && !sliced->empty()) {
            for (const Json& name : list(*sliced, "sliced")) {
                Slice& slice = slices.emplace_back(Slice{slicedLabel(labelName(name))});
                if (const auto projection = projections.extract(slice.label))
                    slice.projection = projection.mapped();
            }
        }
        for (const auto& [label, value] : projections)
            slices.push_back({label, value});
        return slices;
    }

    LinearPath readSteps(const Json& steps, const char* key) const
    {
        LinearPath path;
        for (const Json& step : list(steps, key)) {
            if (step == "einsum_path") // NumPy's paths start with this marker.
                continue;
            path.emplace_back();
            for (const Json& position : list(step, key))
                path.back().push_back(integerOf(position).value_or(-1));
        }
        return path;
    }

    /// Adds the steps under a node of omeco's nested form, and returns the node's number.
    std::int64_t readNested(const Json& node, std::int64_t firstInput, LinearPath& path) const
    {
        const int inputs = m_builder.network().inputCount();
        if (const auto input = inputOfLeaf(node))
            return *input >= firstInput && *input < inputs + firstInput ? *input - firstInput : -1;
        std::vector<std::int64_t> operands;
        for (const Json& operand : list(memberOf(node, "args"), "args"))
            operands.push_back(readNested(operand, firstInput, path));
        path.push_back(std::move(operands));
        return inputs + std::ssize(path) - 1;
    }

    std::optional<SsaPath> readPathUnder(const std::string& key)
    {
        const Json* value = filled(key);
        const int inputs = m_builder.network().inputCount();
        if (value == nullptr || (key == "tree" && !value->contains("args")))
            return std::nullopt;
        if (key == "path")
            return ssaOfLinear(readSteps(*value, "path"), inputs, m_origin);
        if (key == "ssa_path")
            return checkedSsa(readSteps(*value, "ssa_path"), inputs, m_origin);
        LinearPath path;
        readNested(*value, hasInputZero(*value) ? 0 : 1, path); // Julia counts from 1, and Rust from 0.
        return checkedSsa(path, inputs, m_origin);
    }

    /// Takes the first form of path that is there. A later one that differs is noted as unread.
    void readPath()
    {
        Tree& tree = m_loaded.tree;
        for (const char* key : {"path", "ssa_path", "tree"}) {
            const auto path = readPathUnder(key);
            if (!path)
                continue;
            Merges merges = mergesOfSteps(tree.network, *path, slicedLabels(tree.slices));
            if (tree.merges.empty()) {
                tree.merges = std::move(merges);
                m_loaded.splitSteps =
                    std::ranges::count_if(*path, [](auto& step) { return step.size() > 2; });
            } else if (pathOfMerges(oriented(merges)) != pathOfMerges(oriented(tree.merges))) {
                m_loaded.unreadKeys.emplace_back(key);
            }
        }
    }

    void readValues()
    {
        const Json* given = filled("complex_values");
        if (given == nullptr)
            return;
        Tree& tree = m_loaded.tree;
        const Json::array_t& tensors = list(*given, "complex_values");
        for (std::size_t input = 0; input < tree.network.inputs.size(); ++input) {
            if (tensors.size() != tree.network.inputs.size() ||
                list(tensors[input], "complex_values").size() !=
                    2 * sizeOf(tree.network.inputs[input], tree.network.sizes) ||
                !std::all_of(tensors[input].begin(), tensors[input].end(), std::mem_fn(&Json::is_number)))
                badInput(
                    "{}: 'complex_values' must hold a list for each tensor, with a real and an imaginary "
                    "part for each element. Correct it, or remove it.",
                    m_origin);
            const Json& parts = tensors[input];
            TensorValues& values = tree.values.emplace_back();
            for (std::size_t at = 0; at < parts.size(); at += 2)
                values.emplace_back(parts[at].get<double>(), parts[at + 1].get<double>());
        }
    }

    void noteUnreadKeys()
    {
        const Tree& tree = m_loaded.tree;
        for (const auto& [key, value] : m_document.items()) {
            const std::string name = lowerCase(key);
            const auto has = [&](const char* part) { return name.find(part) != std::string::npos; };
            const bool seemsPath = has("path") || has("order") || has("tree") || has("optimize");
            if (value.is_structured() && !value.empty() && (name == "tree" || !m_used.contains(&value)) &&
                ((seemsPath && tree.merges.empty()) || (has("slic") && tree.slices.empty())))
                m_loaded.unreadKeys.push_back(key);
        }
    }

    const Json& m_document;
    const std::string& m_origin;
    std::string_view m_typedSizes;
    NetworkBuilder m_builder;
    LoadedTree m_loaded;
    std::set<const Json*> m_used;
};

} // namespace

LoadedTree readJsonTree(const Json& document, const std::string& origin, std::string_view typedSizes)
{
    return JsonTreeReader(document, origin, typedSizes).read();
}

bool isInputsKey(std::string_view key)
{
    return std::ranges::count(inputsKeys, key) + std::ranges::count(equationKeys, key) > 0;
}

bool looksLikePath(const Json& value)
{
    return value.is_array() && !value.empty() && value.back().is_array() && !value.back().empty() &&
           value.back().front().is_number();
}

std::string labelName(const Json& label)
{
    const auto whole = label.is_number_float() ? wholeNumber(label.get<double>()) : std::nullopt;
    return whole ? std::to_string(*whole) : bareText(label);
}

} // namespace tensorbench::contraction
