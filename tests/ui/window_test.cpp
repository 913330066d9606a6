// SPDX-License-Identifier: GPL-3.0-or-later
#include "tests/ui/driver.h"
#include "tests/ui/drops_test.h"
#include "tests/ui/faults_test.h"
#include "tests/ui/forms_test.h"
#include "tests/ui/parts_test.h"
#include "tests/ui/released_test.h"
#include "tests/ui/results_test.h"
#include "tests/ui/small_disk.h"
#include "tests/ui/workspace_test.h"

#include <QApplication>

int main(int count, char** arguments)
{
    using namespace tensorbench::ui;
    // On a crash Qt Test would attach a debugger, which can leave the process stopped for good.
    qputenv("QTEST_DISABLE_STACK_DUMP", "1");
    SmallDisk::prepareProcess();
    const QApplication application(count, arguments);
    PartsTest parts;
    FaultsTest faults;
    ReleasedTest released;
    DropsTest drops;
    FormsTest forms;
    ResultsTest results;
    WorkspaceTest workspace;
    return runSuites({&parts, &faults, &released, &drops, &forms, &results, &workspace}, count, arguments);
}
