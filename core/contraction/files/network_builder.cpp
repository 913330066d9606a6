// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/contraction/files/network_builder.h"

#include "core/base/errors.h"
#include "core/contraction/tree_limits.h"

#include <cmath>

namespace tensorbench::contraction {
Label NetworkBuilder::label(std::string_view name, bool isString)
{
    const auto [position, isNew] =
        (isString ? m_strings : m_others).try_emplace(std::string(name), m_network.labelCount());
    if (isNew) {
        m_network.names.emplace_back(name);
        m_network.sizes.push_back(0);
    }
    return position->second;
}

std::optional<Label> NetworkBuilder::find(std::string_view name, bool isString) const
{
    const auto& labels = isString ? m_strings : m_others;
    const auto found = labels.find(std::string(name));
    return found == labels.end() ? std::nullopt : std::optional(found->second);
}

Labels NetworkBuilder::characterLabels(std::string_view text)
{
    Labels labels;
    for (const std::string_view character : characters(text))
        labels.push_back(label(character));
    return labels;
}

void NetworkBuilder::expectTerm(std::size_t axes)
{
    m_axes += axes + 1;
    if (m_axes > limits::inputAxes)
        throw TreeTooLarge(
            fmt::format("{}: the inputs pass the limit of {} axes in all. Use a smaller network.", m_origin,
                        limits::inputAxes));
}

void NetworkBuilder::setSize(Label label, std::optional<std::int64_t> size)
{
    if (size.value_or(0) < 1)
        badInput("{}: the size of index '{:.200}' must be a whole number from 1 to 2^63 - 1.", m_origin,
                 m_network.names[label]);
    m_network.sizes[label] = *size;
}

void NetworkBuilder::setShapes(const std::vector<std::vector<std::int64_t>>& shapes)
{
    if (shapes.size() != m_network.inputs.size())
        badInput("{}: the network has {} tensors and {} shapes. Give one shape for each tensor.", m_origin,
                 m_network.inputs.size(), shapes.size());
    for (std::size_t input = 0; input < shapes.size(); ++input) {
        const Labels& term = m_network.inputs[input];
        if (term.size() != shapes[input].size())
            badInput("{}: tensor {} has {} indices but a shape of rank {}. Make them agree.", m_origin, input,
                     term.size(), shapes[input].size());
        for (std::size_t axis = 0; axis < term.size(); ++axis) {
            if (const std::int64_t size = m_network.sizes[term[axis]];
                size != 0 && size != shapes[input][axis])
                badInput("{}: index '{:.200}' has size {} in tensor {} but {} before. Make them equal.",
                         m_origin, m_network.names[term[axis]], shapes[input][axis], input, size);
            setSize(term[axis], shapes[input][axis]);
        }
    }
}

Network NetworkBuilder::finish() const
{
    Network network = m_network;
    if (network.inputs.empty())
        badInput("{}: the network has no tensors. List at least one under 'inputs'.", m_origin);
    std::vector<bool> canBeOutput(network.sizes.size());
    for (const Labels& input : network.inputs) {
        for (const Label label : input)
            canBeOutput[label] = true;
    }
    for (const Label label : network.output) {
        if (!canBeOutput[label])
            badInput(
                "{}: the output's index '{:.200}' is repeated or in no input. Remove it from the output.",
                m_origin, network.names[label]);
        canBeOutput[label] = false;
    }
    for (Label label = 0; label < network.labelCount(); ++label) {
        if (network.sizes[label] == 0)
            badInput("{}: index '{:.200}' has no size. Give every index one.", m_origin,
                     network.names[label]);
    }
    const std::vector<double> widths = boundingWidths(network);
    const std::string subject = m_origin + ": a tensor";
    for (const Labels& input : network.inputs)
        checkedWidth(input, widths, subject);
    checkedWidth(network.output, widths, subject);
    for (const auto& [name, label] : m_others) {
        while (m_strings.contains(network.names[label]))
            network.names[label] += '#';
    }
    return network;
}

std::optional<std::int64_t> wholeNumber(double number)
{
    if (std::abs(number) < 0x1p63 && std::trunc(number) == number)
        return static_cast<std::int64_t>(number);
    return std::nullopt;
}

std::vector<std::string_view> characters(std::string_view text)
{
    std::vector<std::string_view> parts;
    for (std::size_t start = 0, end = 1; start < text.size(); start = end++) {
        while (end < text.size() && (text[end] & 0xC0) == 0x80)
            ++end;
        parts.push_back(text.substr(start, end - start));
    }
    return parts;
}

void checkSlices(const Tree& tree, const std::string& origin)
{
    std::vector<bool> isSliced(tree.network.sizes.size());
    for (const auto& [label, projection] : tree.slices) {
        const std::string& name = tree.network.names[label];
        if (isSliced[label])
            badInput("{}: index '{:.200}' is sliced twice. List it once.", origin, name);
        if (projection && (*projection < 0 || *projection >= tree.network.sizes[label]))
            badInput("{}: index '{:.200}' is projected to {}. Use a value from 0 to {}.", origin, name,
                     *projection, tree.network.sizes[label] - 1);
        isSliced[label] = true;
    }
}

} // namespace tensorbench::contraction
