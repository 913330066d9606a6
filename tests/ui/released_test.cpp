// SPDX-License-Identifier: GPL-3.0-or-later
#include "tests/ui/released_test.h"

#include "tests/ui/driver.h"
#include "ui/pages/history_list.h"
#include "ui/support/strings.h"

#include <QSettings>

#include <fstream>

namespace tensorbench::ui {
namespace {

/// Starts the window again, in a home that holds a copy of the folder's settings and history.
void reopenWithStored(Driver& user, const QString& folder)
{
    const std::filesystem::path home = user.file("stored");
    std::filesystem::create_directories(home);
    std::filesystem::copy(toPath(folder), home / "tensorbench", std::filesystem::copy_options::recursive);
    qputenv("XDG_DATA_HOME", home.c_str());
    qputenv("XDG_CONFIG_HOME", home.c_str());
    user.reopen();
}

} // namespace

void ReleasedTest::initTestCase_data()
{
    QTest::addColumn<QString>("folder");
    QTest::newRow("ours") << TENSORBENCH_SOURCE_DIR "/tests/released/window";
    if (qEnvironmentVariableIsSet("TENSORBENCH_CASES"))
        QTest::newRow("conformance") << qEnvironmentVariable("TENSORBENCH_CASES") + "/released/window";
}

void ReleasedTest::settingsAreRestored()
{
    QFETCH_GLOBAL(QString, folder);
    const QSettings stored(folder + "/window.ini", QSettings::IniFormat);
    Driver user;
    reopenWithStored(user, folder);
    Workspace& workspace = user.window().workspace();
    QVERIFY(workspace.currentPanel());
    QCOMPARE("tool-" + toQt(workspace.currentPanel()->tool().name), stored.value("window/page").toString());
    QCOMPARE(user.services().settings.recentFiles(), stored.value("files/recent").toStringList());
    const Appearance theme = stored.value("window/theme") == "dark" ? Appearance::Dark : Appearance::Light;
    QVERIFY(user.services().settings.appearance() == theme);

    for (const QString tool : {"batch", "embed", "eval", "grow", "inspect", "overfit", "tree"}) {
        workspace.showTool(user.services().catalog.require(tool.toStdString()));
        const Json typed = Json::parse(stored.value("forms/" + tool).toString().toStdString());
        const Json shown = user.find<ParameterForm>().values();
        for (const auto& [name, value] : typed.items())
            QCOMPARE(toQt(shown.value(name, Json()).dump()), toQt(value.dump()));
    }
}

void ReleasedTest::historyOpensWhole()
{
    QFETCH_GLOBAL(QString, folder);
    Driver user;
    reopenWithStored(user, folder);
    user.window().workspace().showHistory();
    auto& list = user.find<HistoryList>();
    user.waitUntil([&] { return list.count() == 7; });
    for (int row = 0; row < list.count(); ++row) {
        list.setCurrentRow(row, QItemSelectionModel::ClearAndSelect);
        const Json stored = Json::parse(std::ifstream(list.selectedFiles().at(0)));
        user.waitUntil([&] { return stored.at("tool") == user.report().tool; });
        QCOMPARE(toQt(user.report().answer), toQt(stored.at("answer").get<std::string>()));
        QCOMPARE(user.report().charts.size(), stored.at("charts").size());
        for (const auto& [name, table] : stored.at("tables").items()) {
            QVERIFY(user.report().findTable(name));
            QCOMPARE(user.report().findTable(name)->rows.size(), table.at("rows").size());
        }
    }
}

} // namespace tensorbench::ui
