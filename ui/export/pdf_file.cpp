// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/export/pdf_file.h"

#include "core/base/installation.h"
#include "ui/support/strings.h"

namespace tensorbench::ui {

PdfFile::PdfFile(const QString& title, const QSizeF& pageSize)
{
    constexpr int pixelsPerInch = 96;
    m_buffer.open(QIODevice::WriteOnly);
    m_writer.setTitle(title);
    m_writer.setCreator("Tensorbench " + toQt(programVersion()));
    m_writer.setResolution(pixelsPerInch);
    m_writer.setPageLayout(
        {QPageSize(pageSize / pixelsPerInch, QPageSize::Inch), QPageLayout::Portrait, QMarginsF()});
    m_canvas.emplace(m_writer);
}

std::string PdfFile::finish()
{
    m_canvas.reset();
    return m_buffer.data().toStdString();
}

} // namespace tensorbench::ui
