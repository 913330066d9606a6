// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/job/catalog.h"
#include "core/job/pdf_export.h"
#include "core/report/report.h"

namespace tensorbench::ui {

/// A report as paginated vector PDF: answer, assumptions, plots and tables. It draws with
/// widgets, so it is for the GUI thread of a program that has nothing else to do.
std::string reportPdf(const Catalog& catalog, Report report, PdfTables tables);

} // namespace tensorbench::ui
