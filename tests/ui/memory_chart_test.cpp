// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/units.h"
#include "tests/ui/driver.h"
#include "ui/charts/memory/live_flame.h"
#include "ui/charts/memory/live_list.h"
#include "ui/charts/memory/live_pane.h"
#include "ui/charts/memory/timeline_plot.h"
#include "ui/export/chart_pictures.h"
#include "ui/results/table_view.h"
#include "ui/support/strings.h"

#include <QHeaderView>

#include <fmt/format.h>

#include <random>

namespace tensorbench::ui {
namespace {

using Cells = std::vector<Json>;
enum BlockCell { StartCell, EndCell, BytesCell, FrameCell, NameCell, RoleCell };

Report memoryReport(std::vector<Cells> blocks, std::vector<Cells> frames = {}, std::vector<Cells> spans = {},
                    std::vector<Cells> reserved = {})
{
    return {.tool = "sketch",
            .status = Status::Ok,
            .tables = {{"blocks",
                        "Blocks",
                        {{"start"}, {"end"}, {"bytes", "B"}, {"frame"}, {"name"}, {"role"}},
                        std::move(blocks)},
                       {"frames", "", {{"id"}, {"parent"}, {"label"}}, std::move(frames)},
                       {"spans", "", {{"level"}, {"start"}, {"end"}, {"label"}}, std::move(spans)},
                       {"reserved", "", {{"event"}, {"bytes"}}, std::move(reserved)}},
            .charts = {{"memory",
                        "memory",
                        "Memory",
                        "blocks",
                        "start",
                        {"bytes"},
                        "role",
                        {{"end", "end"},
                         {"details", {"name", "role"}},
                         {"frame", "frame"},
                         {"frames", "frames"},
                         {"spans", "spans"},
                         {"reserved", "reserved"}}}}};
}

/// Unsorted, with ties, empty blocks, blocks that never live and blocks that are never freed.
Report randomMemory(unsigned seed, int blockCount, int eventCount)
{
    constexpr int frameCount = 40;
    std::mt19937 random(seed);
    const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
    std::vector<Cells> frames;
    frames.reserve(frameCount);
    for (int id = 0; id < frameCount; ++id)
        frames.push_back({id, id < 2 ? Json() : Json(id - 1 - below(2)), fmt::format("call {};", id)});
    std::vector<Cells> blocks;
    for (int row = 0; row < blockCount; ++row) {
        const int start = below(eventCount);
        const int life = below(below(3) == 0 ? eventCount : 20);
        blocks.push_back({start, below(50) == 0 ? Json() : Json(start + life),
                          std::int64_t{below(8)} << below(30),
                          below(10) == 0 ? Json() : Json(below(frameCount)), fmt::format("t{}", row),
                          fmt::format("role {}", below(3))});
    }
    return memoryReport(std::move(blocks), std::move(frames));
}

BlockIndex indexOf(const Report& report)
{
    return indexBlocks(report.charts.front(), std::make_shared<Report>(report));
}

/// By brute force, the largest first.
std::vector<Cells> aliveAt(const Report& report, Moment moment)
{
    std::vector<Cells> alive;
    std::ranges::copy_if(report.findTable("blocks")->rows, std::back_inserter(alive), [&](const Cells& row) {
        return row[StartCell].get<Moment>() <= moment &&
               (row[EndCell].is_null() || moment < row[EndCell].get<Moment>());
    });
    std::ranges::stable_sort(alive, {}, [](const Cells& row) { return -row[BytesCell].get<ByteCount>(); });
    return alive;
}

ByteCount bytesOf(const std::vector<Cells>& blocks)
{
    ByteCount total = 0;
    for (const Cells& row : blocks)
        total += row[BytesCell].get<ByteCount>();
    return total;
}

/// By brute force, for each moment before `end`.
std::vector<ByteCount> totalsOf(const Report& report, Moment end)
{
    std::vector<ByteCount> totals(end);
    for (const Cells& row : report.findTable("blocks")->rows) {
        const auto bytes = row[BytesCell].get<ByteCount>();
        const Moment freed = row[EndCell].is_null() ? end : std::min(end, row[EndCell].get<Moment>());
        for (auto moment = row[StartCell].get<Moment>(); moment < freed; ++moment)
            totals[moment] += bytes;
    }
    return totals;
}

Moment peakOf(const Report& report, Moment end)
{
    const std::vector<ByteCount> totals = totalsOf(report, end);
    return std::ranges::max_element(totals) - totals.begin();
}

QStringList namesOf(const std::vector<Cells>& blocks)
{
    QStringList names;
    for (const Cells& row : blocks)
        names << toQt(row[NameCell].get<std::string>());
    return names;
}

} // namespace

/// The window with a memory chart on view.
class MemoryUser : public Driver {
public:
    void open(const Report& opened) const
    {
        drop({write("memory.json", reportToJson(opened))});
        chart("memory");
    }
    TimelinePlot& timeline() const { return find<TimelinePlot>(); }
    LiveList& list() const { return *find<LivePane>().findChild<LiveList*>(); }
    QString caption() const { return find<LivePane>().caption(); }

