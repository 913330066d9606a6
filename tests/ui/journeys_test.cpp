// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/atomic_output.h"
#include "tests/ui/driver.h"
#include "tests/ui/tool_journeys_test.h"
#include "ui/forms/stepping.h"
#include "ui/runs/comparison.h"
#include "ui/runs/field_names.h"
#include "ui/runs/history.h"
#include "ui/support/strings.h"

#include <QScreen>
#include <QSlider>
#include <QTemporaryDir>

namespace tensorbench::ui {
namespace {

ToolPanel& showRelay(const Driver& user)
{
    return user.window().workspace().showTool(user.services().catalog.require("relay"));
}

void waitForText(const Driver& user, const QString& text)
{
    user.waitUntil([&] { return user.shows(text); });
}

void dropReport(const Driver& user, const std::vector<Offer>& offers, const Json& parameters = Json::object())
{
    const Report report{.tool = "relay",
                        .status = Status::Ok,
                        .parameters = parameters,
                        .answer = "From a colleague.",
                        .offers = offers};
    user.drop({user.write("report.json", reportToJson(report))});
    waitForText(user, "From a colleague.");
}

Json formOf(const Driver& user)
{
    return user.find<ParameterForm>().values();
}

} // namespace

/// Results lead on, previews keep up, and forms hold no traps, for a tool that the window has never heard of.
class JourneysTest : public QObject {
    Q_OBJECT

private slots:
    void offerChangesTheFormAndRepeatsTheKindOfRun()
    {
        const Driver user;
        showRelay(user);
        user.type("limit", "1 GiB");
        user.type("offers",
                  R"([["Longer", "", {"length": 512, "limit": null}], ["Shorter", "", {"length": 64}]])");
        user.click("Longer");
        waitForText(user, "Previewed “Sequence length” 512.");
        QVERIFY(!formOf(user).contains("limit") && readHistory({}).empty());

        user.type("script", "mine.py");
        user.click("Run");
        waitForText(user, "Ran “Sequence length” 512.");
        user.click("Shorter");
        waitForText(user, "Ran “Sequence length” 64.");
    }

    void offerOpensAnotherToolFromAPanelAChartOrTheHistory()
    {
        const Driver user;
        user.runSketch({{"points", 2}, {"remark", "Left over"}});
        emit user.chart("line").toolRequested("relay",
                                              {{"offers", R"([["Draw", "sketch", {"points": 7}]])"}});
        user.click("Draw");
        waitForText(user, "Would draw 7 points.");
        QVERIFY(formOf(user) == Json({{"points", "7"}}));

        user.click("Reset");
        showRelay(user).run();
        user.waitForJobs();
        user.window().workspace().showHistory();
        user.click("Draw");
        waitForText(user, "Would draw 7 points.");
    }

    void droppedOfferRunsNoCodeAndWritesNoFile()
    {
        const Driver user;
        const std::string file = user.file("written.txt").string();
        for (const char* tool : {"", "relay"}) {
            dropReport(user, {{"Look", tool, {{"script", "theirs.py"}}}});
            user.click("Look");
            QVERIFY(user.shows("This step would run code") && user.shows("Script: theirs.py"));
            QVERIFY(!user.services().settings.form("relay").contains("script"));
            user.click("Reset");

            dropReport(user, {{"Look", tool, {{"save", file}}}});
            user.click("Look");
            waitForText(user, "Previewed");
            QVERIFY(user.shows("would write files") && user.shows(toQt(file)));
        }
        dropReport(user, {{"Look", "", {{"length", 8}}}}, {{"script", "theirs.py"}});
        user.click("Look");
        QVERIFY(user.shows("This step would run code"));
        user.click("Reset");

        // This tool has no preview, so it would run at once.
        dropReport(user, {{"Look", "tree", {{"equation", "a,a"}, {"shapes", "2 2"}, {"save", file}}}});
        user.click("Look");
        QVERIFY(user.shows("would write files"));
        QVERIFY(!user.services().queue.current() && readHistory({}).empty() &&
                !std::filesystem::exists(file));
        user.click("Run it");
        user.waitForJobs();
        QVERIFY(std::filesystem::exists(file));
    }

    void offerThatCannotBeTakenIsExplained()
    {
        const Driver user;
        dropReport(user,
                   {{"One", "absent", Json::object()},
                    {"Two", "", {{"lenght", 3}}},
                    {"Three", "sketch", {{"points", "many"}}}},
                   {{"length", 9}});
        user.click("One");
        QVERIFY(user.shows("There is no tool 'absent' here."));
        user.click("Two");
        QVERIFY(user.shows("relay has no parameter 'lenght'"));
        user.click("Three");
        QVERIFY(user.shows("“Points”: 'many' is not a whole number."));
        QVERIFY(formOf(user) == Json({{"length", "9"}}));
    }

