// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/input_file.h"
#include "core/base/installation.h"
#include "core/base/mapped_file.h"
#include "tests/ui/driver.h"
#include "tests/ui/faults_test.h"
#include "tests/ui/parts_test.h"
#include "tests/ui/released_test.h"
#include "tests/ui/small_disk.h"
#include "ui/pages/history_list.h"
#include "ui/results/table_view.h"
#include "ui/support/strings.h"

#include <QAction>
#include <QClipboard>
#include <QFileDialog>
#include <QPlainTextEdit>
#include <QProcess>
#include <QSplitter>
#include <QTableWidget>
#include <QTextBlock>
#include <QTextBrowser>
#include <QTreeView>

#include <csignal>

namespace tensorbench::ui {
namespace {

std::size_t curveLength(const Report& report)
{
    return report.findTable("curve") ? report.findTable("curve")->rows.size() : 0;
}

bool isAlive(const Report& report)
{
    return ::kill(report.summary.at("process").get<pid_t>(), 0) == 0;
}

void triggerAction(QWidget& owner, const QString& text)
{
    const QList<QAction*> actions = owner.actions();
    (*std::ranges::find(actions, text, &QAction::text))->trigger();
}

} // namespace

class WindowTest : public QObject {
    Q_OBJECT

private slots:
    void droppedCheckpointIsShownAndOffered()
    {
        const Driver user;
        const auto checkpoint = user.write("my model.safetensors", safetensorsOfZeros("layer.weight", 4));
        user.drop({checkpoint});
        user.waitUntil([&] { return user.report().status == Status::Ok; });
        user.waitForJobs();
        QCOMPARE(user.report().tool, "inspect");
        QVERIFY(user.report().summary.at("tensor_count") == 1);
        QCOMPARE(user.services().settings.recentFiles(), QStringList(fromPath(checkpoint)));

        user.click("Use it in Overfit");
        QCOMPARE(user.find<QLineEdit>("model").text(), fromPath(checkpoint));
        const auto other = user.write("other.safetensors", safetensorsOfZeros("layer.weight", 4));
        user.drop({other});
        user.waitUntil([&] { return user.find<QLineEdit>("model").text() == fromPath(other); });
        QVERIFY(!user.services().queue.current());
    }

    void droppedSnapshotIsExplainedAtOnce()
    {
        const Driver user;
        const auto snapshot = user.file("rank0.bin");
        std::filesystem::copy_file(TENSORBENCH_SOURCE_DIR "/resources/examples/memory/simulated-leak.pickle",
                                   snapshot);
        user.drop({snapshot});
        user.waitUntil([&] { return user.report().status == Status::Ok; });
        QCOMPARE(user.report().tool, "memory");
        QVERIFY(user.report().findTable("blocks"));
        QVERIFY(user.shows("ran out of memory"));
    }

    void droppedTrainingConfigGoesToBatch()
    {
        const Driver user;
        const auto config = user.write("qlora.yml", "base_model: absent\nmodel_type: LlamaForCausalLM\n");
        user.drop({config});
        user.waitUntil([&] { return user.window().workspace().currentPanel() != nullptr; });
        QCOMPARE(user.window().workspace().currentPanel()->tool().name, "batch");
        QCOMPARE(user.find<QLineEdit>("model").text(), fromPath(config));
    }

    void dropOnAFieldFillsItAndUnknownFilesAreNamed()
    {
        const Driver user;
        user.showSketch();
        const auto odd = user.write("odd.dat", "\1\2\3\4");
        user.drop({odd});
        user.waitUntil([&] { return user.shows("odd.dat is nothing that a tool opens"); });
        user.drop({user.write("job.yaml", "tool: sketch\nparameters: a: b\n")});
        user.waitUntil([&] { return user.shows("job.yaml: not valid YAML at line 2"); });
        user.drop({user.write("config.json", "<!DOCTYPE html>")});
        user.waitUntil([&] { return user.shows("config.json is an HTML page"); });
        user.drop({odd}, &user.find<QLineEdit>("notes"));
        user.waitUntil([&] { return user.find<QLineEdit>("notes").text() == fromPath(odd); });
    }

