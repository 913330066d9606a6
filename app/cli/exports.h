// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/cli/arguments.h"
#include "core/report/report.h"

namespace tensorbench::cli {

/// Throws BadInput for an export that could not be written, so that no run is wasted on it.
void checkExportFile(const std::string& file, const std::vector<std::filesystem::path>& inputs);
void checkExports(const CommonOptions& options, const std::vector<std::filesystem::path>& inputs);

/// Writes every export that can be written. Reports the others, and returns false if there are any.
bool writeExports(const Report& report, const CommonOptions& options);

/// One PDF of these report files: a comparison where there are several.
void renderPdf(const std::vector<std::string>& reportFiles, const std::string& pdf);

} // namespace tensorbench::cli
