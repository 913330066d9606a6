// SPDX-License-Identifier: GPL-3.0-or-later
#include "tests/ui/results_test.h"

#include "core/base/input_file.h"
#include "core/base/mapped_file.h"
#include "tests/ui/driver.h"
#include "ui/results/table_view.h"
#include "ui/support/strings.h"

#include <QClipboard>
#include <QFileDialog>
#include <QPlainTextEdit>
#include <QProcess>
#include <QTreeView>

namespace tensorbench::ui {

void ResultsTest::exampleRunsAndExports()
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

void ResultsTest::savingAsksBeforeItReplacesAnotherKindOfFile()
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

void ResultsTest::chartsAndTablesShareTheSelection()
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

void ResultsTest::aFollowUpStartsFromTheResultOnView()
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

void ResultsTest::textFollowsThePickedRow()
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

void ResultsTest::plotZoomsAndResets()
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

void ResultsTest::ownFlagsAreNamedAsFieldsInTablesAndPdfs()
{
    const Driver user;
    const Report report{
        .tool = "relay",
        .status = Status::Ok,
        .answer = "Try --length 8.",
        .tables = {{.name = "ways",
                    .columns = {{"flags"}, {"text"}},
                    .rows = {{"--length 9 --untimed", "--rate 1"}, {"--length 7 --foreign", ""}}}}};
    user.drop({user.write("report.json", reportToJson(report))});
    const QAbstractItemModel& table = *user.find<TableView>().model();
    QCOMPARE(table.index(0, 0).data().toString(), "“Sequence length” 9 + “Untimed”");
    QVERIFY(table.index(0, 0).data(Qt::ToolTipRole).toString().contains("--length 9 --untimed"));
    QCOMPARE(table.index(0, 1).data().toString(), "--rate 1");
    QCOMPARE(table.index(1, 0).data().toString(), "--length 7 --foreign");

    user.click("Export PDF");
    user.saveAs(user.file("result.pdf"));
    QProcess reader;
    reader.start("pdftotext", {"-enc", "UTF-8", fromPath(user.file("result.pdf")), "-"});
    QVERIFY(reader.waitForFinished());
    // Inter 4 draws both characters with one glyph, which the PDF maps back to the first.
    const QString text = QString(reader.readAllStandardOutput()).replace("\u02EE", "”");
    for (const char* part :
         {"Try “Sequence length” 8.", "“Sequence length” 9 + “Untimed”", "--rate 1", "--length 7 --foreign"})
        QVERIFY2(text.contains(part), qPrintable(text));
}

} // namespace tensorbench::ui
