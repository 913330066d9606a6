// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/cli/exports.h"

#include "core/base/atomic_output.h"
#include "core/base/child_process.h"
#include "core/base/errors.h"
#include "core/base/file_kind.h"
#include "core/base/installation.h"
#include "core/base/temporary_folder.h"
#include "core/base/text.h"
#include "core/report/csv.h"

#include <algorithm>
#include <iostream>

namespace tensorbench::cli {
namespace {

namespace fs = std::filesystem;

fs::path windowProgram()
{
    return programFolder() / "tensorbench-gui";
}

/// Whether the file is the input, or is another part of the model that the input names.
bool belongsTo(const fs::path& file, const fs::path& input)
{
    std::error_code missing;
    const std::string name = lowerCase(file.filename().string());
    const bool isPartOfModel =
        isNamedAsWeights(file) || name == "config.json" || name == "tokenizer.json" || isShardIndexName(file);
    const bool namesModelFile = isNamedAsWeights(input) || isShardIndexName(input);
    const fs::path folder =
        namesModelFile && !fs::is_directory(input, missing) ? fs::absolute(input).parent_path() : input;
    return fs::equivalent(file, input, missing) ||
           (isPartOfModel && fs::exists(file, missing) &&
            fs::equivalent(fs::absolute(file).parent_path(), folder, missing));
}

void writeJson(const Report& report, const std::string& file)
{
    if (file != "-")
        writeFileAtomically(file, reportToJson(report));
    else if (!(std::cout << reportToJson(report) << std::flush))
        runFailed("The report could not be written to standard output.");
}

void writePdf(const Report& report, const std::string& file)
{
    const TemporaryFolder folder;
    const fs::path reportFile = folder.path() / "report.json";
    writeFileAtomically(reportFile, reportToJson(report));
    renderPdf({reportFile}, file);
}

} // namespace

void checkExportFile(const std::string& file, const std::vector<fs::path>& inputs)
{
    if (file.empty() || file == "-")
        return;
    requireWritable(file);
    if (std::ranges::any_of(inputs, [&](const fs::path& input) { return belongsTo(file, input); }))
        badInput("{} is an input of this run, and would be overwritten. Choose another name.", file);
}

void checkExports(const CommonOptions& options, const std::vector<fs::path>& inputs)
{
    if (!options.pdf.empty() && !fs::exists(windowProgram()))
        badInput("--pdf needs tensorbench-gui, which this build lacks. Use --json, and export that on a "
                 "workstation.");
    if (options.pdf == "-" || options.csv == "-")
        badInput("Only --json writes to standard output. Give --csv a folder and --pdf a file.");
    for (const std::string& file : {options.json, options.pdf, options.saveJob})
        checkExportFile(file, inputs);
    if (!options.csv.empty())
        requireWritable(fs::path(options.csv) / "summary.csv");
}

bool writeExports(const Report& report, const CommonOptions& options)
{
    bool allWritten = true;
    const auto attempt = [&](const std::string& destination, const auto& write) {
        try {
            if (!destination.empty())
                write(report, destination);
        } catch (const std::exception& error) {
            std::cerr << "error: " << printable(error.what()) << '\n';
            allWritten = false;
        }
    };
    // A refused job has no result, and must not replace the exports of an earlier one.
    if (report.status == Status::BadInput) {
        attempt(options.json == "-" ? "-" : "", writeJson);
        return allWritten;
    }
    attempt(options.json, writeJson);
    attempt(options.csv, writeCsvFolder);
    attempt(options.pdf, writePdf);
    return allWritten;
}

void renderPdf(const std::vector<std::string>& reportFiles, const std::string& pdf)
{
    std::vector<std::string> command{windowProgram(), "--render-pdf", fs::absolute(pdf)};
    for (const std::string& file : reportFiles)
        command.push_back(fs::absolute(file));
    ChildProcess renderer({command, {{"QT_QPA_PLATFORM", "offscreen"}}});
    std::string said;
    while (!renderer.outputEnded()) {
        if (const auto line = renderer.readLine(std::chrono::seconds(1)))
            said += '\n' + line->text;
    }
    if (const ExitStatus status = renderer.wait(); !status.succeeded())
        runFailed("{} was not written ({}).{}", pdf, status.describe(), said);
}

} // namespace tensorbench::cli
