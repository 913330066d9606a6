// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/contraction/files/pickled_tree.h"

#include "core/base/errors.h"
#include "core/contraction/files/network_builder.h"
#include "core/contraction/search/random.h"
#include "core/contraction/tree_limits.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace tensorbench::contraction {
namespace {

using pickle::Kind;
using pickle::Value;

constexpr std::size_t longestLabel = 1000;
constexpr int deepestLabel = 20;
// These convert other work into visits. One visit is about the time to look up a short label.
constexpr std::size_t bytesPerVisit = 8;
constexpr std::size_t visitsPerPrinting = 3;

/// A node, whether the file spells it as a number, a set of inputs or a bit mask.
struct NodeKey {
    std::uint64_t hash = 0; ///< Hashes the content, as equal sets may be separate objects.
    std::int64_t members = 0;
    std::int64_t last = 0;

    void add(std::int64_t member)
    {
        hash += Random(static_cast<std::uint64_t>(member))();
        last = member;
        ++members;
    }
};

class PickledTreeReader {
public:
    PickledTreeReader(Value object, const std::string& origin, std::size_t& visitsLeft)
        : m_object(object), m_origin(origin), m_visitsLeft(visitsLeft), m_builder(origin)
    {
    }

    Tree read()
    {
        readNetwork();
        readMerges();
        readSlices();
        readAxisOrders();
        return std::move(m_tree);
    }

private:
    [[noreturn]] void refuse(std::string_view cause) const
    {
        badInput("{}: {}. Pickle a complete ContractionTree of cotengra 0.6 or later.", m_origin, cause);
    }

    void visit(std::size_t values, std::size_t textBytes = 0) const
    {
        const std::size_t cost = values + textBytes / bytesPerVisit;
        if (cost > m_visitsLeft)
            throw TreeTooLarge(fmt::format("{}: its shared references expand it past the limit of {} values "
                                           "plus {} for each byte. Save the tree alone.",
                                           m_origin, limits::treeVisitAllowance, limits::treeVisitRatio));
        m_visitsLeft -= cost;
    }

    std::optional<Value> attribute(Value object, std::string_view name) const
    {
        visit(object.state().entries().size());
        for (const Value part :
             object.state().items().first(std::min<std::size_t>(object.state().items().size(), 2)))
            visit(part.entries().size());
        return object.attribute(name);
    }

    Value field(std::string_view name) const
    {
        if (const auto value = attribute(m_object, name))
            return *value;
        refuse(fmt::format("this is not a contraction tree, as {} has no '{}'",
                           m_object.is(Kind::Object) ? m_object.name() : "it", name));
    }

    std::string printedItems(std::span<const Value> items, bool sorted, int depth) const
    {
        std::vector<std::string> parts;
        std::size_t length = 0;
        for (const Value item : items) {
            length += parts.emplace_back(printed(item, depth + 1)).size() + 2;
            if (length > longestLabel)
                refuse("an index's label is too long");
        }
        if (sorted)
            std::ranges::sort(parts);
        return fmt::to_string(fmt::join(parts, ", "));
    }

    /// Approximates Python's repr().
    std::string printed(Value value, int depth = 0) const
    {
        const std::size_t integerBytes = value.integerBytes().size();
        if (depth > deepestLabel || integerBytes > longestLabel)
            refuse("an index's label is too long");
        visit(visitsPerPrinting,
              value.text().size() + value.name().size() + integerBytes * integerBytes / 16);
        switch (value.kind()) {
        case Kind::None:
            return "None";
        case Kind::Bool:
            return std::to_string(*value.integer());
        case Kind::Integer:
            return value.integerText();
        case Kind::Float:
            return fmt::to_string(*value.number());
        case Kind::String:
        case Kind::Bytes: {
            const char* quote = value.text().find('\'') == std::string_view::npos ? "'" : "\"";
            return fmt::format("{}{}{}{}", value.is(Kind::Bytes) ? "b" : "", quote, value.text(), quote);
        }
        case Kind::Tuple:
            return fmt::format("({}{})", printedItems(value.items(), false, depth),
                               value.items().size() == 1 ? "," : "");
        case Kind::Set:
            return fmt::format("{{{}}}", printedItems(value.items(), true, depth));
        default:
            return printedObject(value, depth);
        }
    }

    /// Prints named tuples, enumerations and data classes, with the lists and dicts in their state.
    std::string printedObject(Value value, int depth) const
    {
        visit(value.arguments().size() + value.items().size() + value.entries().size());
        std::vector<Value> parts(value.arguments().begin(), value.arguments().end());
        parts.insert(parts.end(), value.items().begin(), value.items().end());
        for (const auto& [key, entry] : value.entries())
            parts.insert(parts.end(), {key, entry});
        if (!value.state().is(Kind::None))
            parts.push_back(value.state());
        return fmt::format("{}[{}]", value.name(), printedItems(parts, false, depth));
    }

    std::optional<Label> knownLabel(Value value) const
    {
        visit(1, value.text().size());
        return value.is(Kind::String) ? m_builder.find(value.text()) : m_builder.find(printed(value), false);
    }

    Labels readTerm(Value term)
    {
        visit(1 + term.text().size());
        if (term.is(Kind::String))
            return m_builder.characterLabels(term.text());
        if (!term.is(Kind::Tuple) && !term.is(Kind::List) && !term.is(Kind::Set))
            refuse("a tensor's indices are not a string, a list or a tuple");
        Labels labels;
        for (const Value item : term.items()) {
            visit(1, item.text().size());
            labels.push_back(item.is(Kind::String) ? m_builder.label(item.text())
                                                   : m_builder.label(printed(item), false));
        }
        return labels;
    }

