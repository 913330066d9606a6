// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/support/theme.h"

#include <QIcon>

#include <string_view>

namespace tensorbench::ui {

/// A line drawing that is sharp at any size and follows the theme. An unknown name gives a generic one.
QIcon lineIcon(std::string_view name, QColor Theme::* color = &Theme::muted);
void paintIcon(QPainter& painter, std::string_view name, const QRectF& area, const QColor& color);

} // namespace tensorbench::ui
