// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/job/pdf_export.h"

#include "core/base/atomic_output.h"
#include "core/base/child_process.h"
#include "core/base/errors.h"
#include "core/base/installation.h"
#include "core/base/temporary_folder.h"

namespace tensorbench {

namespace fs = std::filesystem;

fs::path windowProgram()
{
    return programFolder() / "tensorbench-gui";
}

void renderPdf(const Paths& reports, const fs::path& pdf, PdfTables tables,
               const std::function<bool()>& shouldStop)
{
    std::vector<std::string> command{windowProgram(), "--render-pdf", "--worker", fs::absolute(pdf)};
    if (tables == PdfTables::Full)
        command.emplace_back("--full-tables");
    for (const fs::path& file : reports)
        command.push_back(fs::absolute(file));
    ChildProcess renderer({.command = command, .ownGroup = true});
    std::string lastLine;
    while (!renderer.outputEnded()) {
        if (shouldStop && shouldStop())
            throw Cancelled();
        if (const auto line = renderer.readLine(std::chrono::milliseconds(50)))
            lastLine = line->text;
    }
    if (const ExitStatus status = renderer.wait();
        status.signal != 0 || (status.code != 0 && lastLine.empty()))
        runFailed("Drawing {} ended with {}.", pdf.string(), status.describe());
    else if (status.code != 0)
        throw std::runtime_error(lastLine);
}

void writePdf(const Report& report, const fs::path& pdf, PdfTables tables,
              const std::function<bool()>& shouldStop)
{
    const TemporaryFolder folder;
    writeFileAtomically(folder.path() / "report.json", reportToJson(report));
    renderPdf({folder.path() / "report.json"}, pdf, tables, shouldStop);
}

} // namespace tensorbench