    void awaitMoment(Moment moment) const
    {
        const QRegularExpression words(QString("vent %1\\b").arg(moment));
        waitUntil([&] { return caption().contains(words); });
    }
    QStringList listed() const
    {
        const QAbstractItemModel& model = *list().model();
        QStringList names;
        for (int row = 0; row < model.rowCount(); ++row)
            names << model.index(row, 0).data().toString();
        return names;
    }
    void clickAt(Moment moment, double bytes) const
    {
        QApplication::processEvents();
        QTest::mouseClick(&timeline(), Qt::LeftButton, {}, timeline().positionOf(moment, bytes));
    }
    void clickHeader(int column) const
    {
        const QHeaderView& header = *list().horizontalHeader();
        QTest::mouseClick(header.viewport(), Qt::LeftButton, {},
                          {header.sectionViewportPosition(column) + 20, 8});
    }
};

class MemoryChartTest : public QObject {
    Q_OBJECT

private slots:
    void stackKeepsEveryPeakAndPlacesEveryBlock()
    {
        // More blocks than one group of the bitmap holds.
        const Report report = randomMemory(1, 5000, 600);
        const BlockIndex index = indexOf(report);
        const std::vector<ByteCount> totals = totalsOf(report, index.last + 1);
        QCOMPARE(index.peak, peakOf(report, index.last + 1));
        const auto peak = static_cast<double>(index.peakBytes);
        for (const StackWindow& window : {StackWindow{index.first, index.last + 1, 37, 0, peak, 1, 0},
                                          StackWindow{290, 310, 1, peak / 4, peak / 2, 1, 10}}) {
            const BlockStack stack = stackBlocks(index, window);
            QVERIFY(stack.columns.front().start <= window.start && stack.columns.back().end >= window.end);
            for (const BlockStack::Column& column : stack.columns) {
                QCOMPARE(column.tops.back(),
                         *std::max_element(totals.begin() + column.start, totals.begin() + column.end));
                QCOMPARE(column.tops.back(), totals[column.fullest]);
                std::map<int, ByteCount> drawn;
                for (const BlockShape& shape : stack.shapes) {
                    for (const BlockShape::Piece& piece : shape.pieces) {
                        if (piece.start <= column.start && column.start < piece.end)
                            drawn[shape.block] = piece.base;
                    }
                }
                std::map<int, ByteCount> expected;
                ByteCount base = 0;
                for (int number = 0; number < std::ssize(index.blocks); ++number) {
                    const BlockIndex::Block& block = index.blocks[number];
                    if (!block.isAliveAt(column.fullest))
                        continue;
                    if (block.bytes > 0 && base <= window.top && base + block.bytes >= window.bottom &&
                        std::min(block.end, index.last + 1) - block.start >= window.leastEvents)
                        expected[number] = base;
                    base += block.bytes;
                }
                QVERIFY(drawn == expected);
            }
        }
    }

