// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/cli/terminal_run.h"

#include "app/cli/exports.h"
#include "app/cli/progress_line.h"
#include "core/base/atomic_output.h"
#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/job/parameters.h"
#include "core/job/worker.h"
#include "core/report/text_report.h"

#include <csignal>
#include <iostream>
#include <thread>

namespace tensorbench::cli {
namespace {

/// While it lives, Ctrl-C and its kin ask the job to stop and do not end this process.
class StopOnSignal {
public:
    StopOnSignal()
    {
        sigemptyset(&m_signals);
        for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
            // Under nohup, a hang-up stays ignored.
            struct sigaction current{};
            if (signal != SIGHUP ||
                (::sigaction(signal, nullptr, &current) == 0 && current.sa_handler != SIG_IGN))
                sigaddset(&m_signals, signal);
        }
        pthread_sigmask(SIG_BLOCK, &m_signals, nullptr);
        m_waiter = std::jthread([this] {
            int received = 0;
            sigwait(&m_signals, &received);
            m_source.request_stop();
        });
    }
    StopOnSignal(const StopOnSignal&) = delete;
    StopOnSignal& operator=(const StopOnSignal&) = delete;
    ~StopOnSignal()
    {
        pthread_kill(m_waiter.native_handle(), SIGINT);
        m_waiter.join();
        pthread_sigmask(SIG_UNBLOCK, &m_signals, nullptr);
    }

    std::stop_token token() const { return m_source.get_token(); }

private:
    sigset_t m_signals{};
    std::stop_source m_source;
    std::jthread m_waiter;
};

void showLive(const Json& event, const CommonOptions& options, ProgressLine& progress)
{
    const Json& kind = event.at("event");
    const auto say = [&](std::ostream& stream, const char* before, const char* after) {
        progress.clear();
        stream << before + printable(event.at("text").get<std::string>()) + after << std::flush;
    };
    if (kind == "text" && options.json != "-")
        say(std::cout, "", "");
    else if (kind == "warning")
        say(std::cerr, "warning: ", "\n");
    else if (kind == "log" && !options.quiet)
        say(std::cerr, "", "\n");
    else if ((kind == "progress" || kind == "estimate") && !options.quiet)
        progress.update(event);
}

Report runJob(const JobRequest& request, const CommonOptions& options)
{
    Report report;
    ProgressLine progress;
    const StopOnSignal stop;
    const auto receive = [&](const Json& event) {
        const std::size_t warningsBefore = report.warnings.size();
        report.apply(event);
        if (event.at("event") != "warning" || report.warnings.size() > warningsBefore)
            showLive(event, options, progress);
    };
    Worker().run(request, receive, stop.token());
    progress.clear();
    return report;
}

void printResult(const Report& report, const Manifest* tool, const CommonOptions& options)
{
    if (options.json != "-" && report.status != Status::BadInput && !(tool && tool->verbatimOutput)) {
        const std::string result =
            resultToText(report, tool ? tool->printedTables : std::vector<std::string>());
        std::cout << (report.text.empty() || result.empty() ? "" : "\n") << result << std::flush;
    }
    if (report.status == Status::Cancelled)
        std::cerr << "Cancelled.\n";
    else if (!report.error.empty())
        std::cerr << (report.status == Status::CheckFailed ? "check failed: " : "error: ")
                  << printable(report.error) << '\n';
}

} // namespace

int runInTerminal(const Manifest& tool, JobRequest request, const CommonOptions& options)
{
    checkExports(options, inputPaths(tool, request.parameters));
    if (!options.saveJob.empty()) {
        const Json parameters = withAbsolutePaths(tool, request.parameters, std::filesystem::current_path());
        writeFileAtomically(options.saveJob, jobFileText({tool.name, parameters, request.target}));
        return 0;
    }
    if (options.json.empty() && options.csv.empty() && options.pdf.empty())
        request.parameters.update(tool.withoutExport);
    const Report report = runJob(request, options);
    printResult(report, &tool, options);
    const bool exported = writeExports(report, options);
    return exitCode(exported ? report.status : Status::Failed);
}

int showReports(const std::vector<std::string>& files, const CommonOptions& options)
{
    if (files.size() > 1 && !(options.json.empty() && options.csv.empty()))
        badInput("--json and --csv take one report at a time. Only --pdf compares several.");
    checkExports(options, {files.begin(), files.end()});
    const Catalog catalog = Catalog::discover();
    CommonOptions withoutPdf = options;
    withoutPdf.pdf.clear();
    bool exported = true;
    for (const std::string& file : files) {
        const Report report = readReport(file);
        for (const std::string& warning : report.warnings)
            std::cerr << "warning: " << printable(warning) << '\n';
        if (options.json != "-")
            std::cout << (files.size() > 1 ? fmt::format("==> {} <==\n", file) : "")
                      << printable(report.text);
        printResult(report, catalog.find(report.tool), options);
        exported &= writeExports(report, withoutPdf);
    }
    if (!options.pdf.empty())
        renderPdf(files, options.pdf);
    return exitCode(exported ? Status::Ok : Status::Failed);
}

} // namespace tensorbench::cli
