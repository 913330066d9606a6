// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/cli/terminal_run.h"

#include "app/cli/exports.h"
#include "app/cli/progress_line.h"
#include "core/base/errors.h"
#include "core/base/stop_signals.h"
#include "core/base/text.h"
#include "core/job/dependencies.h"
#include "core/job/worker.h"
#include "core/report/text_report.h"

#include <iostream>
#include <thread>

namespace tensorbench::cli {
namespace {

void showLive(const Json& event, const CommonOptions& options, ProgressLine& progress)
{
    const Json& kind = event.at("event");
    const auto say = [&](std::ostream& stream, const char* before, const char* after) {
        progress.clear();
        stream << before + printable(event.at("text").get<std::string>()) + after << std::flush;
    };
    if (kind == "text" && !options.printsReport())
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
    // A signal handler may not request a stop itself.
    std::stop_source stop;
    const std::jthread watcher([&stop](const std::stop_token& ended) {
        while (!ended.stop_requested() && stopSignal == 0)
            std::this_thread::sleep_for(std::chrono::milliseconds(5));
        stop.request_stop();
    });
    const auto receive = [&](const Json& event) {
        const std::size_t warningsBefore = report.warnings.size();
        report.apply(event);
        if (event.at("event") != "warning" || report.warnings.size() > warningsBefore)
            showLive(event, options, progress);
    };
    Worker().run(request, receive, stop.get_token());
    // A signal that is sent to all of the job's processes may end one of them before the job can stop.
    if (stopSignal != 0 && report.status == Status::Failed)
        report.status = Status::Cancelled;
    progress.clear();
    return report;
}

void printResult(const Report& report, const Manifest* tool, const CommonOptions& options)
{
    if (!options.printsReport() && report.status != Status::BadInput && !(tool && tool->verbatimOutput)) {
        const std::string result =
            resultToText(report, tool ? tablesToPrint(*tool, report.parameters) : std::vector<std::string>());
        std::cout << (report.text.empty() || result.empty() ? "" : "\n") << result << std::flush;
    }
    if (report.status == Status::Cancelled)
        std::cerr << printable(
            fmt::format("Cancelled.{}{}\n", report.error.empty() ? "" : " ", report.error));
    else if (!report.error.empty())
        std::cerr << (report.status == Status::CheckFailed ? "check failed: " : "error: ")
                  << printable(report.error) << '\n';
}

} // namespace

int runInTerminal(const Manifest& tool, JobRequest request, const CommonOptions& options,
                  const Paths& jobFiles, const std::function<void(const Report&)>& afterwards)
{
    const std::vector<OutputFile> outputs = outputsOf(tool, request.parameters);
    requireDistinct(outputs, jobFiles);
    Paths inputs = filesRead(tool, request.parameters);
    inputs.insert(inputs.end(), jobFiles.begin(), jobFiles.end());
    const Exports exports(options, std::move(inputs), outputs);
    const bool wantsExport = !options.json.empty() || !options.csv.empty() || !options.pdf.empty();
    if (!options.saveJob.empty()) {
        writeJobFile(tool, request, options.saveJob);
        if (wantsExport)
            std::cerr << "warning: With --save-job nothing runs, so nothing is exported. Give --json, --csv "
                         "or --pdf to `tensorbench run`.\n";
        return 0;
    }
    if (!wantsExport && !options.isPiped)
        request.parameters.update(tool.withoutExport);
    // Signals stay caught until the exit, since `timeout` sends two. They still interrupt a blocked write.
    catchStopSignals(0);
    const Report report = runJob(request, options);
    printResult(report, &tool, options);
    const Status exported = exports.write(report);
    if (afterwards && stopSignal == 0)
        afterwards(report);
    return exitCode(exported == Status::Ok ? report.status : exported);
}

int showReports(const Paths& files, const CommonOptions& options)
{
    if (files.size() > 1 && !(options.json.empty() && options.csv.empty()))
        badInput("--json and --csv take one report at a time. Only --pdf compares several.");
    if (!options.saveJob.empty() || !options.target.empty())
        std::cerr << "warning: `report` runs nothing, so --save-job and --on have no effect. `tensorbench "
                     "run` takes a report, and these flags.\n";
    const Catalog catalog = Catalog::discover();
    Paths inputs = files;
    std::vector<Report> reports;
    for (const std::filesystem::path& file : files) {
        const Report& report = reports.emplace_back(readReport(file));
        if (const Manifest* tool = catalog.find(report.tool))
            std::ranges::move(filesRead(*tool, report.parameters), std::back_inserter(inputs));
    }
    const Exports exports(options, std::move(inputs), {});
    for (std::size_t i = 0; i < files.size(); ++i) {
        for (const std::string& warning : reports[i].warnings)
            std::cerr << "warning: " << printable(warning) << '\n';
        const std::string title = fmt::format("==> {} <==\n", replaceAll(files[i].string(), "\n", "\\n"));
        if (!options.printsReport())
            std::cout << printable((files.size() > 1 ? title : "") + reports[i].text);
        printResult(reports[i], catalog.find(reports[i].tool), options);
    }
    catchStopSignals(0);
    return exitCode(exports.write(reports.back(), files));
}

} // namespace tensorbench::cli
