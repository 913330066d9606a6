// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/job/job_files.h"
#include "core/report/report.h"

#include <functional>

// Has `tensorbench-gui` draw a PDF, in a child process that ends with its caller. The caller has already
// checked that the file may be replaced.
namespace tensorbench {

/// Whether a PDF cuts or leaves out long tables.
enum class PdfTables { Short, Full };

std::filesystem::path windowProgram();

/// One PDF of these report files, which compares them if there are several. Throws Cancelled once
/// `shouldStop` returns true.
void renderPdf(const Paths& reports, const std::filesystem::path& pdf, PdfTables tables,
               const std::function<bool()>& shouldStop);
void writePdf(const Report& report, const std::filesystem::path& pdf, PdfTables tables,
              const std::function<bool()>& shouldStop = {});

} // namespace tensorbench
