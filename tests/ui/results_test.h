// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <QObject>

namespace tensorbench::ui {

/// Exploring a result, and saving it.
class ResultsTest : public QObject {
    Q_OBJECT

private slots:
    void exampleRunsAndExports();
    void savingAsksBeforeItReplacesAnotherKindOfFile();
    void chartsAndTablesShareTheSelection();
    void aFollowUpStartsFromTheResultOnView();
    void textFollowsThePickedRow();
    void plotZoomsAndResets();
    void ownFlagsAreNamedAsFieldsInTablesAndPdfs();
};

} // namespace tensorbench::ui
