// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/contraction/files/equation.h"

#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/contraction/files/network_builder.h"
#include "core/contraction/tree_limits.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace tensorbench::contraction {
namespace {

using Term = std::vector<std::string>;

constexpr std::string_view ellipsis = "...";
/// opt_einsum's get_symbol() reaches "…" and "→" only after 8,000 other symbols, in a longer text than this.
constexpr std::size_t longestTypedEquation = 4000;

/// What a message starts with, by the part that is at fault.
struct Blame {
    std::string equation;
    std::string shapes;
};

std::vector<std::string> words(std::string_view text, std::string_view separators)
{
    std::vector<std::string> parts = split(text, separators);
    std::erase(parts, "");
    return parts;
}

std::int64_t parseSize(const std::string& word)
{
    const auto size = parseInteger(word);
    if (size.value_or(0) < 1)
        badInput("--shapes: '{}' is not a size. Write shapes such as 2x3 3x4, or sizes such as a=2 b=3.",
                 word);
    return *size;
}

Shape parseShape(std::string_view text)
{
    Shape shape;
    for (const std::string& word : words(text, "x, \t\n"))
        shape.push_back(parseSize(word));
    return shape;
}

/// Each pair of innermost brackets holds one shape. Outside brackets, spaces separate the shapes. Commas do
/// too when the sizes are written with "x", as in "2x3,3x4".
std::vector<Shape> parseShapes(std::string_view typed)
{
    std::string text = replaceAll(replaceAll(replaceAll(typed, "×", "x"), "X", "x"), "*", "x");
    text = replaceAll(replaceAll(replaceAll(text, "torch.Size", ""), " x", "x"), "x ", "x");
    const char* separators = text.find('x') == std::string::npos ? "()[]; \t\n" : "()[];, \t\n";
    std::vector<Shape> shapes;
    for (std::size_t at = 0; at < text.size();) {
        const bool opens = text[at] == '(' || text[at] == '[';
        const std::size_t bracket = opens ? text.find_first_of("()[]", at + 1) : std::string::npos;
        if (bracket != std::string::npos && (text[bracket] == ')' || text[bracket] == ']')) {
            shapes.push_back(parseShape(text.substr(at + 1, bracket - at - 1)));
            at = bracket + 1;
            continue;
        }
        const std::size_t end = std::min(text.find_first_of(separators, at), text.size());
        if (Shape shape = parseShape(text.substr(at, end - at)); !shape.empty())
            shapes.push_back(std::move(shape));
        at = std::max(end, at + 1);
    }
    return shapes;
}

Term parseTerm(std::string_view text, const Blame& blame)
{
    const std::string marked = replaceAll(text, ellipsis, " "); // The text has no spaces of its own.
    Term term;
    for (const std::string_view character : characters(marked)) {
        if (character.size() == 1 && character != " " &&
            std::isalpha(static_cast<unsigned char>(character.front())) == 0)
            badInput("{}: '{}' cannot be an index. Write letters, as in ab,bc->ac.", blame.equation,
                     character);
        term.emplace_back(character == " " ? ellipsis : character);
    }
    if (std::ranges::count(term, ellipsis) > 1)
        badInput("{}: '{:.200}' has two ellipses. A tensor may have one.", blame.equation, text);
    return term;
}

/// The axes of an ellipsis are named from the right, as they broadcast.
Term withEllipsisAxes(Term term, std::ptrdiff_t count)
{
    if (auto at = std::ranges::find(term, ellipsis); at != term.end()) {
        Term axes;
        for (std::ptrdiff_t axis = count - 1; axis >= 0; --axis)
            axes.push_back(fmt::format("{}{}", ellipsis, axis));
        term.insert(term.erase(at), axes.begin(), axes.end());
    }
    return term;
}

/// NumPy's implicit output: the ellipsis, then the indices that appear once, in alphabetical order.
Term implicitOutput(const std::vector<Term>& terms)
{
    std::map<std::string, int> appearances;
    for (const Term& term : terms) {
        for (const std::string& name : term)
            ++appearances[name];
    }
    Term output{std::string(ellipsis)};
    for (const auto& [name, count] : appearances) {
        if (count == 1 && name != ellipsis)
            output.push_back(name);
    }
    return output;
}

std::vector<Shape> shapesFromSizes(const std::map<std::string, std::int64_t>& sizes,
                                   const std::vector<Term>& terms, const Blame& blame)
{
    std::vector<Shape> shapes;
    for (const Term& term : terms) {
        shapes.emplace_back();
        for (const std::string& name : term) {
            if (!sizes.contains(name))
                badInput("{}: index '{}' has no size. Add {}=SIZE, or give each tensor's shape.",
                         blame.shapes, name, name);
            shapes.back().push_back(sizes.at(name));
        }
    }
    return shapes;
}

/// An axis of size 1 that broadcasts against a longer one gets an index of its own.
Network networkOf(const std::vector<Term>& terms, const std::vector<Shape>& shapes, const Term& output,
                  const Blame& blame)
{
    std::map<std::string, std::int64_t> sizes;
    for (std::size_t input = 0; input < terms.size(); ++input) {
        for (std::size_t axis = 0; axis < terms[input].size(); ++axis) {
            std::int64_t& size = sizes[terms[input][axis]];
            const std::int64_t given = shapes[input][axis];
            if (size > 1 && given > 1 && size != given)
                badInput("{}: index '{}' has size {} in tensor {} but {} before. Make them equal.",
                         blame.shapes, terms[input][axis], given, input + 1, size);
            size = std::max(size, given);
        }
    }
    NetworkBuilder builder(blame.equation);
    for (std::size_t input = 0; input < terms.size(); ++input) {
        Labels labels;
        for (std::size_t axis = 0; axis < terms[input].size(); ++axis) {
            const std::string& name = terms[input][axis];
            const std::int64_t size = shapes[input][axis];
            labels.push_back(builder.label(size == sizes[name] ? name : fmt::format("{}#{}", name, input)));
            builder.setSize(labels.back(), size);
        }
        builder.addInput(std::move(labels));
    }
    Labels labels;
    for (const std::string& name : output)
        labels.push_back(builder.label(name));
    builder.setOutput(std::move(labels));
    return builder.finish();
}

Network networkOfEquation(std::string_view equation, const Sizes& sizes, const Blame& blame)
{
    const auto startsCharacter = [](char byte) { return (byte & 0xC0) != 0x80; };
    NetworkBuilder(blame.equation).expectTerm(std::ranges::count_if(equation, startsCharacter));
    const std::string text = fmt::to_string(fmt::join(words(equation, " \t\n'\""), ""));
    const std::size_t arrow = text.find("->");
    std::vector<Term> terms;
    for (const std::string& term : split(std::string_view(text).substr(0, arrow), ","))
        terms.push_back(parseTerm(term, blame));
    const Term output =
        arrow == std::string::npos ? implicitOutput(terms) : parseTerm(text.substr(arrow + 2), blame);

    const std::vector<Shape> shapes =
        sizes.byIndex.empty() ? sizes.shapes : shapesFromSizes(sizes.byIndex, terms, blame);
    if (shapes.size() != terms.size())
        badInput("{}: the equation needs {} and {} given. Write one shape for each tensor, such as 2x3 3x4, "
                 "and () for a scalar.",
                 blame.shapes, terms.size(),
                 shapes.size() == 1 ? "1 is" : fmt::format("{} are", shapes.size()));
    std::ptrdiff_t longestEllipsis = 0;
    for (std::size_t input = 0; input < terms.size(); ++input) {
        const std::ptrdiff_t hidden = std::ssize(shapes[input]) - std::ssize(terms[input]) + 1;
        terms[input] = withEllipsisAxes(terms[input], hidden);
        if (terms[input].size() != shapes[input].size())
            badInput("{}: tensor {} has {} indices in the equation but a shape of rank {}. Make them agree.",
                     blame.shapes, input + 1, terms[input].size(), shapes[input].size());
        longestEllipsis =
            std::max(longestEllipsis, std::ranges::count_if(terms[input], [](const std::string& name) {
                         return name.starts_with(ellipsis);
                     }));
    }
    return networkOf(terms, shapes, withEllipsisAxes(output, longestEllipsis), blame);
}

} // namespace