    void readNetwork()
    {
        const auto inputs = field("inputs").items();
        const auto expect = [&](Value term) {
            visit(1);
            m_builder.expectTerm(term.text().size() + term.items().size());
        };
        std::ranges::for_each(inputs, expect);
        expect(field("output"));
        for (const Value term : inputs)
            m_builder.addInput(readTerm(term));
        m_builder.setOutput(readTerm(field("output")));
        for (const auto& [name, size] : field("size_dict").entries()) {
            if (const auto label = knownLabel(name))
                m_builder.setSize(*label,
                                  size.is(Kind::Float) ? wholeNumber(*size.number()) : size.integer());
        }
        m_tree.network = m_builder.finish();
    }

    NodeKey keyOf(Value node)
    {
        visit(1);
        NodeKey key;
        if (const auto number = node.integer()) {
            key.add(*number);
            return key;
        }
        if (const auto known = m_keys.find(node.identity()); known != m_keys.end())
            return known->second;
        visit(0, node.items().size());
        for (const Value member : node.items())
            key.add(member.integer().value_or(-1));
        const std::string mask = node.arguments().empty() ? "" : node.arguments().front().integerBytes();
        visit(mask.size());
        for (std::int64_t byte = 0; byte < std::ssize(mask); ++byte) {
            for (unsigned bits = static_cast<unsigned char>(mask[byte]); bits != 0; bits &= bits - 1)
                key.add(8 * byte + std::countr_zero(bits));
        }
        return m_keys[node.identity()] = key;
    }

    /// Steps are numbered downwards as they are found from the root, so operands come first.
    void readMerges()
    {
        const int inputs = m_tree.network.inputCount();
        std::unordered_map<std::uint64_t, Value> children;
        for (const auto& [parent, pair] : field("children").entries())
            children[keyOf(parent).hash] = pair;

        std::vector<std::uint64_t> found;
        const auto place = [&](Value node) {
            const NodeKey key = keyOf(node);
            const bool isInput = key.members == 1 && key.last >= 0 && key.last < inputs;
            const int number =
                isInput ? static_cast<int>(key.last) : 2 * inputs - 2 - static_cast<int>(found.size());
            if (!m_nodes.emplace(key.hash, number).second || (!isInput && number < inputs))
                refuse("the tree uses a tensor twice");
            if (!isInput)
                found.push_back(key.hash);
            return number;
        };
        if (inputs > 1)
            place(field("root"));
        m_tree.merges.resize(inputs - 1);
        for (int at = 0; at < inputs - 1; ++at) {
            const auto pair = at < std::ssize(found) ? children[found[at]].items() : std::span<const Value>();
            if (pair.size() != 2)
                refuse("the tree does not contract all of its tensors");
            m_tree.merges[inputs - 2 - at] = {place(pair[0]), place(pair[1])};
        }
    }

    void readSlices()
    {
        const auto add = [&](Value name, Value info) {
            const auto label = knownLabel(name);
            if (!label)
                refuse(fmt::format("the sliced index {} is in no tensor", printed(name)));
            auto projection = attribute(info, "project").value_or(Value()).integer();
            if (projection && *projection < 0)
                *projection += m_tree.network.sizes[*label];
            m_tree.slices.push_back({*label, projection});
        };
        const Value sliced = attribute(m_object, "sliced_inds").value_or(Value());
        for (const auto& [name, info] : sliced.entries())
            add(name, info);
        for (const Value name : sliced.items())
            add(name, Value());
        checkSlices(m_tree, m_origin);
    }

    void readAxisOrders()
    {
        for (const auto& [node, cache] : attribute(m_object, "info").value_or(Value()).entries()) {
            visit(1 + cache.entries().size());
            const auto order = cache.find("inds");
            const auto number = order ? m_nodes.find(keyOf(node).hash) : m_nodes.end();
            if (number == m_nodes.end() || order->text().size() > 4 * m_tree.network.sizes.size())
                continue;
            visit(order->text().size());
            Labels& axes = m_tree.axisOrders[number->second];
            for (const std::string_view character : characters(order->text()))
                axes.push_back(m_builder.find(character).value_or(-1));
        }
    }

    Value m_object;
    const std::string& m_origin;
    std::size_t& m_visitsLeft;
    NetworkBuilder m_builder;
    Tree m_tree;
    std::unordered_map<std::uintptr_t, NodeKey> m_keys;
    std::unordered_map<std::uint64_t, int> m_nodes;
};

} // namespace

std::vector<Value> pickledTrees(Value root, const std::string& origin)
{
    if (root.is(Kind::Dict)) {
        const auto trees = root.find("trees");
        if (!trees)
            badInput("{}: holds a dict with no 'trees'. Pickle a cotengra tree, a list of them or {{'trees': "
                     "[...]}}.",
                     origin);
        root = *trees;
    }
    if (root.is(Kind::List) || root.is(Kind::Tuple))
        return {root.items().begin(), root.items().end()};
    return {root};
}

Tree readPickledTree(Value object, const std::string& origin, std::size_t& visitsLeft)
{
    return PickledTreeReader(object, origin, visitsLeft).read();
}

} // namespace tensorbench::contraction
