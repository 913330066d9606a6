// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/network.h"
#include "core/formats/pickle/pickle.h"

#include <tensorbench/plugin.h>

namespace tensorbench::contraction {

/// A cotengra pickle or a JSON network, recognised by its content. Every fault is a BadInput.
class TreeFile {
public:
    /// The content must outlive this. `origin` names it in messages.
    TreeFile(std::string_view content, std::string origin);

    std::size_t size() const;
    /// The position that an index names; a negative one counts from the end.
    std::size_t position(std::int64_t index) const;
    /// A network without a path gives a tree without merges.
    Tree read(std::size_t position);
    /// Whether cotengra would contract this tree approximately, with bonds truncated.
    bool isCompressed(std::size_t position) const;

private:
    std::string m_origin;
    std::size_t m_visitsLeft;
    std::optional<pickle::Document> m_pickle;
    std::vector<pickle::Value> m_pickledTrees;
    Json m_jsonTrees = Json::array();
};

} // namespace tensorbench::contraction
