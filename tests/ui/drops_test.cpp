// SPDX-License-Identifier: GPL-3.0-or-later
#include "tests/ui/drops_test.h"

#include "tests/ui/driver.h"
#include "ui/support/strings.h"

namespace tensorbench::ui {
namespace {

std::string safetensorsOfOneLookup()
{
    return safetensorsOf({{"indices", {{"dtype", "U8"}, {"shape", {1}}, {"data_offsets", {0, 1}}}},
                          {"offsets", {{"dtype", "U8"}, {"shape", {2}}, {"data_offsets", {1, 3}}}}},
                         std::string("\7\0\1", 3));
}

} // namespace

void DropsTest::droppedCheckpointIsShownAndOffered()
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

void DropsTest::droppedSnapshotIsExplainedAtOnce()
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

void DropsTest::droppedTrainingConfigGoesToBatch()
{
    const Driver user;
    const auto config = user.write("qlora.yml", "base_model: absent\nmodel_type: LlamaForCausalLM\n");
    user.drop({config});
    user.waitUntil([&] { return user.window().workspace().currentPanel() != nullptr; });
    QCOMPARE(user.window().workspace().currentPanel()->tool().name, "batch");
    QCOMPARE(user.find<QLineEdit>("model").text(), fromPath(config));
}

void DropsTest::dropOnAFieldFillsItAndUnknownFilesAreNamed()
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

void DropsTest::droppedCodeWaitsForConsent()
{
    const Driver user;
    user.drop(
        {user.write("job.yaml", "tool: sketch\nparameters: {script: model.py, points: 4, trust: true}\n")});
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

void DropsTest::droppedReportOpens()
{
    const Driver user;
    user.runSketch({{"points", 6}});
    const auto saved = user.write("saved.json", reportToJson(user.report()));
    user.click("Reset");
    user.drop({saved});
    user.waitUntil([&] { return user.shows("Drew 6 points."); });
    QCOMPARE(user.find<QLineEdit>("points").text(), "6");
}

void DropsTest::droppedRequestsGoToEmbeddings()
{
    const Driver user;
    const auto requests = user.write("day-0.safetensors", safetensorsOfOneLookup());
    for (const char* start : {"sketch", "overfit"}) {
        user.window().workspace().showTool(user.services().catalog.require(start));
        user.drop({requests});
        user.waitUntil([&] { return user.window().workspace().currentPanel()->tool().name == "embed"; });
        QCOMPARE(user.find<QLineEdit>("trace").text(), fromPath(requests));
    }
    user.drop({user.write("tables.csv", "rows,dim\n10,4\n")});
    user.waitUntil([&] { return user.report().findTable("cache") != nullptr; });

    user.click("Use it in Checkpoint");
    QCOMPARE(user.find<QLineEdit>("checkpoint").text(), fromPath(requests));
    const auto other = user.write("day-1.safetensors", safetensorsOfOneLookup());
    user.drop({other});
    user.waitUntil([&] { return user.report().parameters.value("checkpoint", Json()) == other.string(); });
}

} // namespace tensorbench::ui
