// SPDX-License-Identifier: GPL-3.0-or-later
#include "tests/ui/parts_test.h"

#include "ui/charts/flame_tree.h"
#include "ui/charts/path_tree_model.h"
#include "ui/charts/series_plotter.h"
#include "ui/charts/ticks.h"
#include "ui/pages/routing.h"
#include "ui/results/table_model.h"
#include "ui/runs/comparison.h"
#include "ui/runs/wording.h"

#include <QAbstractItemModelTester>
#include <QTest>
#include <fmt/format.h>

namespace tensorbench::ui {
namespace {

using Texts = std::vector<std::string>;

QStringList firstColumn(const QAbstractItemModel& model, const QModelIndex& parent = {})
{
    QStringList texts;
    for (int row = 0; row < model.rowCount(parent); ++row)
        texts << model.index(row, 0, parent).data().toString();
    return texts;
}

} // namespace

void PartsTest::ticksAreRoundInTheirUnit()
{
    const auto labels = [](const Scale& scale, double lower, double upper) {
        return tickLabels(scale, roundTicks(scale, lower, upper, 4));
    };
    QCOMPARE(labels({"B"}, 0, 26e9), Texts({"0", "8 GiB", "16 GiB", "24 GiB"}));
    QCOMPARE(tickLabels({"B"}, {24897388544, 24930942976}), Texts({"23.188 GiB", "23.219 GiB"}));
    QCOMPARE(tickLabels({"B"}, {11.25 * 0x1p30, 11.5 * 0x1p30}), Texts({"11.25 GiB", "11.5 GiB"}));
    QCOMPARE(tickLabels({"s"}, {1.0001e-3, 1.0002e-3}), Texts({"1.0001 ms", "1.0002 ms"}));
    QCOMPARE(tickLabels({"B/s"}, {12.01e9, 12.02e9}), Texts({"12.01 GB/s", "12.02 GB/s"}));
    QCOMPARE(tickLabels({"s"}, {5.001e-9, 5.002e-9}), Texts({"5.001 ns", "5.002 ns"}));
    QCOMPARE(tickLabels({"s"}, {5.001e-6, 5.002e-6}), Texts({"5.001 µs", "5.002 µs"}));
    QCOMPARE(tickLabels({"s"}, {7200, 7201}), Texts({"7200 s", "7201 s"}));
    QCOMPARE(tickLabels({"FLOP"}, {3.001e18, 3.002e18}), Texts({"3.001 EFLOP", "3.002 EFLOP"}));
    QCOMPARE(tickLabels({"%"}, {99.91, 99.92}), Texts({"99.91%", "99.92%"}));
    QCOMPARE(labels({"s"}, 0, 65e-6), Texts({"0", "20 µs", "40 µs", "60 µs"}));
    QCOMPARE(labels({.logarithmic = true}, 0.009, 11), Texts({"0.01", "0.1", "1", "10"}));
    QCOMPARE(labels({.onlyIntegers = true}, 0.9, 3.1), Texts({"1", "2", "3"}));
    QCOMPARE(labels({}, 1e6, 1e6 + 2), Texts({"1000000", "1000000.5", "1000001", "1000001.5", "1000002"}));
    QVERIFY(labels({}, 1, 1).empty());
}

void PartsTest::seriesSkipWhatCannotBeDrawn()
{
    const Table table{.columns = {{"x"}, {"y"}, {"source"}},
                      .rows = {{1, 5, "measured"},
                               {2, "inf", "measured"},
                               {3, nullptr, "measured"},
                               {nullptr, 1, "measured"},
                               {4, 9, "predicted"}}};
    SeriesSet set({.kind = "line",
                   .x = "x",
                   .y = {"y", "absent"},
                   .series = "source",
                   .options = {{"dashed", {"predicted"}}}},
                  table);
    QVERIFY(!set.take(table, 2));
    QVERIFY(set.take(table, 3));
    QCOMPARE(set.pointCount(), 2U);
    QCOMPARE(set.yExtent().highest, 9.0);
    QVERIFY(!set.series().at(0).dashed);
    QVERIFY(set.series().at(1).dashed);
    QCOMPARE(set.series().at(1).points.at(0).row, 4U);
}

void PartsTest::zerosGetNoNegativeTicks()
{
    const Table table{.columns = {{"length"}, {"batch"}}, .rows = {{512, 0}, {1024, 0}}};
    Plot plot;
    SeriesPlotter plotter(plot, {.kind = "line", .x = "length", .y = {"batch"}}, table, {});
    QVERIFY(plotter.take(table));
    plotter.fitAxes();
    const QCPRange range = plot.yAxis->range();
    QCOMPARE(roundTicks({.onlyIntegers = true}, range.lower, range.upper, 4), std::vector<double>({0, 1}));
}

void PartsTest::flameSurvivesDepthAndCycles()
{
    constexpr int depth = 50'000;
    Table table{.rows = {{"a", "b", 1}, {"b", "a", 1}}};
    for (int node = 0; node < depth; ++node)
        table.rows.push_back(
            {node, node == 0 ? Json() : Json(static_cast<unsigned>(node - 1)), depth - node});
    const FlameTree tree(table, 0, 1, 2);
    QVERIFY(!tree.isLinked(0));
    const std::vector<FlameTree::Box> boxes = tree.layOut(tree.root(), 0);
    QCOMPARE(boxes.back().depth, depth - 1);
    QVERIFY(std::abs(boxes[depth / 2].width - 0.5) < 1e-9);
    QCOMPARE(tree.ownValue(tree.root()), 1.0);
}

void PartsTest::pathTreeIsASoundModel()
{
    const Texts paths{"model.layers.0.q", "model.layers.0.k", "model.layers.1.Q", "head.weight"};
    const TableRef table{std::make_shared<Report>(Report{.tables = {{.name = "t", .columns = {{"path"}}}}}),
                         "t"};
    PathTreeModel model;
    const QAbstractItemModelTester tester(&model);
    model.reset(PathTree::build(paths, ""), table, {0});
    QCOMPARE(firstColumn(model), QStringList({"model.layers", "head.weight"}));
    QCOMPARE(firstColumn(model, model.index(0, 0, {})), QStringList({"0", "1.Q"}));
    QCOMPARE(model.rowOf(model.indexOfRow(1)), 1);
    model.reset(PathTree::build(paths, ".q"), table, {0});
    QCOMPARE(firstColumn(model, model.index(0, 0, {})), QStringList({"0.q", "1.Q"}));
    const PathTree shuffled = PathTree::build({"10.w", "2.w", "1.w"}, "");
    QCOMPARE(shuffled.nodes[0].children,
             std::vector({shuffled.nodeOfRow[2], shuffled.nodeOfRow[1], shuffled.nodeOfRow[0]}));
}

void PartsTest::tableSortsFiltersAndGrows()
{
    const auto report = std::make_shared<Report>();
    report->tables = {{"t",
                       "",
                       {{"name"}, {"size", "B"}},
                       {{"layer 10", 2048}, {"layer 9", "90071992547409930"}, {"head", 512}}}};
    TableModel model;
    const QAbstractItemModelTester tester(&model);
    model.setTable({report, "t"});
    model.sort(0, Qt::AscendingOrder);
    QTRY_COMPARE(firstColumn(model), QStringList({"head", "layer 9", "layer 10"}));
    model.sort(1, Qt::DescendingOrder);
    report->tables[0].rows.push_back({"layer 1", 1024});
    model.setTable({report, "t"});
    QTRY_COMPARE(firstColumn(model), QStringList({"layer 9", "layer 10", "layer 1", "head"}));
    model.setFilter("kib");
    model.sort(-1, Qt::AscendingOrder);
    QTRY_COMPARE(firstColumn(model), QStringList({"layer 10", "layer 1"}));
}

void PartsTest::comparisonOverlaysAndListsDifferences()
{
    const auto run = [](double rate, double loss) {
        return Report{.tool = "fit",
                      .status = Status::Ok,
                      .parameters = {{"rate", rate}, {"seed", 0}},
                      .tables = {{"losses", "", {{"step"}, {"loss"}}, {{0, loss}}}},
                      .charts = {{"loss", "line", "Loss", "losses", "step", {"loss"}}}};
    };
    const Report comparison = compareReports({}, {run(0.1, 3), run(0.5, 2)});
    using Rows = std::vector<std::vector<Json>>;
    QVERIFY(comparison.findTable("parameters")->rows == Rows(1, {"Rate", "0.1", "0.5"}));
    QCOMPARE(comparison.charts.size(), 2U);
    QVERIFY(comparison.findTable(comparison.charts[1].table)->rows ==
            Rows({{0, 3, "A: 0.1", 0}, {0, 2, "B: 0.5", 1}}));
}

void PartsTest::comparisonLeadsWithAnswersAndKeepsEachRunApart()
{
    using Rows = std::vector<std::vector<Json>>;
    const auto run = [](int limit, const Rows& rows) {
        const Json guides = Json::array({{{"label", "Limit"}, {"y", limit}}, {{"label", "Floor"}, {"y", 1}}});
        return Report{.tool = "fit",
                      .status = Status::Ok,
                      .parameters = {{"limit", limit}},
                      .answer = fmt::format("Up to {}.", limit),
                      .tables = {{"sizes", "", {{"batch"}, {"bytes"}}, rows}},
                      .charts = {{"sizes",
                                  "bar",
                                  fmt::format("Use at batch {} so far", limit),
                                  "sizes",
                                  "batch",
                                  {"bytes"},
                                  "",
                                  {{"guides", guides}}}}};
    };
    // The first run has no chart, which must not shift the colours of the others.
    Report failed{
        .tool = "fit", .status = Status::Failed, .parameters = {{"limit", 2}}, .error = "Too small."};
    const Report comparison = compareReports(
        {}, {failed, run(15, {{4, 8}, {11, 22}, {15, 30}}), run(16, {{1, 2}, {9, 18}, {16, 32}})});

    QCOMPARE(comparison.charts.at(0).kind, "key");
    QVERIFY(comparison.findTable(comparison.charts[0].table)->rows ==
            Rows({{"A", "Limit: 2", "Too small.", ""},
                  {"B", "Limit: 15", "Up to 15.", ""},
                  {"C", "Limit: 16", "Up to 16.", ""}}));
    const Chart& chart = comparison.charts.at(1);
    QCOMPARE(chart.title, "Use at batch 15 for B, 16 for C so far");
    Texts guides;
    for (const Json& guide : chart.options.at("guides"))
        guides.push_back(guide.at("label").get<std::string>());
    QCOMPARE(guides, Texts({"Limit (B)", "Floor", "Limit (C)"}));
    SeriesSet set(chart, *comparison.findTable(chart.table));
    set.take(*comparison.findTable(chart.table), 100);
    QCOMPARE(set.categories(), Texts({"1", "4", "9", "11", "15", "16"}));
    for (const Series& series : set.series())
        QVERIFY(series.color == (series.name == "B: 15" ? 1U : 2U));
}

void PartsTest::cachedModelsGoByTheirRepository()
{
    const QString cached =
        "/cache/hub/models--org--my-model/snapshots/93efa2f097d58c2a74874c7e644dbc9b0cee75a2";
    for (const QString& path : {cached, QString(cached + "/"), QString(cached + "/model.safetensors")})
        QCOMPARE(shortName(path), "org/my-model");
    QCOMPARE(shortName("/cache/hub/models--gpt2"), "gpt2");
    QCOMPARE(shortName("/data/my-models--old/final/"), "final");
    const Report report{.parameters = {{"model", cached.toStdString()}}};
    QCOMPARE(parameterFacts({}, report).at(0).value, "org/my-model (revision 93efa2f)");
}

void PartsTest::filesGoToTheirHomeTool()
{
    const auto tool = [](const char* name, int order, bool advanced) {
        return Manifest{.name = name,
                        .order = order,
                        .parameters = {{.opens = {"checkpoint", "config"}, .advanced = advanced}}};
    };
    const Catalog catalog{{tool("aside", 5, true), tool("acts", 10, false), tool("shows", 70, false),
                           tool("plugin", 100, false)}};
    QCOMPARE(homeTool(catalog, FileKind::Checkpoint)->name, "shows");
    QCOMPARE(homeTool(catalog, FileKind::Config)->name, "acts");
    QVERIFY(!homeTool(catalog, FileKind::Tree));
}

} // namespace tensorbench::ui
