// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/charts/canvas.h"

#include <qcustomplot.h>

namespace tensorbench::ui {

Canvas::Canvas(QPaintDevice& device) : m_painter(std::make_unique<QCPPainter>(&device))
{
    m_painter->setMode(QCPPainter::pmVectorized);
    m_painter->setMode(QCPPainter::pmNonCosmetic);
}

Canvas::~Canvas() = default;

QPainter& Canvas::painter()
{
    return *m_painter;
}

} // namespace tensorbench::ui
