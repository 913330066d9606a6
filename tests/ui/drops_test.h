// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <QObject>

namespace tensorbench::ui {

/// What the window does with a dropped file.
class DropsTest : public QObject {
    Q_OBJECT

private slots:
    void droppedCheckpointIsShownAndOffered();
    void droppedSnapshotIsExplainedAtOnce();
    void droppedTrainingConfigGoesToBatch();
    void dropOnAFieldFillsItAndUnknownFilesAreNamed();
    void droppedCodeWaitsForConsent();
    void droppedReportOpens();
    void droppedRequestsGoToEmbeddings();
};

} // namespace tensorbench::ui