    void exampleRunsAndExports()
    {
        const Driver user;
        user.click("Run an example of Sketch");
        user.waitForJobs();
        QCOMPARE(user.find<QLabel>("answer").text(), "Drew 20 points.");

        user.click("Export CSV");
        user.saveAs(user.file("tables"));
        QCOMPARE(std::ranges::count(readTextFile(user.file("tables/curve.csv")), '\n'), 21);
        user.click("Export PDF");
        user.saveAs(user.file("result.pdf"));
        QVERIFY(MappedFile(user.file("result.pdf")).text().starts_with("%PDF"));
        user.click("Export Report");
        user.saveAs(user.file("result.json"));
        QCOMPARE(curveLength(readReport(user.file("result.json"))), 20U);

        QWidget& card = *user.chart("line").parentWidget();
        triggerAction(card, "Save as PNG…");
        user.saveAs(user.file("plot.png"));
        triggerAction(card, "Copy picture");
        QVERIFY(QImage(fromPath(user.file("plot.png"))).width() > 1000);
        QCOMPARE(QApplication::clipboard()->image().size(), QImage(fromPath(user.file("plot.png"))).size());
        triggerAction(card, "Save as PDF…");
        user.saveAs(user.file("plot.pdf"));
        QVERIFY(MappedFile(user.file("plot.pdf")).text().starts_with("%PDF"));
    }

    void cancelKeepsTheRowsAndEndsTheProcess()
    {
        const Driver user;
        user.showSketch();
        user.type("wait", "50");
        user.click("Run");
        user.waitUntil([&] { return user.shows("Lingering") && user.shows(" left"); });
        const auto saved = user.services().queue.currentFile();
        user.waitUntil(
            [&] { return std::filesystem::exists(saved) && curveLength(readReport(saved)) == 50; });
        QVERIFY(readReport(saved).status == Status::Running);
        QVERIFY(!user.shows("Go on?"));

        user.click("Cancel the job");
        user.waitForJobs();
        QVERIFY(user.report().status == Status::Cancelled);
        QVERIFY(readReport(saved).status == Status::Cancelled);
        QCOMPARE(curveLength(user.report()), 50U);
        user.waitUntil([&] { return !isAlive(user.report()); });
    }

    void jobsWaitTheirTurnAndLongWorkAsks()
    {
        Driver user;
        user.showSketch().runWith({{"wait", 600}});
        user.showSketch().runWith({{"points", 3}});
        user.waitUntil([&] { return user.shows("Go on?"); });
        QCOMPARE(user.services().queue.waiting().size(), 1U);
        user.click("Stop it");
        user.waitForJobs();
        QCOMPARE(user.report().answer, "Drew 3 points.");

        user.showSketch().runWith({{"wait", 600}});
        user.click("Go on");
        QTest::qWait(400);
        QVERIFY(!user.shows("Go on?"));
        const Report running = user.report();
        QVERIFY(isAlive(running));
        user.reopen();
        QVERIFY(!isAlive(running));
    }

    void badValueIsExplainedInPlace()
    {
        const Driver user;
        user.showSketch();
        user.type("points", "many");
        user.click("Run");
        QVERIFY(user.shows("'many' is not a whole number"));
        QCOMPARE(user.find<QLineEdit>("points").text(), "many");
        QVERIFY(!user.services().queue.current());
    }

    void previewFollowsTheFormOutsideTheHistory()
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

    void gridShowsThenReplacesTheFile()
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

    void gridKeepsNumbersWholeAndJobsAsTheyAreSpelled()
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

    void droppedCodeWaitsForConsent()
    {
        const Driver user;
        user.drop({user.write("job.yaml",
                              "tool: sketch\nparameters: {script: model.py, points: 4, trust: true}\n")});
        user.waitUntil([&] { return user.shows("This job would run code") && user.shows("Trust: on"); });
        const auto stored = [&] { return user.services().settings.form("sketch"); };
        const Json withoutCode{{"points", "4"}};
        QVERIFY(stored() == withoutCode);
        user.drop({user.write("model.py", "def build(config): pass\n")});
        user.waitUntil([&] { return user.shows("This file would run code"); });
        QTest::qWait(600);
        QVERIFY(!user.page().shownResult());
        QVERIFY(stored() == withoutCode);
        user.click("Run it");
        user.waitForJobs();
        QCOMPARE(user.report().answer, "Drew 4 points.");
        QVERIFY(stored().at("script") == user.file("model.py").string() && stored().at("trust") == true);
    }

    void exampleOverwritesNothingAndLeavesNoOutputInTheForm()
    {
        const Driver user;
        const auto taken = userDataFolder() / "scratch" / "sketch.txt";
        std::filesystem::create_directories(taken);
        user.showSketch();
        user.click("Save a sketch");
        user.waitForJobs();
        QVERIFY(user.report().parameters.at("save") == (taken.parent_path() / "sketch-2.txt").string());
        QVERIFY(user.find<ParameterForm>().values() == Json({{"points", "2"}}));
    }

    void fieldWithoutEffectIsGreyed()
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

