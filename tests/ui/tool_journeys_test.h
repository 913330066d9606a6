// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <QObject>

namespace tensorbench::ui {

/// A first minute with the shipped tools.
class ToolJourneysTest : public QObject {
    Q_OBJECT

private slots:
    void init();
    void batchExampleLeavesNoLimitAndRemediesApply();
    void foundTreeIsTimedAndSaved();
    void growProposesASizeAndLeadsOn();
    void noExampleOutlastsItsInput();
    void rareSettingsAreOutOfSight();
};

} // namespace tensorbench::ui
