// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/job/pdf_export.h"

#include <filesystem>
#include <vector>

// The two things that tensorbench-gui does. Each makes the QApplication, and returns the exit status.
namespace tensorbench::ui {

int runWindow(const std::vector<std::filesystem::path>& files);
/// Needs no display. Several reports give their comparison.
int renderPdf(const std::filesystem::path& output, const std::vector<std::filesystem::path>& reports,
              PdfTables tables);

/// Readies a new QApplication for the pages.
void prepareApplication();

} // namespace tensorbench::ui
