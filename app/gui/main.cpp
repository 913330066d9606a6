// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/errors.h"
#include "core/base/installation.h"
#include "core/base/text.h"
#include "core/job/outputs.h"
#include "core/report/report.h"
#include "ui/application.h"

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <thread>

namespace {

using namespace tensorbench;

constexpr auto usage = R"(Usage: tensorbench-gui [FILE...]
       tensorbench-gui --render-pdf [--force] [--full-tables] OUT.pdf REPORT.json...

Opens the window, and in it any checkpoints, trees, reports or jobs that are named.
With --render-pdf it needs no display, and writes a report, or the comparison of several, as a PDF.
)";

/// A renderer that another Tensorbench process started leaves signals to that caller, and ends with it.
void followCaller()
{
    static_cast<void>(std::signal(SIGTERM, SIG_IGN));
    std::thread([] {
        char byte = 0;
        std::ignore = ::read(STDIN_FILENO, &byte, 1);
        ::_exit(exitCode(Status::Cancelled));
    }).detach();
}

/// The wheel and the archive bring their fonts, because a server may have none.
void useBundledFonts()
{
    const auto config = programFolder().parent_path() / "lib/tensorbench/window/fonts.conf";
    if (std::filesystem::exists(config))
        ::setenv("FONTCONFIG_FILE", config.c_str(), 0);
}

int run(const std::vector<std::string>& arguments)
{
    bool rendersPdf = false;
    bool force = false;
    bool isWorker = false;
    PdfTables tables = PdfTables::Short;
    bool takesOptions = true;
    std::vector<std::filesystem::path> files;
    for (const std::string& argument : arguments) {
        if (!takesOptions || !argument.starts_with('-')) {
            files.push_back(std::filesystem::absolute(argument.empty() ? "." : argument));
        } else if (argument == "--help" || argument == "-h" || argument == "--version") {
            fmt::print("{}", argument == "--version" ? "tensorbench-gui " + programVersion() + "\n" : usage);
            return 0;
        } else if (argument == "--render-pdf") {
            rendersPdf = true;
        } else if (argument == "--force") {
            force = true;
        } else if (argument == "--full-tables") {
            tables = PdfTables::Full;
        } else if (argument == "--worker") {
            isWorker = true;
        } else if (argument == "--") {
            takesOptions = false;
        } else {
            badInput("There is no option {}.\n\n{}", argument, usage);
        }
    }
    if (!rendersPdf && tables == PdfTables::Full)
        badInput("--full-tables needs --render-pdf.");
    if (!rendersPdf)
        return ui::runWindow(files);
    if (files.size() < 2)
        badInput("--render-pdf needs the PDF's name, and then at least one report.");
    const Paths reports(files.begin() + 1, files.end());
    if (isWorker)
        followCaller();
    else
        const OutputGuard allowed({"--render-pdf", files.front(), "pdf"}, reports, force);
    return ui::renderPdf(files.front(), reports, tables);
}

} // namespace

int main(int count, char** arguments)
{
    try {
        useBundledFonts();
        return run({arguments + 1, arguments + count});
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", printable(error.what()).c_str());
        return exitCode(dynamic_cast<const BadInput*>(&error) ? Status::BadInput : Status::Failed);
    }
}