    void treeAddsUpAndFoldsChains()
    {
        const Report report = randomMemory(2, 400, 100);
        const BlockIndex index = indexOf(report);
        const LiveTree live = growLiveTree(index, findLiveBlocks(index, {.moment = 50}).matches);
        std::vector<double> held(index.frames.size());
        for (const Cells& row : aliveAt(report, 50)) {
            for (Json frame = row[FrameCell]; !frame.is_null();
                 frame = report.findTable("frames")->rows[frame.get<int>()][1])
                held[frame.get<int>()] += row[BytesCell].get<double>();
        }
        for (std::size_t frame = 0; frame < held.size(); ++frame)
            QCOMPARE(live.nodeOfFrame[frame] < 0 ? 0 : live.tree.value(live.nodeOfFrame[frame]), held[frame]);
        QCOMPARE(live.tree.value(live.tree.root()), static_cast<double>(bytesOf(aliveAt(report, 50))));

        std::vector<Cells> chain{{0, nullptr, "main"}};
        for (int id = 1; id < 100'000; ++id)
            chain.push_back({id, id - 1, "call"});
        const LiveTree deep = growLiveTree(
            indexOf(memoryReport({{0, 1, 8, 99'999, "a", ""}, {0, 1, 8, 500, "b", ""}}, chain)), {0, 1});
        QCOMPARE(deep.tree.layOut(deep.tree.root(), 0).back().depth, 2);
    }

    void opensAtThePeakAndListsAnyMoment()
    {
        const MemoryUser user;
        const Report report = randomMemory(3, 600, 150);
        const Moment peak = peakOf(report, 300);
        user.open(report);
        user.awaitMoment(peak);
        QVERIFY(user.caption().startsWith("The peak"));
        QCOMPARE(user.listed(), namesOf(aliveAt(report, peak)));
        for (const Moment moment : {5, 77, 149, 220}) {
            user.clickAt(moment, 0);
            user.awaitMoment(moment);
            QCOMPARE(user.listed(), namesOf(aliveAt(report, moment)));
            QTest::keyClick(&user.timeline(), Qt::Key_Left);
            user.awaitMoment(moment - 1);
            const std::vector<Cells> alive = aliveAt(report, moment - 1);
            QCOMPARE(user.listed(), namesOf(alive));
            QVERIFY(user.caption().contains(toQt(formatBytes(bytesOf(alive))) + " allocated"));
        }
        user.click("Go to the peak");
        user.awaitMoment(peak);
    }

    void listSortsAndSearches()
    {
        const MemoryUser user;
        const Report report = randomMemory(4, 300, 100);
        std::vector<Cells> alive = aliveAt(report, peakOf(report, 200));
        user.open(report);
        user.waitUntil([&] { return user.listed() == namesOf(alive); });
        user.clickHeader(0);
        std::ranges::sort(alive, {}, [](const Cells& row) {
            return std::stoi(row[NameCell].get<std::string>().substr(1));
        });
        user.waitUntil([&] { return user.listed() == namesOf(alive); });

        const std::size_t all = alive.size();
        user.type("findBlocks", "ROLE 1");
        std::erase_if(alive, [](const Cells& row) { return row[RoleCell] != "role 1"; });
        user.waitUntil([&] { return user.listed() == namesOf(alive); });
        QVERIFY(user.shows(
            toQt(fmt::format("{} of {} blocks, with {}", alive.size(), all, formatBytes(bytesOf(alive))))));
    }

    void aPickedBlockIsMarkedEverywhere()
    {
        const MemoryUser user;
        user.open(memoryReport({{0, nullptr, 1000, 1, "low", "a"},
                                {10, 30, 3000, 2, "high", "a"},
                                {35, 40, 500, 2, "late", "a"}},
                               {{0, nullptr, "main"}, {1, 0, "left"}, {2, 0, "right"}}, {{0, 32, 40, "tail"}},
                               {{0, 8192}}));
        user.awaitMoment(10);
        QVERIFY(user.caption().endsWith("3.91 KiB allocated, 8 KiB reserved, 4.09 KiB of it unused"));
        auto& table = user.find<TableView>();
        const auto picture = [&] { return chartImage(user.timeline()); };
        user.clickAt(20, 6000);
        user.awaitMoment(20);
        const QImage unmarked = picture();
        user.clickAt(20, 2500);
        QCOMPARE(user.list().currentIndex().data().toString(), "high");
        QCOMPARE(table.currentIndex().row(), 1);
        const QImage high = picture();
        QVERIFY(high != unmarked);

        user.click("Flame graph");
        auto& flame = user.find<LiveFlame>();
        QApplication::processEvents();
        // The third level holds the blocks, the largest on the left.
        QTest::mouseClick(&flame, Qt::LeftButton, {}, {flame.width() * 7 / 8, 45});
        QCOMPARE(user.list().currentIndex().data().toString(), "low");
        QCOMPARE(table.currentIndex().row(), 0);
        QVERIFY(picture() != high && picture() != unmarked);
        const QImage lowInFlame = flame.grab().toImage();
        user.list().selectRow(0);
        QVERIFY(picture() == high && flame.grab().toImage() != lowInFlame);

        table.selectRow(2);
        user.awaitMoment(35);
        QVERIFY(user.caption().contains("(tail)"));
        QCOMPARE(user.list().currentIndex().data().toString(), "late");
        user.type("findBlocks", "left");
        user.waitUntil([&] { return user.listed() == QStringList{"low"}; });
        const auto isFoundAt = [&](double bytes) {
            return user.timeline().grab().toImage().pixelColor(user.timeline().positionOf(20, bytes)) ==
                   theme().accent;
        };
        user.waitUntil([&] { return isFoundAt(500) && !isFoundAt(1500); });
    }

    void zoomingKeepsAndDetailsAShortPeak()
    {
        const MemoryUser user;
        user.open(memoryReport(
            {{0, 1'000'000, 100, nullptr, "floor", "a"}, {654'321, 654'322, 900, nullptr, "spike", "b"}}));
        user.awaitMoment(654'321);
        TimelinePlot& timeline = user.timeline();
        const auto spikeWidth = [&] {
            QApplication::processEvents();
            const QImage image = timeline.grab().toImage();
            const int row = timeline.positionOf(0, 980).y();
            int width = 0;
            for (int column = 0; column < image.width(); ++column) {
                const QColor color = image.pixelColor(column, row);
                width += color.red() > color.blue() + 60 ? 1 : 0;
            }
            return width;
        };
        QTest::keyClick(&timeline, Qt::Key_Home);
        user.waitUntil([&] { return spikeWidth() >= 1 && spikeWidth() <= 3; });
        QTest::keyClick(&timeline, Qt::Key_P);
        for (int press = 0; press < 13; ++press)
            QTest::keyClick(&timeline, Qt::Key_Plus);
        user.waitUntil([&] { return spikeWidth() >= 5; });
        QTest::keyClick(&timeline, Qt::Key_Right);
        user.awaitMoment(654'322);
        user.click("Reset zoom");
        QTest::keyClick(&timeline, Qt::Key_Left, Qt::ControlModifier);
        user.awaitMoment(654'321);
        QCOMPARE(user.listed(), QStringList({"spike", "floor"}));
    }

    void mouseZoomsToSpansAndBlocksAndHidesSeries()
    {
        const MemoryUser user;
        user.open(memoryReport({{0, 200, 1'000'000, nullptr, "large", "a"},
                                {20, 150, 100, nullptr, "tiny", "b"},
                                {160, 170, 50, nullptr, "late", "b"}},
                               {}, {{0, 155, 200, "tail"}}));
        user.awaitMoment(20);
        TimelinePlot& timeline = user.timeline();
        const auto pickedAt = [&](Moment moment, double bytes) {
            user.clickAt(moment, bytes);
            user.awaitMoment(moment);
            return user.list().currentIndex().data().toString();
        };
        QCOMPARE(pickedAt(50, 500'000), "large");
        user.list().selectRow(1);
        QTest::keyClick(&user.list(), Qt::Key_Return);
        QCOMPARE(pickedAt(60, 1'000'300), "");
        QCOMPARE(pickedAt(70, 1'000'050), "tiny");

        QTest::keyClick(&timeline, Qt::Key_Escape);
        QApplication::processEvents();
        QTest::mouseClick(&timeline, Qt::LeftButton, {}, timeline.positionOf(190, 0) + QPoint(0, 10));
        user.awaitMoment(160);
        QVERIFY(timeline.positionOf(140, 0).x() < 0);
        // The first entry of the key.
        QTest::mouseClick(&timeline, Qt::LeftButton, {}, {10, 8});
        QCOMPARE(pickedAt(180, 500'000), "");
        QCOMPARE(user.listed(), QStringList{"large"});
    }

    void followsAToolAndPrintsSmall()
    {
        const MemoryUser user;
        for (const int blocks : {200, 6000}) {
            user.runSketch({{"blocks", blocks}});
            ChartView& view = user.chart("memory");
            const Moment peak = peakOf(user.report(), 2 * blocks + 500);
            user.awaitMoment(peak);
            user.waitUntil([&] { return user.listed() == namesOf(aliveAt(user.report(), peak)); });
            const std::string pdf = chartPdf(view);
            QVERIFY(pdf.size() < 200'000 && pdf.find("/Subtype /Image") == std::string::npos);
        }
    }

    void takesInTablesThatGrow()
    {
        const auto report = std::make_shared<Report>(memoryReport({{0, 5, 10, 0, "early", ""}}));
        report->status = Status::Running;
        const auto view = ChartView::create("memory");
        const auto caption = [&] {
            view->display(report->charts.front(), {report, "blocks"});
            view->printHeight(600);
            return view->findChild<LivePane*>()->caption();
        };
        QCOMPARE(caption(), "The peak, at event 0: 10 B allocated");
        report->tables[0].rows.push_back({7, 9, 20, 0, "late", ""});
        QCOMPARE(caption(), "The peak, at event 7: 20 B allocated");
        report->tables[3].rows.push_back({0, 20});
        QCOMPARE(caption(), "The peak, at event 7: 20 B allocated, 20 B reserved");
    }

    void faultyRowsAreCountedAndNothingCrashes()
    {
        const MemoryUser user;
        user.open(memoryReport({{0, 9, 64, 0, "good", "a"},
                                {0, 9, 32, 77, "lost", "a"},
                                {0, 9, -5, 0, "negative", "a"},
                                {8, 2, 5, 0, "backwards", "a"},
                                {"x", 9, 5, 0, "wordy", "a"},
                                {0, 9, 1e300, 0, "huge", "a"}},
                               {{0, 1, "one"}, {1, 0, "other"}}));
        user.waitUntil([&] { return user.listed() == QStringList({"good", "lost"}); });
        QVERIFY(user.shows("unknown frame: 6"));

        const Cells odd{nullptr, 0,     1,     2,     3,  -1,    0.5,  1e15,
                        -1e15,   1e308, "inf", "nan", "", "<b>", true, Json::array({1})};
        for (unsigned seed = 0; seed < 24; ++seed) {
            std::mt19937 random(seed);
            Report report = randomMemory(seed, 1 + seed * 2, 10);
            report.tables[2].rows.assign(8, {0, 1, 5, "span"});
            report.tables[3].rows.assign(4, {2, 100});
            report.charts[0].options["guides"] = {
                1, {{"x", odd[seed % odd.size()]}}, {{"y", odd[seed % odd.size()]}}};
            for (Table& table : report.tables) {
                for (Cells& row : table.rows)
                    row[random() % row.size()] = odd[random() % odd.size()];
                if (random() % 4 == 0)
                    table.columns[random() % table.columns.size()].name = "renamed";
            }
            const auto view = ChartView::create("memory");
            view->display(report.charts.front(), {std::make_shared<Report>(report), "blocks"});
            view->resize(500, 400);
            view->catchUp();
            auto* timeline = view->findChild<TimelinePlot*>();
            QVERIFY(!view->grab().isNull());
            for (const Qt::Key key :
                 {Qt::Key_End, Qt::Key_Right, Qt::Key_Plus, Qt::Key_Home, Qt::Key_Left, Qt::Key_Up}) {
                view->markRow(static_cast<int>(random() % 8));
                QTest::keyClick(timeline, key);
                QTest::keyClick(timeline, Qt::Key_Return);
                QTest::mouseClick(timeline, Qt::LeftButton, {},
                                  QPoint(1 + random() % 499, 1 + random() % 190));
            }
            QVERIFY(chartPdf(*view).starts_with("%PDF"));
        }
    }
};

} // namespace tensorbench::ui

int main(int count, char** arguments)
{
    // On a crash Qt Test would attach a debugger, which can leave the process stopped for good.
    qputenv("QTEST_DISABLE_STACK_DUMP", "1");
    const QApplication application(count, arguments);
    tensorbench::ui::MemoryChartTest test;
    return QTest::qExec(&test, count, arguments);
}

#include "memory_chart_test.moc"
