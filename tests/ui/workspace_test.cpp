// SPDX-License-Identifier: GPL-3.0-or-later
#include "tests/ui/workspace_test.h"

#include "tests/ui/driver.h"
#include "ui/pages/history_list.h"

#include <QAction>
#include <QSplitter>
#include <QTextBlock>
#include <QTextBrowser>

#include <csignal>

namespace tensorbench::ui {
namespace {

bool isAlive(const Report& report)
{
    return ::kill(report.summary.at("process").get<pid_t>(), 0) == 0;
}

} // namespace

void WorkspaceTest::cancelKeepsTheRowsAndEndsTheProcess()
{
    const Driver user;
    user.showSketch();
    user.type("wait", "50");
    user.click("Run");
    user.waitUntil([&] { return user.shows("Lingering") && user.shows(" left"); });
    const auto saved = user.services().queue.currentFile();
    user.waitUntil([&] { return std::filesystem::exists(saved) && curveLength(readReport(saved)) == 50; });
    QVERIFY(readReport(saved).status == Status::Running);
    QVERIFY(!user.shows("Go on?"));

    user.click("Cancel the job");
    user.waitForJobs();
    QVERIFY(user.report().status == Status::Cancelled);
    QVERIFY(readReport(saved).status == Status::Cancelled);
    QCOMPARE(curveLength(user.report()), 50U);
    user.waitUntil([&] { return !isAlive(user.report()); });
}

void WorkspaceTest::jobsWaitTheirTurnAndLongWorkAsks()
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

void WorkspaceTest::helpOpensTheManualAtTheToolAndFollowsLinks()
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

void WorkspaceTest::historyComparesRenamesAndDeletes()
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

void WorkspaceTest::pageAndFormAreRestored()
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

void WorkspaceTest::everyPageFitsAndNamesItsControls()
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
            QVERIFY2(!isReached || !control->accessibleName().isEmpty(), control->metaObject()->className());
        }
    }
}

} // namespace tensorbench::ui
