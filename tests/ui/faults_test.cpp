// SPDX-License-Identifier: GPL-3.0-or-later
#include "tests/ui/faults_test.h"

#include "core/base/input_file.h"
#include "tests/ui/driver.h"
#include "tests/ui/small_disk.h"
#include "ui/results/table_view.h"
#include "ui/runs/history.h"

#include <QLabel>
#include <QTextDocument>
#include <QThreadPool>

#include <sys/stat.h>

#include <csignal>
#include <fstream>

namespace tensorbench::ui {
namespace {

namespace fs = std::filesystem;

void runInspect(const Driver& user, const Json& values)
{
    user.window().workspace().showTool(user.services().catalog.require("inspect")).runWith(values);
}

std::vector<std::string> answersInHistory()
{
    std::vector<std::string> answers;
    for (const HistoryEntry& entry : readHistory({}))
        answers.insert(answers.begin(), entry.report.answer);
    return answers;
}

} // namespace

void FaultsTest::engineIsKilled()
{
    const Driver user;
    user.runSketch({{"points", 4}});
    user.showSketch().runWith({{"wait", 50}});
    user.waitUntil([&] { return user.shows("Lingering"); });
    QCOMPARE(::kill(user.report().summary.at("process").get<pid_t>(), SIGKILL), 0);
    user.waitForJobs();

    QVERIFY(user.shows("The engine ended with signal 9"));
    QCOMPARE(user.report().findTable("curve")->rows.size(), 50U);
    QCOMPARE(readReport(readHistory({}).front().file).findTable("curve")->rows.size(), 50U);
    user.click("Back to the last result");
    QCOMPARE(user.report().answer, "Drew 4 points.");

    user.runSketch({{"points", 5}});
    QVERIFY(answersInHistory() == (std::vector<std::string>{"Drew 4 points.", "", "Drew 5 points."}));
}

void FaultsTest::diskIsFull()
{
    if (!SmallDisk::isPossible())
        QSKIP("This system lets no test mount a file system.");
    const Driver user;
    const SmallDisk disk(user.file("data"));
    user.runSketch({{"points", 4}});
    const auto earlier = user.write("data/tables/summary.csv", "earlier");
    disk.fill();

    user.runSketch({{"points", 5}});
    QVERIFY(user.shows("could not be kept in the history") && user.shows("No space left on device"));
    QCOMPARE(user.report().answer, "Drew 5 points.");
    for (const std::string format : {"Report", "PDF"}) {
        user.click(QString::fromStdString("Export " + format));
        user.answerFileDialog(user.file("data/" + format + ".out"));
        user.waitUntil(
            [&] { return user.shows(QString::fromStdString(format + ".out: writing failed: No space")); });
        QVERIFY(!fs::exists(user.file("data/" + format + ".out")));
    }
    runInspect(user, {{"checkpoint", user.write("model.safetensors", safetensorsOfZeros("w", 4))},
                      {"export", earlier},
                      {"force", true}});
    user.waitForJobs();
    QVERIFY(user.report().status != Status::Ok && user.shows("summary.csv"));
    QCOMPARE(readTextFile(earlier), "earlier");
    QVERIFY(answersInHistory() == std::vector<std::string>{"Drew 4 points."});

    disk.makeRoom();
    user.runSketch({{"points", 6}});
    user.waitUntil([] { return answersInHistory().size() == 4; });
    QCOMPARE(answersInHistory()[1], "Drew 5 points.");
}

void FaultsTest::folderIsReadOnly()
{
    if (!SmallDisk::isPossible())
        QSKIP("This system lets no test mount a file system.");
    const Driver user;
    const SmallDisk disk(user.file("locked"));
    disk.makeReadOnly();
    const auto checkpoint = user.write("model.safetensors", safetensorsOfZeros("w", 4));
    runInspect(user, {{"checkpoint", checkpoint}});
    user.waitForJobs();

    runInspect(user, {{"checkpoint", checkpoint}, {"export", user.file("locked/copy.safetensors")}});
    user.waitForJobs();
    QVERIFY(user.shows("copy.safetensors: cannot write in") && user.shows("Read-only file system"));
    user.click("Back to the last result");
    QVERIFY(user.report().summary.at("tensor_count") == 1);

    user.click("Export CSV");
    user.answerFileDialog(user.file("locked/tables"));
    user.waitUntil([&] { return user.shows("summary.csv: cannot write in"); });
    user.click("Export CSV");
    user.saveAs(user.file("tables"));
}

void FaultsTest::inputIsCutShortWhileOpen()
{
    const Driver user;
    const auto checkpoint = user.write("model.safetensors", safetensorsOfZeros("w", 4 << 20));
    runInspect(user, {{"checkpoint", checkpoint}});
    user.waitForJobs();

    // An export to a pipe holds the job, with its input open, until the pipe is read.
    QCOMPARE(::mkfifo(user.file("pipe").c_str(), 0600), 0);
    runInspect(user, {{"checkpoint", checkpoint}, {"export", user.file("pipe")}});
    std::ifstream pipe(user.file("pipe"));
    fs::resize_file(checkpoint, 100);
    pipe.ignore(std::numeric_limits<std::streamsize>::max());
    user.waitForJobs();

    QVERIFY(user.report().status == Status::Failed);
    QVERIFY(user.shows("model.safetensors was cut short while it was open, from 16 MiB to 100 B."));
    QCOMPARE(user.report().findTable("tensors")->rows.size(), 1U);
    user.click("Back to the last result");
    QVERIFY(user.report().status == Status::Ok);
}

void FaultsTest::reportIsCutShortWhileTheWindowReadsIt()
{
    const Driver user;
    user.runSketch({{"points", 20'000}});
    const std::string saved = reportToJson(user.report());
    const auto file = user.write("saved.json", saved);
    {
        const std::jthread rewriter([&](const std::stop_token& stop) {
            while (!stop.stop_requested())
                std::ofstream(file) << saved;
        });
        for (int drop = 0; drop < 200; ++drop) {
            user.drop({file});
            QThreadPool::globalInstance()->waitForDone();
        }
    }
    const InputFile open(file);
    fs::resize_file(file, saved.size() / 2);
    QVERIFY_THROWS_EXCEPTION(BadInput, open.read());
    QApplication::processEvents();
    user.click("Reset");
    user.drop({user.write("whole.json", saved)});
    user.waitUntil([&] { return user.shows("Drew 20000 points."); });
}

void FaultsTest::markupAndFormulasStayText()
{
    const Driver user;
    for (const std::string name : {"<b>x", "=1+1"}) {
        user.drop({user.write(name + ".safetensors", safetensorsOfZeros(name, 4))});
        user.waitUntil([&] { return user.shows(QString::fromStdString(name + ".safetensors holds")); });
        user.waitForJobs();

        const QModelIndex cell = user.find<TableView>().model()->index(0, 0);
        QCOMPARE(cell.data().toString().toStdString(), name);
        QTextDocument toolTip;
        toolTip.setHtml(cell.data(Qt::ToolTipRole).toString());
        QCOMPARE(toolTip.toPlainText().toStdString(), name);
        for (const QLabel* label : user.window().findChildren<QLabel*>())
            QVERIFY(!label->text().contains(name.c_str()) || label->textFormat() == Qt::PlainText);
    }
    user.click("Export CSV");
    user.saveAs(user.file("tables"));
    QVERIFY(readTextFile(user.file("tables/tensors.csv")).find("\n'=1+1,") != std::string::npos);
}

void FaultsTest::oversizedReportOpensWhole()
{
    const Driver user;
    Report report{.tool = "sketch", .status = Status::Ok, .answer = std::string(1'000'000, 'a')};
    for (std::size_t part = 0; part < 3000; ++part) {
        const std::string name = std::to_string(part);
        report.tables.push_back({name, name, {{"x"}, {"y"}}, {{1, 2}}});
        report.charts.push_back({name, "line", name, name, "x", {"y"}});
        report.headlines.push_back({name});
    }
    user.drop({user.write("large.json", reportToJson(report))});
    user.waitUntil([&] { return user.report().charts.size() == 3000; });
    QCOMPARE(user.report().answer, report.answer);
    QVERIFY(user.page().findChildren<QWidget*>().size() < 3000);
}

} // namespace tensorbench::ui
