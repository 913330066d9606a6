// SPDX-License-Identifier: GPL-3.0-or-later
#include "tests/ui/driver.h"
#include "ui/results/table_view.h"

#include <QScrollBar>

#include <fmt/format.h>

// Prints, for each thing that a user might do with a large result, the longest time in milliseconds
// for which the window did not answer.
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

} // namespace

int main(int count, char** arguments)
{
    const QApplication application(count, arguments);
    try {
        const Driver user;
        user.showSketch();
        QTest::qWait(300);
        measureCurve(user);
        measureTable(user);
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 1;
    }
}
