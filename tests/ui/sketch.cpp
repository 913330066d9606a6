// SPDX-License-Identifier: GPL-3.0-or-later
#include "tests/ui/sketch_memory.h"

#include <tensorbench/plugin.h>

#include <unistd.h>

#include <chrono>

#include <thread>

namespace {

using namespace tensorbench;

template <typename MakeRow>
void sendRows(const Job& job, const std::string& table, int count, MakeRow makeRow)
{
    constexpr int rowsInAnEvent = 20'000;
    for (int first = 0; first < count; first += rowsInAnEvent) {
        Json rows = Json::array();
        for (int row = first; row < std::min(count, first + rowsInAnEvent); ++row)
            rows.push_back(makeRow(row));
        job.rows(table, std::move(rows));
    }
}

void sendCurve(const Job& job)
{
    job.table("curve", "Curve", {{"step"}, {"loss"}});
    job.chart({.id = "curve",
               .kind = "line",
               .title = "Loss",
               .table = "curve",
               .x = "step",
               .y = {"loss"},
               .options = {{"y_log", true}, {"guides", {{{"label", "Goal"}, {"y", 0.05}}}}}});

    sendRows(job, "curve", job.get<int>("points"),
             [](int step) { return Json{step, (5 + std::sin(1.0 * step * step)) / std::sqrt(step + 1)}; });
}

/// A binary tree in which node n has the children 2n + 1 and 2n + 2.
void sendTree(const Job& job)
{
    job.table("nodes", "Nodes", {{"path"}, {"id"}, {"parent"}, {"size", "B"}, {"result"}, {"right"}});
    const auto chart = [&](const std::string& kind, const std::string& x, const std::string& y,
                           const Json& options) {
        job.chart({kind, kind, "A " + kind, "nodes", x, {y}, "", options});
    };
    chart("flame", "path", "size", {{"id", "id"}, {"parent", "parent"}});
    chart("tree", "path", "size", {{"activate", {{"node", "path"}}}});
    chart("bar", "path", "size", {{"limit", 10}, {"horizontal", true}});
    chart("scatter", "id", "size", {{"y_log", true}});
    chart("checklist", "path", "result", Json::object());
    chart("tokens", "path", "right", Json::object());
    sendRows(job, "nodes", job.get<int>("rows"), [](int id) {
        const std::string path = "block." + std::to_string(id / 100) + ".<b>" + std::to_string(id);
        const double size = 0x1p30 * std::pow(0.45, std::floor(std::log2(id + 1)));
        return Json{path,   id, id == 0 ? Json() : Json((id - 1) / 2), size, id == 1 ? "fail" : "pass",
                    id != 2};
    });
}

/// Words for the first two nodes.
void sendWords(const Job& job)
{
    job.table("words", "Words", {{"id"}, {"word"}, {"weight"}});
    job.rows("words", {{0, "Root", nullptr}, {1, "<b>Left", 0}, {1, "", 1}, {1, " branch", 1}});
    job.chart({"words",
               "text",
               "A text",
               "words",
               "word",
               {"weight"},
               "id",
               {{"follows", "nodes"}, {"maximum", 4}, {"absent", "No words."}}});
}

void sketch(Job& job)
{
    job.summary("process", ::getpid());
    job.table("shapes", "Shapes", {{"rows"}, {"width"}, {"bytes", "B"}});
    job.row("shapes", {1000, 16, 64000});
    if (job.has("plan") && job.get<bool>("plan"))
        return job.answer("Would draw " + std::to_string(job.get<int>("points")) + " points.");
    if (job.has("blocks"))
        return sketchMemory(job, job.get<int>("blocks"));
    sendCurve(job);
    sendTree(job);
    sendWords(job);
    job.headline({"points"}, job.get<int>("points"));
    const auto wait = job.get<double>("wait");
    job.estimate(wait);
    for (int tick = 0; tick < wait * 50; ++tick) {
        job.throwIfStopped();
        job.progress(tick / (wait * 50), "Lingering");
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    job.answer(job.find<std::string>("remark").value_or("Drew " + std::to_string(job.get<int>("points")) +
                                                        " points."));
}

} // namespace

TENSORBENCH_PLUGIN(sketch)