    void previewSaysThatItIsStale()
    {
        const Driver user;
        showRelay(user);
        user.type("length", "100");
        waitForText(user, "Previewed “Sequence length” 100.");
        user.type("gate", fromPath(user.file("gate")));
        user.waitUntil([&] { return std::filesystem::exists(user.file("gate.waiting")); });
        QVERIFY(user.shows("Updating the preview") && !user.find<QLabel>("answer").isEnabled());
        user.write("gate", "");
        user.waitUntil([&] { return !user.shows("Updating the preview"); });
        QVERIFY(user.find<QLabel>("answer").isEnabled());
        user.type("length", "long");
        waitForText(user, "This preview is out of date.");
    }

    void pinnedPreviewIsComparedWithEachNext()
    {
        const Driver user;
        showRelay(user);
        user.type("length", "100");
        user.click("Pin to compare");
        for (const char* length : {"200", "300"}) {
            user.type("length", length);
            user.waitUntil([&] {
                const std::string shown = reportToJson(user.report());
                return isComparison(user.report()) && shown.find("length” 100.") != std::string::npos &&
                       shown.find("length” " + std::string(length)) != std::string::npos;
            });
        }
        user.click("Unpin");
        QCOMPARE(user.report().answer, "Previewed --length 300.");
    }

    void previewsStopForATimedJobAndResume()
    {
        const Driver user;
        showRelay(user);
        user.type("gate", fromPath(user.file("preview")));
        user.waitUntil([&] { return std::filesystem::exists(user.file("preview.waiting")); });
        const Manifest& relay = user.services().catalog.require("relay");
        const auto startJob = [&](const std::string& gate, bool isUntimed) {
            user.services().queue.submit(
                {"relay",
                 resolveParameters(relay, {{"gate", user.file(gate).string()}, {"untimed", isUntimed}})});
            user.waitUntil([&] { return std::filesystem::exists(user.file(gate + ".waiting")); });
        };
        startJob("job", false);
        QVERIFY(user.services().previewer.workEnd().wait_for(std::chrono::seconds(0)) ==
                std::future_status::ready);
        user.write("preview", "");
        user.type("length", "77");
        QTest::qWait(500);
        QVERIFY(user.shows("The preview is paused") && !user.page().shownResult());
        user.write("job", "");
        waitForText(user, "Previewed “Sequence length” 77.");
        QVERIFY(!user.shows("paused"));

        startJob("other", true);
        user.type("length", "78");
        waitForText(user, "Previewed “Sequence length” 78.");
        QVERIFY(user.services().queue.current());
    }

    void exampleGoesWithItsInputAlsoAfterARestart()
    {
        Driver user;
        showRelay(user);
        user.click("A small one");
        user.waitForJobs();
        user.type("length", "130");
        user.reopen();
        user.type("model", "mine");
        QVERIFY(formOf(user) == Json({{"model", "mine"}, {"length", "130"}, {"rate", "0.5"}}));
        QVERIFY(user.shows("Reset what the example had set: “Limit”."));
        user.click("Put it back");
        user.type("card", "b200");
        QVERIFY(formOf(user).at("limit") == "96 MiB");

        ToolPanel& panel = showRelay(user);
        panel.runExample(panel.tool().examples.front());
        user.type("card", "b200");
        QVERIFY(!formOf(user).contains("limit") && formOf(user).at("length") == "128");
    }

    void rareFieldAppearsWhenItAppliesOrIsSet()
    {
        const Driver user;
        ToolPanel& panel = showRelay(user);
        const auto* legacy = panel.findChild<QLineEdit*>("legacy");
        QVERIFY(user.shows("Input") && !user.shows("Rare") && !legacy->isVisible());
        user.type("card", "old");
        user.waitUntil([&] { return legacy->isVisible() && user.shows("Rare"); });
        panel.runWith(Json::object());
        user.waitForJobs();
        QVERIFY(!legacy->isVisible());
        panel.openJob({"relay", {{"legacy", 5}}}, "a job");
        QVERIFY(legacy->isVisible());
    }

    void keysAndSliderChangeNumbers()
    {
        const Driver user;
        showRelay(user);
        auto& length = user.find<QLineEdit>("length");
        auto& slider = user.find<QSlider>("length");
        const int start = slider.value();
        QTest::keyClick(&length, Qt::Key_Up);
        QCOMPARE(slider.value(), start + 1);
        waitForText(user, "Previewed “Sequence length” 384.");
        slider.triggerAction(QSlider::SliderToMaximum);
        waitForText(user, "Previewed “Sequence length” 4096.");

        user.type("sizes", "9, 99");
        auto& sizes = user.find<QLineEdit>("sizes");
        for (const Qt::Key key :
             {Qt::Key_Up, Qt::Key_PageUp, Qt::Key_Home, Qt::Key_Up, Qt::Key_Down, Qt::Key_Down})
            QTest::keyClick(&sizes, key);
        QCOMPARE(sizes.text(), "8, 200");
    }

