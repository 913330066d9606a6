// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <QObject>

namespace tensorbench::ui {

/// The settings and the history that the window of release 0.1.0 left behind.
class ReleasedTest : public QObject {
    Q_OBJECT

private slots:
    void initTestCase_data();
    void settingsAreRestored();
    void historyOpensWhole();
};

} // namespace tensorbench::ui
