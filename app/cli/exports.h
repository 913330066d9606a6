// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/cli/arguments.h"
#include "core/job/outputs.h"
#include "core/report/report.h"

namespace tensorbench::cli {

/// The files that --json, --csv, --pdf and --save-job write.
class Exports {
public:
    /// Throws BadInput for an export that is not allowed or could not be written, so that no run is wasted.
    Exports(const CommonOptions& options, Paths inputs, std::vector<OutputFile> toolOutputs);

    /// Writes every export that can be written, and reports the others. The PDF shows `reportFiles` if there
    /// are any. Returns the status to exit with, or Ok if the exports do not change it.
    Status write(const Report& report, const Paths& reportFiles = {}) const;

private:
    CommonOptions m_options;
    Paths m_spared; ///< The inputs and the other outputs, which no table's CSV file may replace.
    std::vector<std::pair<std::string, OutputGuard>> m_guards; ///< By flag.
};

} // namespace tensorbench::cli
