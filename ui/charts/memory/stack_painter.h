// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/charts/memory/block_stack.h"
#include "ui/support/theme.h"

#include <QPainter>

namespace tensorbench::ui {

/// Paints the parts of a memory timeline into a plot's area.
struct StackPainter {
    /// The bands of spans lie under the area.
    static constexpr int bandHeight = 17;

    QPainter& painter;
    const BlockIndex& index;
    const Theme& colors;
    QRectF area;
    QRectF ranges; ///< The events and bytes on view. Its top() is the fewest bytes.

    void paintReserved(const BlockStack& stack) const;
    void paintStack(const BlockStack& stack) const;
    /// Fades what is painted so far, and draws these bytes for each column.
    void paintFound(const BlockStack& stack, const std::vector<ByteCount>& found) const;
    /// Also the title of the axis under them.
    void paintBands() const;
    void paintOutline(const BlockShape& shape, bool isBold) const;
    /// `top` is the height of the stack there.
    void paintMoment(Moment moment, ByteCount top) const;

private:
    double across(Moment moment) const;
    double up(ByteCount bytes) const;
    void fillShape(const BlockShape& shape, const QColor& color) const;
    void strokeShape(const BlockShape& shape, const QColor& color, const QPointF& offset) const;
};

} // namespace tensorbench::ui
