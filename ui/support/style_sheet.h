// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/support/theme.h"

namespace tensorbench::ui {

/// A widget picks its look with the property `role`; see setRole().
QString styleSheetFor(const Theme& colors);

} // namespace tensorbench::ui
