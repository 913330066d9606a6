// SPDX-License-Identifier: GPL-3.0-or-later
#include "tests/ui/driver.h"
#include "ui/charts/grid_chart.h"
#include "ui/export/chart_pictures.h"
#include "ui/support/strings.h"

#include <QLineEdit>
#include <QTemporaryDir>

namespace tensorbench::ui {
namespace {

constexpr const char* oneWideLayer = R"({"model_type": "llama", "vocab_size": 128256, "hidden_size": 2048,
    "intermediate_size": 4096, "num_hidden_layers": 1, "num_attention_heads": 16, "max_position_embeddings": 32768})";

std::string shownTool(const Driver& user)
{
    const ToolPanel* panel = user.window().workspace().currentPanel();
    return panel ? panel->tool().name : "";
}

/// Full training alone, which needs no Python.
GridChart& planThreeCards(const Driver& user)
{
    ToolPanel& panel = user.window().workspace().showTool(user.services().catalog.require("plan"));
    panel.runWith({{"model", user.write("config.json", oneWideLayer).string()},
                   {"methods", {"full"}},
                   {"targets", {"rtx-3070", "l4", "h100"}},
                   {"optimizer", "adamw-fused"}});
    user.waitUntil([&] { return user.shows("Use full training on one L4"); });
    user.waitForJobs();
    return static_cast<GridChart&>(user.chart("grid"));
}

Json optionAt(const Report& report, std::size_t row, const char* column)
{
    const Table& table = *report.findTable("options");
    return table.rows.at(row).at(table.columnIndex(column).value());
}

TableRef tableOfRows(const std::vector<std::vector<Json>>& rows)
{
    const Table table{.name = "t", .columns = {{"row"}, {"column"}, {"value"}, {"why"}}, .rows = rows};
    return {std::make_shared<Report>(Report{.tables = {table}}), "t"};
}

} // namespace

class PlanTest : public QObject {
    Q_OBJECT

private slots:
    void startPageAsksForAModel()
    {
        const Driver user;
        QCOMPARE(user.window().workspace().pageTitles().mid(0, 2), QStringList({"Start", "Plan"}));
        user.type("firstInput", "smollm2-135m");
        user.click("Plan");
        QCOMPARE(shownTool(user), "plan");
        QCOMPARE(user.find<QLineEdit>("model").text(), "smollm2-135m");
        const GridLayout& grid = static_cast<GridChart&>(user.chart("grid")).grid();
        QCOMPARE(grid.rows.size(), 7U);
        QCOMPARE(grid.columns.size(), 3U);
        user.services().queue.cancelAll();
        user.waitForJobs();
    }

    void clickedCellOpensInBatchSize()
    {
        const Driver user;
        GridChart& chart = planThreeCards(user);
        QCOMPARE(chart.grid().cells.at({1, 0}).mark, "Recommended");
        const Json batch = optionAt(user.report(), 2, "max_batch");
        const Json speed = optionAt(user.report(), 2, "tokens_per_second");

        QTest::mouseClick(&chart, Qt::LeftButton, {}, chart.boxOf({2, 0}).center().toPoint());
        user.waitUntil([&] { return user.report().tool == "batch" && user.report().status == Status::Ok; });
        QCOMPARE(user.find<QLineEdit>("target").text(), "h100");
        QVERIFY(user.report().summary.at("max_batch") == batch);
        QVERIFY(user.report().summary.at("estimated_tokens_per_second") == speed);
    }

