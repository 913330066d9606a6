// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <QObject>

namespace tensorbench::ui {

/// What all panels share: the queue, the history, the manual and the layout.
class WorkspaceTest : public QObject {
    Q_OBJECT

private slots:
    void cancelKeepsTheRowsAndEndsTheProcess();
    void jobsWaitTheirTurnAndLongWorkAsks();
    void helpOpensTheManualAtTheToolAndFollowsLinks();
    void historyComparesRenamesAndDeletes();
    void pageAndFormAreRestored();
    void everyPageFitsAndNamesItsControls();
};

} // namespace tensorbench::ui
