// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/contraction/files/saved_tree.h"

#include "core/base/text.h"
#include "core/contraction/files/paths.h"

#include <fmt/ranges.h>

namespace tensorbench::contraction {

std::vector<std::string> portableNames(const Network& network)
{
    std::vector<std::string> names;
    names.reserve(network.names.size());
    for (const std::string& name : network.names)
        names.push_back(findInvalidUtf8(name) ? fmt::format("#index {}", names.size()) : name);
    return names;
}

Json valuesToJson(const TensorValues& values)
{
    Json parts = Json::array();
    for (const std::complex<double> value : values) {
        parts.push_back(value.real());
        parts.push_back(value.imag());
    }
    return parts;
}

// Written as text: building an ordered object takes time quadratic in its keys.
std::string treeToJson(const Tree& tree)
{
    const Network network = projected(tree);
    std::vector<std::string> names = portableNames(network);
    for (std::string& name : names)
        name = Json(name).dump(-1, ' ', true);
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
    Json values = Json::array();
    for (const TensorValues& input : tree.values)
        values.push_back(valuesToJson(input));
    const LinearPath path = tree.merges.empty() ? LinearPath{{0}} : pathOfMerges(tree.merges);
    return fmt::format(R"({{
  "inputs": [{}],
  "output": {},
  "size_dict": {{{}}},
  "path": {},
  "sliced": {},
  "projected": {{{}}}{}
}}
)",
                       fmt::join(inputs, ", "), term(network.output), fmt::join(sizes, ", "),
                       Json(path).dump(), term(slicedLabels(tree.slices)), fmt::join(projections, ", "),
                       values.empty() ? "" : ",\n  \"complex_values\": " + values.dump());
}

} // namespace tensorbench::contraction
