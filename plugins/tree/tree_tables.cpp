// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/tree/tree_tables.h"

#include "core/contraction/files/paths.h"
#include "core/contraction/files/saved_tree.h"
#include "core/contraction/search/slicer.h"

#include <utility>

namespace tensorbench::contraction {
namespace {

/// Slices the labels one by one, to show how much width each saves and how much work it adds.
void reportSlices(const Job& job, const Tree& tree)
{
    job.table("slices", "Slices",
              {{"sliced", "", "Indices sliced"},
               {"label", "", "Index"},
               {"size", "", "Size"},
               {"projection", "", "Fixed at"},
               {"log2_width", "", "log2 width"},
               {"overhead", "×", "Multiply-adds against unsliced"}});
    const std::vector<std::string> names = portableNames(tree.network);
    std::optional<Slicer> slicer;
    if (!tree.merges.empty() && !tree.slices.empty())
        slicer.emplace(projected(tree), tree.merges, Labels(), Criteria());
    const double unsliced = slicer ? slicer->cost() : 0;
    Json rows = Json::array();
    for (const auto& [label, projection] : tree.slices) {
        if (slicer)
            slicer->setSliced(label, true);
        rows.push_back(Json::array({rows.size() + 1, names[label], tree.network.sizes[label],
                                    projection ? Json(*projection) : Json(), slicer ? slicer->width() : 0,
                                    slicer ? std::exp2(slicer->cost() - unsliced) : 1}));
    }
    job.rows("slices", std::move(rows));
}

} // namespace

void RowSender::add(Json::array_t row)
{
    constexpr std::size_t rowsPerEvent = 200;
    m_rows.push_back(std::move(row));
    if (m_rows.size() == rowsPerEvent)
        flush();
}

void RowSender::flush()
{
    m_job.rows(m_table, std::exchange(m_rows, Json::array()));
}

void reportNetwork(const Job& job, const Tree& tree)
{
    const Network& network = tree.network;
    job.table("network", "Network",
              {{"tensor", "", "Tensor"},
               {"indices", "", "Indices"},
               {"shape", "", "Shape"},
               {"complex_values", "", "A circuit's values"}});
    const std::vector<std::string> names = portableNames(network);
    RowSender rows(job, "network");
    for (int tensor = 0; tensor <= network.inputCount(); ++tensor) {
        const bool isOutput = tensor == network.inputCount();
        Json indices = Json::array();
        Json shape = Json::array();
        for (const Label label : isOutput ? network.output : network.inputs[tensor]) {
            indices.push_back(names[label]);
            shape.push_back(network.sizes[label]);
        }
        rows.add({isOutput ? Json("output") : Json(tensor), std::move(indices), std::move(shape),
                  tensor < std::ssize(tree.values) ? valuesToJson(tree.values[tensor]) : Json()});
    }
    rows.flush();
}

void reportOrder(const Job& job, const Tree& tree, bool replacesSlices)
{
    job.table("path", "Path",
              {{"left", "", "Left operand's position"}, {"right", "", "Right operand's position"}});
    job.rows("path", pathOfMerges(tree.merges));
    if (replacesSlices || !tree.slices.empty())
        reportSlices(job, tree);
}

} // namespace tensorbench::contraction
