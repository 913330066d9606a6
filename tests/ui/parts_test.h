// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <QObject>

namespace tensorbench::ui {

/// The window's logic that needs no window.
class PartsTest : public QObject {
    Q_OBJECT

private slots:
    void ticksAreRoundInTheirUnit();
    void seriesSkipWhatCannotBeDrawn();
    void zerosGetNoNegativeTicks();
    void flameSurvivesDepthAndCycles();
    void pathTreeIsASoundModel();
    void tableSortsFiltersAndGrows();
    void comparisonOverlaysAndListsDifferences();
    void comparisonLeadsWithAnswersAndKeepsEachRunApart();
    void cachedModelsGoByTheirRepository();
    void filesGoToTheirHomeTool();
};

} // namespace tensorbench::ui
