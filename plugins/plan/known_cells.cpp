// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/plan/known_cells.h"

#include "core/base/json_text.h"

#include <map>
#include <utility>

namespace tensorbench::plan {
namespace {

struct Memo {
    std::string model;
    std::map<std::string, Cell> cells;
};

Memo& memo()
{
    static Memo kept;
    return kept;
}

/// A card's figures are part of it, since the user may edit cards.yaml.
std::string keyOf(const BatchQuestions& questions, const Cell& cell)
{
    const memory::Target& card = cell.card->target;
    const memory::Peaks peaks = card.peaks.value_or(memory::Peaks());
    return jsonText({questions.shared(), cell.recipe.own, cell.alternatives.size(), card.limit,
                     card.contextBytes, card.capability, peaks.fp32Flops, peaks.tf32Flops, peaks.halfFlops,
                     peaks.memoryBytesPerSecond, peaks.linkBytesPerSecond});
}

} // namespace

KnownCells::KnownCells(const BatchQuestions& questions, std::vector<Cell>& cells) : m_cells(cells)
{
    if (questions.options().trustRemoteCode)
        return;
    constexpr std::size_t mostKept = 10'000;
    const ModelSource& source = questions.givenSource();
    const std::string model =
        jsonText(Json::array({source.document, source.adapter ? source.adapter->config : Json()}));
    if (memo().model != model || memo().cells.size() > mostKept)
        memo() = {model, {}};
    for (std::size_t index = 0; index < cells.size(); ++index) {
        Cell& cell = cells[index];
        if (cell.isDone)
            continue;
        std::string key = keyOf(questions, cell);
        if (const auto known = memo().cells.find(key); known != memo().cells.end())
            cell.card = std::exchange(cell, known->second).card;
        else
            m_newKeys.emplace_back(std::move(key), index);
    }
}

void KnownCells::remember() const
{
    for (const auto& [key, index] : m_newKeys) {
        if (m_cells[index].fault.empty())
            memo().cells[key] = m_cells[index];
    }
}

} // namespace tensorbench::plan