    void savingAsksBeforeItReplacesAnotherKindOfFile()
    {
        const Driver user;
        user.runSketch({{"points", 2}});
        // This skips the dialog's own question, which it asks about any file that exists.
        user.click("Export Report");
        emit user.find<QFileDialog>().fileSelected(fromPath(user.write("model.pt", "precious")));
        user.find<QFileDialog>().reject();
        user.waitUntil([&] { return user.shows("would be lost"); });
        QCOMPARE(readTextFile(user.file("model.pt")), "precious");
        user.click("Replace it");
        user.waitUntil([&] { return user.shows("Saved "); });
        QCOMPARE(readReport(user.file("model.pt")).answer, "Drew 2 points.");
    }

    void commandAndJobRepeatTheForm()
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
        QCOMPARE(QProcess::execute("sh", {"-c", "PATH=\"$0:$PATH\"; " + command + " >/dev/null",
                                          fromPath(programFolder())}),
                 0);
        QVERIFY(readReport(user.file("again.json")).parameters == parameters);
    }

    void targetsAreOffered()
    {
        const Driver user;
        user.write("config/tensorbench/targets.yaml", "cluster: {slurm: true}\n");
        user.showSketch();
        QTest::keyClick(&user.find<QComboBox>("machine"), Qt::Key_Down);
        user.click("Copy as command");
        QVERIFY(QApplication::clipboard()->text().contains("--on cluster"));
    }

    void chartsAndTablesShareTheSelection()
    {
        const Driver user;
        user.runSketch({{"save", "out.txt"}});
        ChartView& flame = user.chart("flame");
        QTest::keyClick(&flame, Qt::Key_Down);
        QTest::keyClick(&flame, Qt::Key_Right);
        auto& table = user.find<TableView>();
        QCOMPARE(table.currentIndex().data().toString(), "block.0.<b>2");
        triggerAction(table, "Copy rows");
        user.waitUntil([] { return QApplication::clipboard()->text().contains("\nblock.0.<b>2\t2\t0\t"); });

        auto& tree = user.find<QTreeView>();
        user.waitUntil([&] { return tree.model()->rowCount() > 0; });
        table.selectRow(5);
        QCOMPARE(tree.currentIndex().data().toString(), "<b>5");
        QTest::keyClick(&tree, Qt::Key_Return);
        user.waitForJobs();
        QVERIFY(user.report().parameters.at("node") == "block.0.<b>5");
        QVERIFY(user.report().parameters.at("save").is_null());
        user.chart("tree");
        QCOMPARE(tree.currentIndex().data().toString(), "<b>5");
    }

    void aFollowUpStartsFromTheResultOnView()
    {
        const Driver user;
        user.runSketch({{"points", 9}, {"remark", "the first"}});
        user.click("Save this sketch");
        user.answerFileDialog(user.file("kept.txt"));
        user.waitUntil([&] { return isSet(user.report().parameters, "save"); });
        user.waitForJobs();
        const Json& used = user.report().parameters;
        QVERIFY(used.at("points") == 9 && used.at("remark").is_null());
        QVERIFY(used.at("save") == user.file("kept.txt").string());
        QVERIFY(readReport(used.at("notes").get<std::string>()).parameters.at("remark") == "the first");
    }

    void textFollowsThePickedRow()
    {
        const Driver user;
        user.runSketch(Json::object());
        const auto* text = user.chart("text").findChild<QPlainTextEdit*>();
        QCOMPARE(text->toPlainText(), "Root");
        user.click("Nodes");
        user.find<TableView>().selectRow(1);
        QCOMPARE(text->toPlainText(), "<b>Left branch");
        const auto shadeBefore = [&](int position) {
            QTextCursor cursor(text->document());
            cursor.setPosition(position);
            return cursor.charFormat().background().color().rgb();
        };
        QCOMPARE(shadeBefore(2), theme().surface.rgb());
        QCOMPARE(shadeBefore(10), theme().tint(theme().bad, 0.35).rgb());
        user.find<TableView>().selectRow(2);
        QVERIFY(text->toPlainText().isEmpty() && user.shows("Id 2. No words."));
    }

    void plotZoomsAndResets()
    {
        const Driver user;
        user.runSketch(Json::object());
        ChartView& plot = user.chart("line");
        const auto picture = [&] {
            QTest::qWait(100);
            return plot.grab().toImage();
        };
        const QImage whole = picture();
        QTest::keyClick(&plot, Qt::Key_Plus);
        QVERIFY(picture() != whole);
        user.click("Reset zoom");
        QVERIFY(picture() == whole);
    }

