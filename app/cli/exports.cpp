// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/cli/exports.h"

#include "core/base/atomic_output.h"
#include "core/base/errors.h"
#include "core/base/stop_signals.h"
#include "core/base/text.h"
#include "core/job/pdf_export.h"
#include "core/report/csv.h"

#include <iostream>

namespace tensorbench::cli {

namespace fs = std::filesystem;

Exports::Exports(const CommonOptions& options, Paths inputs, std::vector<OutputFile> toolOutputs)
    : m_options(options), m_spared(std::move(inputs))
{
    if (!options.pdf.empty() && !fs::exists(windowProgram()))
        badInput("--pdf needs tensorbench-gui, which this build lacks. Use --json, and export that on a "
                 "workstation.");
    if (options.pdf == "-" || options.csv == "-")
        badInput("Only --json writes to standard output. Give --csv a folder and --pdf a file.");
    std::vector<OutputFile> files{{"--json", options.json == "-" ? "" : options.json, "report"},
                                  {"--pdf", options.pdf, "pdf"},
                                  {"--save-job", options.saveJob, "job"}};
    for (const char* name : {summaryCsvName, runCsvName})
        files.push_back({"--csv", options.csv.empty() ? "" : fs::path(options.csv) / name, "csv"});
    std::erase_if(files, [](const OutputFile& file) { return file.path.empty(); });

    toolOutputs.insert(toolOutputs.end(), files.begin(), files.end());
    requireDistinct(toolOutputs, {});
    for (const OutputFile& file : files)
        m_guards.emplace_back(file.flag, OutputGuard(file, m_spared, options.force));
    for (const OutputFile& file : toolOutputs)
        m_spared.push_back(file.path);
}

Status Exports::write(const Report& report, const Paths& reportFiles) const
{
    Status outcome = Status::Ok;
    const auto attempt = [&](const std::string& flag, const std::string& destination, const auto& write) {
        // A refused job has no result, and must not replace the exports of an earlier one.
        if (destination.empty() || (report.status == Status::BadInput && reportFiles.empty()))
            return;
        try {
            for (const auto& [guarded, guard] : m_guards) {
                if (guarded == flag)
                    guard.recheck();
            }
            write(destination);
        } catch (const Cancelled&) {
            std::cerr << printable(fmt::format("Cancelled, so {} was not written.\n", destination));
            outcome = Status::Cancelled;
        } catch (const std::exception& error) {
            std::cerr << "error: " << printable(error.what()) << '\n';
            outcome = dynamic_cast<const BadInput*>(&error) ? Status::BadInput : Status::Failed;
        }
    };
    if (m_options.printsReport() && !(std::cout << reportToJson(report) << std::flush)) {
        std::cerr << "error: The report could not be written to standard output.\n";
        outcome = Status::Failed;
        std::cout.clear();
    }
    if (m_options.json != "-") {
        attempt("--json", m_options.json,
                [&](const fs::path& file) { writeFileAtomically(file, reportToJson(report)); });
    }
    attempt("--csv", m_options.csv, [&](const fs::path& folder) {
        for (const std::string& note : writeCsvFolder(report, folder, m_spared, m_options.force))
            std::cerr << "warning: " << printable(note) << '\n';
    });
    attempt("--pdf", m_options.pdf, [&](const fs::path& file) {
        // Only a new Ctrl-C abandons the PDF. After SIGTERM, a scheduler leaves time to save the results.
        int interrupt = SIGINT;
        stopSignal.compare_exchange_strong(interrupt, SIGTERM);
        const auto shouldStop = [] { return stopSignal == SIGINT; };
        const PdfTables tables = m_options.fullTables ? PdfTables::Full : PdfTables::Short;
        reportFiles.empty() ? writePdf(report, file, tables, shouldStop)
                            : renderPdf(reportFiles, file, tables, shouldStop);
    });
    return outcome == Status::Ok && stopSignal != 0 ? Status::Cancelled : outcome;
}

} // namespace tensorbench::cli