    void stepsKeepUnitsAndLimits()
    {
        using enum NumberStep;
        const Driver user;
        const Manifest& tool = user.services().catalog.require("relay");
        const std::vector<std::tuple<const char*, const char*, NumberStep, const char*>> cases{
            {"limit", "24 GiB", Up, "25 GiB"},     {"limit", "1g", Down, "0.9g"},
            {"limit", "23.5GB", Halve, "11.75GB"}, {"limit", "", Up, "1 GiB"},
            {"rate", "3e-4", Up, "4e-4"},          {"rate", "0.001", Down, "0.0009"},
            {"rate", "0.29", Up, "0.30"},          {"rate", "1", Up, "refused"},
            {"rate", "", Down, "refused"},         {"sizes", "1", Down, "refused"},
            {"sizes", "300M", Double, "600M"},     {"sizes", "many", Up, "refused"},
            {"length", "777", Down, "768"},        {"length", "", Down, "192"},
            {"length", "4096", Up, "8192"},        {"legacy", "0", Down, "-1"}};
        for (const auto& [name, text, step, expected] : cases)
            QCOMPARE(steppedText(*tool.findParameter(name), text, 0, step).value_or("refused"), expected);
    }

    void messagesNameFieldsButSpareCommandsAndUsersText()
    {
        const Driver user;
        const Manifest& tool = user.services().catalog.require("relay");
        QCOMPARE(
            withFieldNames(tool, "Use --length 8 --untimed --card b200, or --limit and --rate (--save)."),
            "Use “Sequence length” 8 + “Untimed” + “Card” b200, or “Limit” and “Rate” (“Save”).");
        const Json values{{"model", "/my --rate notes"}, {"script", "train.py"}};
        for (const char* text :
             {"It's not 'python train.py --length 8'.", "See `tensorbench relay --rate 1`.",
              "Run tensorbench relay --rate 1 there.", "hub/models--card is no --json --lengthy.",
              "/my --rate notes is absent.", "It failed:\nusage: train.py --length N"})
            QCOMPARE(withFieldNames(tool, text, values), text);
    }

    void windowOpensWithinTheScreen()
    {
        const Driver user;
        const QRect screen = QApplication::primaryScreen()->availableGeometry();
        QCOMPARE(screen.size(), QSize(1366, 768));
        QList<QByteArray> stored{QByteArray()};
        for (const QRect& place :
             {QRect(600, 400, 2400, 1300), QRect(0, 20, 1366, 768), QRect(900, 600, 1000, 600)}) {
            QWidget earlier;
            earlier.setGeometry(place);
            stored << earlier.saveGeometry();
        }
        for (const QByteArray& geometry : stored) {
            user.services().settings.setLayout("window", geometry);
            MainWindow window(user.services());
            window.show();
            QVERIFY(QTest::qWaitForWindowExposed(&window));
            constexpr QMargins titleBar(0, 37, 0, 0);
            QVERIFY(screen.contains(window.geometry() + titleBar));
            QVERIFY(window.rect().contains(window.centralWidget()->geometry()));
            QVERIFY(window.width() >= 1000 && window.height() >= 600);
        }

        // Release 0.1.0 stored this for a maximised window whose own place reaches below the screen.
        user.services().settings.setLayout(
            "window",
            QByteArray::fromBase64("AdnQywADAAAAAAAAAAAAAAAABVUAAAL/AAAAAQAAABQAAAVQAAADEwAAAAACAAAABVYA"
                                   "AAAAAAAAEwAABVUAAAL/"));
        const MainWindow maximised(user.services());
        QVERIFY(maximised.isMaximized() && screen.contains(maximised.geometry()));
    }
};

} // namespace tensorbench::ui

int main(int count, char** arguments)
{
    using namespace tensorbench;
    // On a crash Qt Test would attach a debugger, which can leave the process stopped for good.
    qputenv("QTEST_DISABLE_STACK_DUMP", "1");
    const QTemporaryDir folder;
    const std::filesystem::path screens = ui::toPath(folder.filePath("screens.json"));
    writeFileAtomically(screens,
                        R"({"screens": [{"name": "laptop", "x": 0, "y": 0, "width": 1366, "height": 768}]})");
    qputenv("QT_QPA_PLATFORM", ("offscreen:configfile=" + screens.string()).c_str());
    const QApplication application(count, arguments);
    ui::JourneysTest journeys;
    ui::ToolJourneysTest tools;
    return ui::runSuites({&journeys, &tools}, count, arguments);
}

#include "journeys_test.moc"
