// SPDX-License-Identifier: GPL-3.0-or-later
#include "tests/ui/driver.h"
#include "ui/charts/memory/live_list.h"
#include "ui/charts/memory/live_pane.h"
#include "ui/charts/memory/timeline_plot.h"
#include "ui/results/table_view.h"

#include <QHeaderView>
#include <QScrollBar>

#include <fmt/format.h>

// Prints, for each thing that a user might do with a large result, the longest time in milliseconds
// for which the window did not answer. Without an argument the results are a curve and a table; with
// "blocks" or the path of a snapshot, a memory timeline.
namespace {

using namespace tensorbench;
using namespace tensorbench::ui;

/// Measures the gaps between the ticks of a fast timer, during the action and the drawing that follows.
void measure(const char* name, const std::function<void()>& action)
{
    double longest = 0;
    Stopwatch sinceTick;
    QTimer ticker;
    ticker.setTimerType(Qt::PreciseTimer);
    ticker.callOnTimeout([&] { longest = std::max(longest, std::exchange(sinceTick, {}).seconds()); });
    ticker.start(1);
    action();
    QEventLoop settling;
    QTimer::singleShot(900, &settling, &QEventLoop::quit);
    settling.exec();
    fmt::print("{}\t{:.0f}\n", name, 1000 * longest);
}

void run(const Driver& user, const Json& values)
{
    QEventLoop running;
    QObject::connect(&user.services().queue, &JobQueue::changed, &running, [&] {
        if (!user.services().queue.current())
            running.quit();
    });
    user.showSketch().runWith(values);
    running.exec();
}

void scrollTo(QWidget& widget)
{
    for (QWidget* parent = &widget; parent; parent = parent->parentWidget()) {
        if (auto* area = qobject_cast<QScrollArea*>(parent))
            area->ensureWidgetVisible(&widget);
    }
}

void measureCurve(const Driver& user)
{
    measure("curve: stream", [&] { run(user, {{"points", 1'000'000}}); });
    ChartView& plot = user.chart("line");
    measure("curve: hover", [&] {
        QTest::mouseMove(user.window().windowHandle(), plot.mapTo(&user.window(), plot.rect().center()));
    });
    measure("curve: zoom", [&] { QTest::keyClick(&plot, Qt::Key_Plus); });
    measure("curve: resize", [&] { user.window().resize(1500, 900); });
    measure("curve: reopen from the history", [&] {
        user.window().workspace().showHistory();
        user.waitUntil([&] { return user.page().shownResult() != nullptr; });
    });
    user.window().resize(1280, 720);
    user.showSketch();
    QTest::qWait(300);
}

void measureTable(const Driver& user)
{
    measure("table: stream", [&] { run(user, {{"rows", 100'000}}); });
    measure("table: show", [&] { user.click("Nodes"); });
    auto& table = user.find<TableView>();
    scrollTo(table);
    measure("table: scroll", [&] { table.scrollToBottom(); });
    measure("table: sort", [&] { table.sortByColumn(0, Qt::DescendingOrder); });
    measure("table: select all", [&] { table.selectAll(); });
    measure("table: copy", [&] { table.actions().front()->trigger(); });
    measure("table: filter", [&] { table.setFilter("77"); });
}

/// `open` starts the job, whose time until the blocks of the peak are listed is printed too.
void measureMemory(const Driver& user, const std::string& name, const std::function<void()>& open)
{
    const auto step = [&](const char* action, const std::function<void()>& work) {
        measure((name + ": " + action).c_str(), work);
    };
    step("stream", [&] {
        const Stopwatch opening;
        QEventLoop waiting;
        QTimer poll;
        poll.callOnTimeout([&] {
            const auto* pane = user.page().findChild<LivePane*>();
            if ((pane && pane->caption().startsWith("The peak")) || !user.report().error.empty())
                waiting.quit();
        });
        poll.start(10);
        open();
        waiting.exec();
        fmt::print("{}: time to open\t{:.0f}\n", name, 1000 * opening.seconds());
    });
    auto& timeline = user.find<TimelinePlot>();
    scrollTo(timeline);
    const QPoint spot(timeline.width() * 2 / 3, timeline.height() * 3 / 5);
    step("hover",
         [&] { QTest::mouseMove(user.window().windowHandle(), timeline.mapTo(&user.window(), spot)); });
    step("click a block", [&] { QTest::mouseClick(&timeline, Qt::LeftButton, {}, spot); });
    step("next moment", [&] { QTest::keyClick(&timeline, Qt::Key_Right); });
    step("zoom all the way in", [&] {
        for (int press = 0; press < 17; ++press) {
            QTest::keyClick(&timeline, Qt::Key_Plus);
            QTest::qWait(40);
        }
    });
    step("pan", [&] { QTest::keyClick(&timeline, Qt::Key_Left, Qt::ShiftModifier); });
    step("reset the zoom", [&] { QTest::keyClick(&timeline, Qt::Key_Escape); });
    step("last moment", [&] { QTest::keyClick(&timeline, Qt::Key_End); });
    step("sort", [&] { user.find<LiveList>().horizontalHeader()->setSortIndicator(0, Qt::DescendingOrder); });
    step("flame graph", [&] { user.click("Flame graph"); });
    step("search", [&] { user.type("findBlocks", "7"); });
    step("resize", [&] { user.window().resize(1500, 900); });
    step("reopen from the history", [&] {
        user.window().workspace().showHistory();
        user.waitUntil([&] { return user.page().shownResult() && user.shows("The peak, at"); });
    });
}

} // namespace

int main(int count, char** arguments)
{
    const QApplication application(count, arguments);
    try {
        const Driver user;
        user.showSketch();
        QTest::qWait(300);
        const std::string subject = count > 1 ? arguments[1] : "";
        if (subject.empty()) {
            measureCurve(user);
            measureTable(user);
        } else if (subject == "blocks") {
            measureMemory(user, "blocks", [&] { user.showSketch().runWith({{"blocks", 500'000}}); });
        } else {
            ToolPanel& panel = user.window().workspace().showTool(user.services().catalog.require("memory"));
            measureMemory(user, std::filesystem::path(subject).stem(),
                          [&] { panel.runWith({{"snapshot", subject}}); });
        }
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 1;
    }
}
