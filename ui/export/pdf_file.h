// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/charts/canvas.h"

#include <QBuffer>
#include <QPdfWriter>

#include <optional>

namespace tensorbench::ui {

/// A PDF made in memory, whose unit is the screen's pixel: a 96th of an inch.
class PdfFile {
public:
    PdfFile(const QString& title, const QSizeF& pageSize);

    Canvas& canvas() { return *m_canvas; }
    void newPage() { m_writer.newPage(); }
    /// The file's bytes. Nothing can be painted afterwards.
    std::string finish();

private:
    QBuffer m_buffer;
    QPdfWriter m_writer{&m_buffer};
    std::optional<Canvas> m_canvas;
};

} // namespace tensorbench::ui
