// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/report/report.h"
#include "ui/export/pdf_file.h"

namespace tensorbench::ui {

/// Sets text and tables down A4 pages, and starts a new page when one is full.
class PageFlow {
public:
    static constexpr int width = 690;
    static constexpr int pageRoom = 1005;

    explicit PageFlow(const QString& title);

    Canvas& canvas() { return m_file.canvas(); }
    /// The next strip of this height, on a new page if need be.
    QRect take(int height);
    int roomLeft() const { return pageRoom - m_used; }
    void skip(int height) { m_used += height; }
    void paragraph(const QString& text, const QFont& font, const QColor& color);
    /// Stays on one page with this much of what follows.
    void heading(const QString& text, int keptWith = 70);
    /// Columns without titles get no header. A long, narrow table is set in several strips.
    void table(const Table& table);
    std::string finish() { return m_file.finish(); }

private:
    void makeRoom(int height);
    void drawFooter();

    QString m_title;
    PdfFile m_file;
    int m_page = 1;
    int m_used = 0;
};

} // namespace tensorbench::ui
