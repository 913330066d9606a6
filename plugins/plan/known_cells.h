// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "plugins/plan/cell.h"

namespace tensorbench::plan {

/// The cells of this process's earlier jobs. A window previews in one process, so a new price or card there
/// does not find the other cells again.
class KnownCells {
public:
    /// Completes the cells that are known. Nothing is known of a model whose own code runs.
    KnownCells(const BatchQuestions& questions, std::vector<Cell>& cells);

    /// Call it once the cells are complete.
    void remember() const;

private:
    const std::vector<Cell>& m_cells;
    std::vector<std::pair<std::string, std::size_t>> m_newKeys; ///< With the index of each one's cell.
};

} // namespace tensorbench::plan
