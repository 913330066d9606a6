// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <QString>

class QWidget;

namespace tensorbench::ui {

/// Shows the installed manual in a window of its own, at this page if it has one: "batch".
void showManual(QWidget& owner, const QString& page);

} // namespace tensorbench::ui