Sizes parseSizes(std::string_view typed)
{
    if (typed.find('=') == std::string_view::npos)
        return {parseShapes(typed)};
    const std::vector<std::string> parts = words(typed, "=,; \t\n");
    if (std::ssize(parts) != 2 * std::ranges::count(typed, '='))
        badInput("--shapes: cannot read '{}'. Write one size for each index, such as a=2 b=3.", typed);
    Sizes sizes;
    for (std::size_t at = 0; at < parts.size(); at += 2)
        sizes.byIndex[parts[at]] = parseSize(parts[at + 1]);
    return sizes;
}

Network parseEquation(std::string_view equation, std::string_view typedShapes)
{
    if (equation.size() > limits::equationBytes)
        badInput("--equation passes the limit of {} bytes. Give the network as a JSON file.",
                 limits::equationBytes);
    const Blame blame{"--equation", "--shapes"};
    const Sizes sizes = parseSizes(typedShapes);
    std::string plain = replaceAll(equation, "…", ellipsis);
    if (plain.find("->") == std::string::npos)
        plain = replaceAll(plain, "→", "->");
    if (plain == equation || equation.size() > longestTypedEquation)
        return networkOfEquation(equation, sizes, blame);
    try {
        return networkOfEquation(plain, sizes, blame);
    } catch (const BadInput& asSyntax) {
        try {
            return networkOfEquation(equation, sizes, blame);
        } catch (const BadInput&) {
            throw BadInput(asSyntax.what());
        }
    }
}

Network readEquation(std::string_view equation, const Sizes& sizes, const std::string& origin)
{
    return networkOfEquation(equation, sizes, {origin, origin});
}

} // namespace tensorbench::contraction
