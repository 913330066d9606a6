// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <QPainter>

#include <memory>

class QCPPainter;

namespace tensorbench::ui {

/// Paints on a PDF or an image. It owns the kind of painter that QCustomPlot needs, and keeps that
/// library's large header from its users. Painting ends when it is destroyed.
class Canvas {
public:
    explicit Canvas(QPaintDevice& device);
    ~Canvas();

    QPainter& painter();
    QCPPainter& plotPainter() { return *m_painter; }

private:
    std::unique_ptr<QCPPainter> m_painter;
};

} // namespace tensorbench::ui
