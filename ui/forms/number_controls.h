// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/job/manifest.h"

class QLineEdit;
class QWidget;

// Other ways than typing to change a field's number. Each makes the line edit emit textEdited().
namespace tensorbench::ui {

/// Up and Down then step the number, and Page Up and Page Down double and halve it.
void stepWithKeys(QLineEdit* edit, const Parameter& parameter);
/// A slider that follows the text, and sets it.
QWidget* makeNumberSlider(QLineEdit* edit, const Parameter& parameter);

} // namespace tensorbench::ui
