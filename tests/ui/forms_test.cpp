// SPDX-License-Identifier: GPL-3.0-or-later
#include "tests/ui/forms_test.h"

#include "core/base/installation.h"
#include "tests/ui/driver.h"
#include "ui/runs/history.h"
#include "ui/support/strings.h"

#include <QClipboard>
#include <QProcess>
#include <QTableWidget>

namespace tensorbench::ui {

void FormsTest::badValueIsExplainedInPlace()
{
    const Driver user;
    user.showSketch();
    user.type("points", "many");
    user.click("Run");
    QVERIFY(user.shows("'many' is not a whole number"));
    QCOMPARE(user.find<QLineEdit>("points").text(), "many");
    QVERIFY(!user.services().queue.current());
}

void FormsTest::previewFollowsTheFormOutsideTheHistory()
{
    const Driver user;
    user.showSketch();
    user.type("points", "11");
    user.waitUntil([&] { return user.shows("Would draw 11 points."); });
    const Json firstProcess = user.report().summary.at("process");
    user.type("points", "12");
    user.waitUntil([&] { return user.shows("Would draw 12 points."); });
    QVERIFY(user.report().summary.at("process") == firstProcess);
    QVERIFY(readHistory({}).empty());
}

void FormsTest::gridShowsThenReplacesTheFile()
{
    const Driver user;
    user.showSketch();
    user.type("shapes_file", "shapes.csv");
    auto& grid = user.find<QTableWidget>("shapes");
    user.waitUntil([&] { return grid.item(0, 0) != nullptr; });
    QCOMPARE(grid.item(0, 0)->text(), "1000");
    QVERIFY(user.report().parameters.at("shapes").is_null());

    QApplication::clipboard()->setText("Rows\tWidth\r\n1,000,000\t64\r\n500\t8\r\n");
    triggerAction(grid, "Paste");
    user.click("Run");
    user.waitForJobs();
    QVERIFY(user.report().parameters.at("shapes") == "1000000 64\n500 8");
    QVERIFY(user.report().parameters.at("shapes_file").is_null());
}

void FormsTest::gridKeepsNumbersWholeAndJobsAsTheyAreSpelled()
{
    const Driver user;
    user.showSketch();
    QApplication::clipboard()->setText("1,460;16\n1.000;8\n");
    triggerAction(user.find<QTableWidget>("shapes"), "Paste");
    QVERIFY(user.find<ParameterForm>().values().at("shapes") == "1460 16\n1.000 8");
    for (const char* forTheTool : {"dim\trows\n16\t1460\n", "1,460,16\n583,16\n"}) {
        QApplication::clipboard()->setText(forTheTool);
        triggerAction(user.find<QTableWidget>("shapes"), "Paste");
        QVERIFY(user.find<ParameterForm>().values().at("shapes") == forTheTool);
    }

    // The second would be a grid of 40 billion cells.
    std::string wide;
    for (int cell = 0; cell < 400'000; ++cell)
        wide += cell < 200'000 ? "1 " : "1\n";
    for (const std::string& shapes : {std::string("[[1460, 16], [583, 32]]"), wide}) {
        const Json job{{"tool", "sketch"}, {"parameters", {{"shapes", shapes}}}};
        user.drop({user.write("job.json", job.dump())});
        user.waitUntil([&] { return user.find<ParameterForm>().values().value("shapes", "") == shapes; });
    }
}

void FormsTest::exampleShowsItsOutputAndOverwritesNothing()
{
    Driver user;
    const auto taken = userDataFolder() / "scratch" / "sketch.txt";
    std::filesystem::create_directories(taken);
    user.showSketch();
    user.click("Save a sketch");
    user.waitForJobs();
    const std::string second = taken.parent_path() / "sketch-2.txt",
                      third = taken.parent_path() / "sketch-3.txt";
    QVERIFY(user.report().parameters.at("save") == second);
    QVERIFY(user.find<ParameterForm>().values() == Json({{"points", "2"}, {"save", second}}));

    std::filesystem::create_directories(second);
    user.reopen();
    user.click("Run");
    user.waitForJobs();
    QVERIFY(user.report().parameters.at("save") == third);
    QVERIFY(user.find<ParameterForm>().values().at("save") == third);

    user.find<ParameterForm>().enter("save", user.file("mine.txt").string());
    user.click("Run");
    user.waitForJobs();
    QVERIFY(user.report().parameters.at("save") == user.file("mine.txt").string());
}

void FormsTest::fieldWithoutEffectIsGreyed()
{
    const Driver user;
    user.showSketch();
    const QWidget& field = *user.find<QLineEdit>("rows").parentWidget();
    user.type("rows", "9");
    QVERIFY(!field.graphicsEffect());
    user.waitUntil([&] { return user.shows("Would draw"); });
    QVERIFY(user.report().warnings.empty());

    user.type("points", "1");
    QVERIFY(field.graphicsEffect() && field.toolTip().contains("no effect with “Points” 1"));
    user.click("Run");
    user.waitForJobs();
    QCOMPARE(user.report().warnings.size(), 1U);
}

void FormsTest::commandAndJobRepeatTheForm()
{
    const Driver user;
    user.runSketch({{"points", 9}, {"colours", {"green"}}, {"remark", "it's <i>two</i>\nlines"}});
    const Json parameters = user.report().parameters;
    QCOMPARE(user.find<QLabel>("answer").textFormat(), Qt::PlainText);
    user.click("Save job");
    user.saveAs(user.file("job.yaml"));
    QVERIFY(readJobFile(user.services().catalog, user.file("job.yaml")).parameters == parameters);

    user.click("Copy as command");
    const QString command =
        QApplication::clipboard()->text() + " --json " + fromPath(user.file("again.json"));
    QCOMPARE(QProcess::execute(
                 "sh", {"-c", "PATH=\"$0:$PATH\"; " + command + " >/dev/null", fromPath(programFolder())}),
             0);
    QVERIFY(readReport(user.file("again.json")).parameters == parameters);
}

void FormsTest::targetsAreOffered()
{
    const Driver user;
    user.write("config/tensorbench/targets.yaml", "cluster: {slurm: true}\n");
    user.showSketch();
    QTest::keyClick(&user.find<QComboBox>("machine"), Qt::Key_Down);
    user.click("Copy as command");
    QVERIFY(QApplication::clipboard()->text().contains("--on cluster"));
}

} // namespace tensorbench::ui
