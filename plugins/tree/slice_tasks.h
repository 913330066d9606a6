// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "plugins/tree/tree_tool.h"

#include <ATen/core/Tensor.h>

#include <filesystem>

// A contraction whose slices are divided among tasks.
namespace tensorbench::contraction {

/// The file that holds a contraction's tree, its finished slices and their sum, until all are finished.
class SliceRecord {
public:
    /// Reads the record that the same network, values and flags left, if there is one. `inputs` are on the
    /// CPU, and empty for random values.
    SliceRecord(const Job& job, const Tree& given, const std::vector<at::Tensor>& inputs,
                const ElementType& type);

    const std::filesystem::path& path() const { return m_path; }
    /// The tree of the earlier run, whose slices are the recorded ones.
    const std::optional<Tree>& tree() const { return m_tree; }
    const Json& ledger() const { return m_ledger; }
    [[noreturn]] void refuse(const std::exception& damage) const;

private:
    std::filesystem::path m_path;
    std::optional<Tree> m_tree;
    Json m_ledger;
};

/// Throws BadInput for a result that is too large to pass between tasks.
void requireSmallResult(const Tree& tree);

/// The result in double precision. The record is kept up to date, and stays when this returns.
at::Tensor contractInTasks(const Job& job, const Study& study, const ElementType& type,
                           const SliceRecord& record);

/// One task's side.
void contractAsTask(const Job& job, const Study& study, const std::vector<at::Tensor>& inputs);

} // namespace tensorbench::contraction
