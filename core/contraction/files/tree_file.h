// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/circuits/gates.h"
#include "core/contraction/files/loaded_tree.h"
#include "core/contraction/files/numpy_array.h"
#include "core/contraction/files/pickled_network.h"

#include <tensorbench/plugin.h>

namespace tensorbench::contraction {

/// A pickle or a JSON document of trees or networks, or a circuit, recognised by its content. Every fault is
/// a BadInput.
class TreeFile {
public:
    /// The content must outlive this. `origin` names it in messages. `typedSizes` serves a file that has
    /// no sizes.
    TreeFile(std::string_view content, std::string origin, std::string typedSizes = "");

    std::size_t size() const;
    /// A circuit counts as one tree, but read() does not give it, since its network depends on a bitstring.
    const std::optional<Circuit>& circuit() const { return m_circuit; }
    /// The position that an index names; a negative one counts from the end.
    std::size_t position(std::int64_t index) const;
    LoadedTree read(std::size_t position);
    /// The values of the inputs, or none if the file does not hold them.
    std::vector<NumpyArray> arrays() const;
    /// Whether cotengra would contract this tree approximately, with bonds truncated.
    bool isCompressed(std::size_t position) const;

private:
    std::string m_origin;
    std::string m_typedSizes;
    std::size_t m_visitsLeft;
    std::optional<pickle::Document> m_pickle;
    std::vector<pickle::Value> m_pickledTrees;
    std::optional<PickledNetwork> m_pickledNetwork;
    std::optional<Circuit> m_circuit;
    Json m_jsonTrees = Json::array();
};

} // namespace tensorbench::contraction
