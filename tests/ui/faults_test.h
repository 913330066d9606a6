// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <QObject>

namespace tensorbench::ui {

/// The window survives faults and odd files, says what happened, and keeps earlier results.
class FaultsTest : public QObject {
    Q_OBJECT

private slots:
    void engineIsKilled();
    void diskIsFull();
    void folderIsReadOnly();
    void inputIsCutShortWhileOpen();
    void reportIsCutShortWhileTheWindowReadsIt();
    void markupAndFormulasStayText();
    void oversizedReportOpensWhole();
};

} // namespace tensorbench::ui
