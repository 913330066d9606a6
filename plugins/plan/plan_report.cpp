// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/plan/plan_report.h"

#include "core/base/optional_json.h"
#include "core/base/units.h"
#include "plugins/plan/recommendation.h"

#include <fmt/format.h>

#include <algorithm>

namespace tensorbench::plan {
namespace {

Json noteOf(const Cell& cell)
{
    if (!cell.fault.empty())
        return cell.fault;
    if (cell.fits())
        return cell.isTight() ? Json("within 5% of the limit") : Json();
    return fmt::format("needs {}{}", cell.isLowerBound ? "over " : "",
                       formatBytes(static_cast<double>(cell.neededBytes)));
}

std::string gridTitle(const memory::StepFacts& step, std::optional<std::int64_t> seq, std::int64_t gpus)
{
    return fmt::format("{} on {}", sampleText(step, seq),
                       gpus == 1 ? "one GPU" : fmt::format("{} GPUs", gpus));
}

std::string methodNote(const Plan& plan, const std::string& method)
{
    const auto cell = std::ranges::find_if(plan.cells, [&](const Cell& each) {
        return each.method == method && each.recipe.settings.loraRank > 0;
    });
    if (cell == plan.cells.end())
        return method == "full" ? "all weights" : "";
    const memory::Settings& settings = cell->recipe.settings;
    return fmt::format("rank {}{}{}", settings.loraRank, settings.quantize.empty() ? "" : ", ",
                       settings.quantize);
}

} // namespace

PlanReport::PlanReport(const Job& job, const BatchQuestions& questions, Plan& plan)
    : m_job(job),
      m_questions(questions),
      m_plan(plan),
      m_partCount(2 * static_cast<std::size_t>(std::ranges::count(plan.cells, false, &Cell::isDone)))
{
    sendTable();
    for (const std::optional<std::int64_t>& seq : plan.seqs) {
        for (const std::int64_t gpus : plan.gpuCounts)
            sendGrid(seq, gpus);
    }
}

Cell PlanReport::begin(std::size_t index, bool isBatch)
{
    m_job.throwIfStopped();
    const std::scoped_lock lock(m_mutex);
    const Cell& cell = m_plan.cells[index];
    m_job.progress(static_cast<double>(m_partsDone) / static_cast<double>(m_partCount),
                   fmt::format("{} on the {}: the {}", methodTitle(cell.method), cell.card->target.name,
                               isBatch ? "largest batch" : "longest sequence"));
    return cell;
}

void PlanReport::finish(std::size_t index, Cell cell)
{
    const std::scoped_lock lock(m_mutex);
    cell.isDone = true;
    m_plan.cells[index] = std::move(cell);
    ++m_partsDone;
    // The table is sent whole, to keep its order. A large one is sent less often.
    constexpr std::size_t fewCells = 100;
    if (m_plan.cells.size() <= fewCells || m_sinceSent.seconds() > 1)
        sendTable();
}

std::vector<Json> PlanReport::rowOf(const Cell& cell) const
{
    const auto own = [&](const char* name) { return cell.recipe.own.value(name, Json()); };
    const bool countsTokens = m_plan.step.samplesAreTokens;
    return {cell.card->typedName,
            cell.gpus,
            orNull(cell.seq),
            cell.method,
            cell.isUnknown ? Json() : Json(cell.result.maxBatch),
            countsTokens ? orNull(cell.speed) : Json(),
            m_questions.flagsOf(cell.recipe),
            countsTokens ? Json() : orNull(cell.speed),
            cell.longestSequence > 0 ? Json(*cell.longestSequence) : Json(),
            orNull(cell.cost()),
            cell.neededBytes > 0 ? Json(cell.neededBytes) : Json(),
            own("precision"),
            own("lora"),
            own("quantize"),
            own("shard"),
            noteOf(cell),
            &cell == m_recommended ? Json("Recommended") : Json()};
}

void PlanReport::sendTable()
{
    Json rows = Json::array();
    for (const Cell& cell : m_plan.cells) {
        if (cell.isDone)
            rows.push_back(rowOf(cell));
    }
    m_job.table("options", "Options",
                {{"target", "", "Card"},
                 {"gpus", "", "GPUs"},
                 {"seq", "", "Sequence"},
                 {"method"},
                 {"max_batch", "", "Maximum batch (predicted)"},
                 {"tokens_per_second", "tokens/s", "Estimated speed"},
                 {"flags", "", "In batch"},
                 {"samples_per_second", "samples/s", "Estimated speed"},
                 {"longest_seq", "", "Longest sequence (predicted)"},
                 {"cost_per_million", m_plan.cards.currency, "Estimated cost of a million " + m_plan.items()},
                 {"needed_bytes", "B", "Memory needed"},
                 {"precision"},
                 {"lora", "", "LoRA rank"},
                 {"quantize", "", "Quantisation"},
                 {"shard", "", "Sharding"},
                 {"note"},
                 {"mark"}});
    m_job.rows("options", std::move(rows));
    m_sinceSent.restart();
}

void PlanReport::sendGrid(std::optional<std::int64_t> seq, std::int64_t gpus) const
{
    const Cards& cards = m_plan.cards;
    Json rows = Json::array(), columns = Json::array();
    for (const Card& card : cards.list) {
        std::string note = formatBytes(static_cast<double>(card.target.cardBytes));
        if (card.price)
            note += fmt::format(" · {}{:.6g}/h", cards.currency, *card.price);
        rows.push_back({{"value", card.typedName}, {"label", card.target.name}, {"note", note}});
    }
    for (const std::string& method : m_plan.methods)
        columns.push_back(
            {{"value", method}, {"label", methodTitle(method)}, {"note", methodNote(m_plan, method)}});

    const std::string items = m_plan.items(), speed = items + "_per_second";
    std::vector<std::string> shown{"max_batch", speed};
    if (m_plan.step.samplesAreTokens)
        shown.emplace_back("longest_seq");
    if (cards.hasPrices())
        shown.emplace_back("cost_per_million");
    if (gpus > 1)
        shown.emplace_back("shard");
    const bool shadesCost =
        std::ranges::all_of(cards.list, [](const Card& card) { return card.price.has_value(); });
    Json activate = Json::object();
    for (const char* name : {"target", "seq", "gpus", "precision", "lora", "quantize", "shard"})
        activate[name] = name;
    m_job.chart(
        {.id = fmt::format("grid-{}-{}", seq.value_or(0), gpus),
         .kind = "grid",
         .title = gridTitle(m_plan.step, seq, gpus),
         .table = "options",
         .x = "method",
         .y = shown,
         .series = "target",
         .options = {
             {"where", {{"seq", orNull(seq)}, {"gpus", gpus}}},
             {"rows", rows},
             {"columns", columns},
             {"values",
              {{"max_batch", {{"title", "batch"}, {"pattern", "batch {}"}}},
               {speed, {{"title", items + "/s"}, {"pattern", "{} " + items + "/s"}, {"digits", 2}}},
               {"longest_seq", {{"title", "longest"}, {"pattern", "up to {} tokens"}}},
               {"cost_per_million",
                {{"title", "cost"}, {"pattern", cards.currency + "{} per M"}, {"digits", 2}}},
               {"shard", {{"title", "shard"}}}}},
             {"note", "note"},
             {"mark", "mark"},
             {"details", {"needed_bytes", "flags"}},
             {"shade", shadesCost ? "cost_per_million" : speed},
             {"shade_title", shadesCost ? "Cheaper" : "Faster"},
             {"lower_is_better", shadesCost},
             {"caption",
              fmt::format("The largest batch (predicted) and its speed (estimated){}.{}{}",
                          gpus > 1 ? " on each GPU" : "",
                          m_plan.step.samplesAreTokens ? " The longest sequence is at batch 1." : "",
                          cards.hasPrices() ? fmt::format(" Costs are for a million {}.", items) : "")},
             {"tool", "batch"},
             {"parameters", m_questions.shared()},
             {"activate", activate}}});
}

void PlanReport::conclude()
{
    m_recommended = recommendedCell(m_plan);
    sendTable();
    if (std::ranges::none_of(m_plan.cells, [](const Cell& cell) { return cell.fault.empty(); }))
        throw BadInput(fmt::format("{}: {}", m_questions.source().name, m_plan.cells.front().fault));
    for (const std::string& warning : cautionsFor(m_plan))
        m_job.warn(warning);
    m_job.summary("outcome", m_recommended ? "found" : "nothing_fits");
    if (m_recommended) {
        m_job.summary("recommended_target", m_recommended->card->typedName);
        m_job.summary("recommended_method", m_recommended->method);
        m_job.summary("recommended_batch", m_recommended->result.recommended());
        m_job.summary("recommended_flags", m_questions.flagsOf(m_recommended->recipe));
    } else if (constexpr std::int64_t fullMachine = 8; std::ranges::max(m_plan.gpuCounts) < fullMachine) {
        m_job.offer("Plan for 8 GPUs", "", {{"gpus", {fullMachine}}});
    }
    m_job.answer(answerFor(m_plan, m_recommended));
}

} // namespace tensorbench::plan
