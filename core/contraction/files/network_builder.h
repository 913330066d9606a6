// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/network.h"

#include <string_view>
#include <unordered_map>

namespace tensorbench::contraction {

/// Numbers the labels that a reader finds, and checks the network that they make.
class NetworkBuilder {
public:
    /// `origin` starts every message.
    explicit NetworkBuilder(std::string origin) : m_origin(std::move(origin)) {}

    /// Finds or adds a label. One that is not a string is named as Python prints it, but stays distinct from
    /// the string of that spelling: 7 is not "7".
    Label label(std::string_view name, bool isString = true);
    std::optional<Label> find(std::string_view name, bool isString = true) const;
    /// A label for each character.
    Labels characterLabels(std::string_view text);

    /// Counts a tensor's axes against the limit. Readers call this for all tensors before they read any.
    void expectTerm(std::size_t axes);
    void addInput(Labels labels) { m_network.inputs.push_back(std::move(labels)); }
    void setOutput(Labels labels) { m_network.output = std::move(labels); }
    /// `size` is empty if the file's value is not an integer.
    void setSize(Label label, std::optional<std::int64_t> size);
    /// Takes the sizes from a shape for each input.
    void setShapes(const std::vector<std::vector<std::int64_t>>& shapes);

    const Network& network() const { return m_network; }
    /// Throws BadInput for a network that cannot be contracted.
    Network finish() const;

private:
    std::string m_origin;
    Network m_network;
    std::size_t m_axes = 0;
    std::unordered_map<std::string, Label> m_strings;
    std::unordered_map<std::string, Label> m_others;
};

std::optional<std::int64_t> wholeNumber(double number);

/// Splits UTF-8 into code points.
std::vector<std::string_view> characters(std::string_view text);

/// Throws BadInput for a label that is sliced twice or projected outside its range.
void checkSlices(const Tree& tree, const std::string& origin);

} // namespace tensorbench::contraction