    void helpOpensTheManualAtTheToolAndFollowsLinks()
    {
        const Driver user;
        user.window().workspace().showTool(user.services().catalog.require("inspect"));
        for (QAction* action : user.window().findChildren<QAction*>()) {
            if (action->text() == "&Manual")
                action->trigger();
        }
        auto& browser = user.find<QTextBrowser>();
        QCOMPARE(browser.source().fileName(), "inspect.md");
        emit browser.anchorClicked(QUrl("window.md#stored-files"));
        QCOMPARE(browser.source().fileName(), "window.md");
        QCOMPARE(browser.cursorForPosition({30, 8}).block().text(), "Stored files");
        user.click("Back");
        QCOMPARE(browser.source().fileName(), "inspect.md");
    }

    void historyComparesRenamesAndDeletes()
    {
        const Driver user;
        user.runSketch({{"points", 5}});
        user.runSketch({{"points", 8}});
        user.window().workspace().showHistory();
        auto& list = user.find<HistoryList>();
        user.waitUntil([&] { return user.shows("Drew 8 points."); });
        list.selectAll();
        user.waitUntil([&] { return user.shows("These 2 runs differ in: Points."); });
        const ChartView& key = user.chart("key");
        user.waitUntil([&] { return key.height() > 60 && key.visibleRegion().boundingRect() == key.rect(); });

        list.setCurrentRow(1, QItemSelectionModel::ClearAndSelect);
        user.click("Rename");
        QTest::keyClicks(list.findChild<QLineEdit*>(), "Baseline");
        QTest::keyClick(list.findChild<QLineEdit*>(), Qt::Key_Return);
        user.waitUntil([&] { return user.report().name == "Baseline"; });
        user.click("Run again");
        user.waitForJobs();
        QCOMPARE(user.find<QLineEdit>("points").text(), "5");
        QCOMPARE(readHistory({}).size(), 3U);

        user.window().workspace().showHistory();
        user.waitUntil([&] { return list.count() == 3; });
        user.click("Delete");
        user.click("Delete for good");
        user.waitUntil([&] { return list.count() == 2; });
        QVERIFY(std::ranges::none_of(readHistory({}),
                                     [](const auto& entry) { return entry.report.name == "Baseline"; }));
    }

    void droppedReportOpens()
    {
        const Driver user;
        user.runSketch({{"points", 6}});
        const auto saved = user.write("saved.json", reportToJson(user.report()));
        user.click("Reset");
        user.drop({saved});
        user.waitUntil([&] { return user.shows("Drew 6 points."); });
        QCOMPARE(user.find<QLineEdit>("points").text(), "6");
    }

    void pageAndFormAreRestored()
    {
        Driver user;
        user.showSketch();
        user.type("wait", "2e-1");
        user.click("green");
        user.page().splitter()->setSizes({400, 700});
        const int formWidth = user.page().splitter()->sizes().front();
        user.reopen();
        QCOMPARE(user.find<QLineEdit>("wait").text(), "2e-1");
        QVERIFY(user.find<ParameterForm>().values().at("colours") == Json::array({"green"}));
        QVERIFY(std::abs(user.page().splitter()->sizes().front() - formWidth) < 10);
    }

    void everyPageFitsAndNamesItsControls()
    {
        const Driver user;
        user.runSketch(Json::object());
        for (int page = 0; page < user.window().workspace().pageTitles().size(); ++page) {
            user.window().workspace().showPage(page);
            QApplication::processEvents();
            QCOMPARE(user.window().size(), QSize(1280, 720));
            for (const QWidget* control : user.page().findChildren<QWidget*>()) {
                const bool isReached = control->isVisible() && (control->focusPolicy() & Qt::TabFocus) != 0 &&
                                       !control->focusProxy();
                QVERIFY2(!isReached || !control->accessibleName().isEmpty(),
                         control->metaObject()->className());
            }
        }
    }
};

} // namespace tensorbench::ui

int main(int count, char** arguments)
{
    // On a crash Qt Test would attach a debugger, which can leave the process stopped for good.
    qputenv("QTEST_DISABLE_STACK_DUMP", "1");
    tensorbench::ui::SmallDisk::prepareProcess();
    const QApplication application(count, arguments);
    tensorbench::ui::PartsTest parts;
    tensorbench::ui::FaultsTest faults;
    tensorbench::ui::ReleasedTest released;
    tensorbench::ui::WindowTest window;
    // Test names on the command line are those of the window's tests.
    const int failures =
        count > 1 ? 0 : QTest::qExec(&parts) + QTest::qExec(&faults) + QTest::qExec(&released);
    return failures + QTest::qExec(&window, count, arguments);
}

#include "window_test.moc"