    void typedPricesChangeTheAnswerAndKeysOpenIt()
    {
        const Driver user;
        planThreeCards(user);
        user.type("prices", "l4=5 h100=1");
        user.waitUntil(
            [&] { return user.shows("Use full training on one H100 80 GB") && user.shows("cheapest"); });
        auto& chart = static_cast<GridChart&>(user.chart("grid"));
        QVERIFY(chart.grid().phrase(chart.grid().cells.at({2, 0}), 3).ends_with(" per M"));

        for (const Qt::Key key : {Qt::Key_End, Qt::Key_Down, Qt::Key_Up})
            QTest::keyClick(&chart, key);
        QVERIFY(chart.accessibleDescription().startsWith("L4, Full"));
        QTest::keyClick(&chart, Qt::Key_Return);
        user.waitUntil([&] { return shownTool(user) == "batch"; });
        QCOMPARE(user.find<QLineEdit>("target").text(), "l4");
    }

    void droppedConfigGoesToBatchUnlessPlanIsOnView()
    {
        const Driver user;
        const auto config = user.write("config.json", oneWideLayer);
        user.drop({config});
        user.waitUntil([&] { return !shownTool(user).empty(); });
        QCOMPARE(shownTool(user), "batch");

        user.window().workspace().showTool(user.services().catalog.require("plan"));
        user.drop({config});
        user.waitUntil([&] { return user.find<QLineEdit>("model").text() == fromPath(config); });
        QCOMPARE(shownTool(user), "plan");
    }

    void gridShadesAndPrintsInTheLightTheme()
    {
        const Driver user;
        applyAppearance(Appearance::Dark);
        GridChart chart;
        chart.display(
            {.kind = "grid",
             .x = "column",
             .y = {"value"},
             .series = "row",
             .options = {{"shade", "value"}, {"note", "why"}}},
            tableOfRows({{"a", "x", 1, nullptr}, {"a", "y", 90, nullptr}, {"b", "y", 0, "too large"}}));
        chart.resize(900, chart.printHeight(900));
        QVERIFY(!chart.grid().cells.contains({1, 0}) && !chart.grid().cells.at({1, 1}).hasResult());
        const auto lightness = [&](const QImage& image, int column) {
            return image.pixelColor(chart.boxOf({0, column}).center().toPoint()).lightness();
        };
        const QImage onScreen = chart.grab().toImage();
        QVERIFY(lightness(onScreen, 0) < lightness(onScreen, 1) && lightness(onScreen, 1) < 128);

        QImage printed(chart.size(), QImage::Format_RGB32);
        {
            Canvas canvas(printed);
            chart.print(canvas, chart.size());
        }
        QVERIFY(lightness(printed, 0) > lightness(printed, 1) && lightness(printed, 1) > 128);
        QVERIFY(chartPdf(chart).starts_with("%PDF"));
    }

    void gridTakesOptionsOfAnyType()
    {
        const Driver user;
        const Json odd =
            Json::parse(R"([null, 7, "value", [[], {"value": [1]}, 3], {"value": {"digits": 1e300}}])");
        for (const Json& value : odd) {
            Chart described{.kind = "grid", .x = "column", .y = {"value", "absent"}, .series = "row"};
            for (const char* key : {"rows", "columns", "values", "note", "mark", "shade", "tool", "activate",
                                    "parameters", "details", "caption"})
                described.options[key] = value;
            GridChart chart;
            chart.display(described, tableOfRows({{"a", "x", "inf", nullptr}, {"b", nullptr, -2.5, 1}}));
            chart.resize(300, chart.printHeight(300));
            QCOMPARE(chart.grid().cells.size(), 2U);
            QVERIFY(!chart.grab().isNull());
            for (const Qt::Key key : {Qt::Key_End, Qt::Key_Return})
                QTest::keyClick(&chart, key);
        }
    }
};

} // namespace tensorbench::ui

int main(int count, char** arguments)
{
    // On a crash Qt Test would attach a debugger, which can leave the process stopped for good.
    qputenv("QTEST_DISABLE_STACK_DUMP", "1");
    const QApplication application(count, arguments);
    const QTemporaryDir cache;
    qputenv("XDG_CACHE_HOME", cache.path().toUtf8());
    tensorbench::ui::PlanTest plan;
    return QTest::qExec(&plan, count, arguments);
}

#include "plan_test.moc"
