// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <QObject>

namespace tensorbench::ui {

/// Filling in a form, and repeating it elsewhere.
class FormsTest : public QObject {
    Q_OBJECT

private slots:
    void badValueIsExplainedInPlace();
    void previewFollowsTheFormOutsideTheHistory();
    void gridShowsThenReplacesTheFile();
    void gridKeepsNumbersWholeAndJobsAsTheyAreSpelled();
    void exampleShowsItsOutputAndOverwritesNothing();
    void fieldWithoutEffectIsGreyed();
    void commandAndJobRepeatTheForm();
    void targetsAreOffered();
};

} // namespace tensorbench::ui
