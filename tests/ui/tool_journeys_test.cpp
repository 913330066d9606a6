// SPDX-License-Identifier: GPL-3.0-or-later
#include "tests/ui/tool_journeys_test.h"

#include "core/base/installation.h"
#include "core/report/cells.h"
#include "tests/ui/driver.h"
#include "ui/support/strings.h"

namespace tensorbench::ui {
namespace {

ToolPanel& showShipped(const Driver& user, const char* name)
{
    return user.window().workspace().showTool(user.services().catalog.require(name));
}

/// Waits until the result on view is over, and has this value.
void waitForResultWith(const Driver& user, const char* name, const Json& value)
{
    user.waitUntil([&] {
        return user.report().status != Status::Running &&
               user.report().parameters.value(name, Json()) == value;
    });
}

} // namespace

void ToolJourneysTest::init()
{
    const Manifest batch = requireTool("batch");
    if (!std::filesystem::exists(batch.fileOf(batch.modules.back())))
        QSKIP("This build has no LibTorch.");
}

void ToolJourneysTest::batchExampleLeavesNoLimitAndRemediesApply()
{
    const Driver user;
    ToolPanel& panel = showShipped(user, "batch");
    const Preset& example = panel.tool().examples.front();
    panel.runExample(example);
    user.click("Cancel the job");
    user.waitForJobs();
    user.type("target", "b200");
    QVERIFY(user.find<QLineEdit>("memory_limit").text().isEmpty());
    user.type("model", "gpt2");
    QVERIFY(user.find<ParameterForm>().values() == Json({{"model", "gpt2"}, {"target", "b200"}}));
    waitForResultWith(user, "model", "gpt2");
    const Json unlimited = user.report().summary.at("max_batch");
    QVERIFY(unlimited > 100);

    // The native engine alone looks for recipes, which spares this test the start of Python.
    user.find<ParameterForm>().enter("engine", "native");
    user.type("memory_limit", "96 MiB");
    waitForResultWith(user, "memory_limit", 96 << 20);
    QVERIFY2(user.shows("It should fit without “Memory limit”."), user.report().answer.c_str());
    user.click("Use all the memory: batch " + toQt(exactCell(unlimited)));
    waitForResultWith(user, "memory_limit", nullptr);
    QVERIFY(user.report().summary.at("max_batch") == unlimited);
}

void ToolJourneysTest::foundTreeIsTimedAndSaved()
{
    const Driver user;
    // From left to right, this chain takes a hundred times the work that it needs.
    const Json network{{"inputs", Json::parse(R"([["a", "b"], ["b", "c"], ["c", "d"]])")},
                       {"output", Json::array({"a", "d"})},
                       {"size_dict", {{"a", 200}, {"b", 200}, {"c", 200}, {"d", 1}}},
                       {"path", Json::parse("[[0, 1], [0, 1]]")}};
    ToolPanel& panel = showShipped(user, "tree");
    panel.runWith({{"file", user.write("chain.json", network.dump()).string()}, {"time_budget", 0.1}});
    user.waitForJobs();
    const Json original = user.report().summary.at("flops");
    panel.run({{"moves", 1000}});
    user.waitForJobs();
    const Json found = user.report().summary.at("flops");
    QVERIFY(cellNumber(found) * 50 < cellNumber(original));
    for (const QPushButton* button : panel.findChildren<QPushButton*>())
        QVERIFY(button->text() != "Time it");

    user.click("Time this tree");
    waitForResultWith(user, "time", true);
    QVERIFY2(user.shows("Contracting the tree of the earlier result"), user.report().error.c_str());
    QVERIFY(user.report().summary.at("flops") == found);
    user.click("Save this tree…");
    user.answerFileDialog(user.file("best.json"));
    waitForResultWith(user, "save", user.file("best.json").string());
    user.waitForJobs();
    panel.runWith({{"file", user.file("best.json").string()}});
    user.waitForJobs();
    QVERIFY(user.report().summary.at("flops") == found);
}

void ToolJourneysTest::growProposesASizeAndLeadsOn()
{
    const Driver user;
    const std::filesystem::path model = user.file("my-model");
    std::filesystem::copy(resourcesFolder() / "examples" / "tiny-llama", model);
    ToolPanel& panel = showShipped(user, "grow");
    QVERIFY(user.find<QLineEdit>("base").text().isEmpty());
    panel.runExample(panel.tool().examples.front());
    user.click("Cancel the job");
    user.waitForJobs();
    QCOMPARE(user.find<QLineEdit>("ckpt").text(), toQt(exactCell(user.report().parameters.at("ckpt"))));
    user.drop({model});
    waitForResultWith(user, "base", model.string());
    QCOMPARE(user.find<QLineEdit>("ckpt").text(), "grown-model");
    QVERIFY2(user.shows("No size was given, so this takes “Layers”"), user.report().error.c_str());
    const double before = cellNumber(user.report().summary.at("parameters_before"));
    const Json proposed = user.report().summary.at("parameters_after");
    QVERIFY(cellNumber(proposed) > before && cellNumber(proposed) < 1.5 * before);

    user.click("Put this size in the form");
    QCOMPARE(user.find<QLineEdit>("layers").text(), "4");
    user.type("layers", "1");
    user.click("Propose a size");
    waitForResultWith(user, "layers", nullptr);
    QVERIFY(user.report().summary.at("parameters_after") == proposed);

    user.type("ckpt", fromPath(user.file("grown")));
    user.click("Grow with a quick check");
    user.waitForJobs();
    const double loss = cellNumber(user.report().summary.at("loss_after"));
    user.click("Evaluate it");
    user.waitForJobs();
    QCOMPARE(user.report().tool, "eval");
    QVERIFY(exactCell(user.report().parameters.at("model")).starts_with(user.file("grown").string()));
    QVERIFY(std::abs(cellNumber(user.report().summary.at("val_loss")) - loss) < 1e-4);

    showShipped(user, "grow");
    user.click("Find its batch size");
    user.waitUntil([&] { return user.report().tool == "batch" && user.report().status == Status::Ok; });
    QVERIFY(user.report().summary.at("parameter_count") == proposed);
}

void ToolJourneysTest::noExampleOutlastsItsInput()
{
    const Driver user;
    for (const Manifest& tool : user.services().catalog.tools) {
        const auto input = std::ranges::find_if(
            tool.parameters, [](const Parameter& each) { return each.positional || !each.opens.empty(); });
        if (input == tool.parameters.end() || tool.name == "sketch")
            continue;
        ParameterForm form(tool);
        for (const Preset& example : tool.examples) {
            Json values = tool.formDefaults;
            values.update(example.parameters);
            form.setValues(values);
            form.enter(input->name, "mine");
            const Json left = form.values();
            for (const auto& [name, value] : left.items()) {
                QVERIFY2(name == input->name || tool.formDefaults.contains(name) ||
                             std::ranges::count(example.keeps, name) > 0,
                         (example.title + " leaves " + name).c_str());
            }
        }
    }
}

void ToolJourneysTest::rareSettingsAreOutOfSight()
{
    const Driver user;
    const auto isInSight = [&](const char* name) {
        return user.page().findChild<QLineEdit*>(name)->isVisible();
    };
    showShipped(user, "grow");
    user.click("Advanced");
    QVERIFY(isInSight("seed") && !isInSight("tower_width"));
    showShipped(user, "batch");
    user.click("Advanced");
    QVERIFY(isInSight("seed") && !isInSight("n_sup") && !isInSight("root"));
    user.type("script", "model.py");
    QVERIFY(isInSight("n_sup") && isInSight("root"));
}

} // namespace tensorbench::ui
