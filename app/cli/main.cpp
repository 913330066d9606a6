// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/cli/card_offer.h"
#include "app/cli/doctor.h"
#include "app/cli/help.h"
#include "app/cli/piped_call.h"
#include "app/cli/setup.h"
#include "app/cli/terminal_run.h"
#include "core/base/errors.h"
#include "core/base/installation.h"
#include "core/base/text.h"
#include "core/job/given_defaults.h"
#include "core/job/parameters.h"
#include "core/job/value_warnings.h"
#include "core/job/worker_host.h"
#include "core/report/report.h"

#include <fmt/ranges.h>

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <csignal>
#include <iostream>

namespace tensorbench::cli {
namespace {

using Words = std::vector<std::string>;

/// `run` and `report` are described like tools, so that they share the parser and the help.
Manifest fileCommand(const std::string& name)
{
    const bool isRun = name == "run";
    Parameter file{.name = "file",
                   .type = ParameterType::Path,
                   .label = "The file",
                   .isList = !isRun,
                   .positional = true,
                   .required = true};
    file.help = isRun ? "A job file, from --save-job or the window's Save job, or a report to repeat."
                      : "A report, from --json or the window's history. --pdf compares several.";
    return {.name = name,
            .question = isRun ? "Run a saved job, or repeat a report." : "Show or export a saved report.",
            .parameters = {file}};
}

bool isFileCommand(const std::string& command)
{
    return command == "run" || command == "report";
}

Manifest manifestOf(const std::string& command)
{
    return isFileCommand(command) ? fileCommand(command) : requireTool(command);
}

int printHelp(const Words& words)
{
    if (!words.empty()) {
        std::cout << toolHelp(manifestOf(words[0]));
        return 0;
    }
    const Catalog catalog = Catalog::discover();
    std::cout << programHelp(catalog);
    for (const std::string& problem : catalog.problems)
        std::cerr << "warning: " << printable(problem) << '\n';
    return 0;
}

/// For shell completion: what may follow the words so far. Nothing means a file.
int printCompletions(const Words& words)
{
    Words candidates;
    if (words.empty()) {
        candidates = {"run", "report", "doctor", "setup"};
        for (const Manifest& tool : Catalog::discover().tools)
            candidates.push_back(tool.name);
    } else {
        const Manifest tool = manifestOf(words[0]);
        const auto previous = std::ranges::find(tool.parameters, words.back(), &Parameter::flag);
        if (words.size() == 1)
            candidates = flagsOf(tool);
        else if (previous != tool.parameters.end())
            candidates = previous->choices.empty() ? previous->suggestions : previous->choices;
    }
    std::cout << fmt::format("{}\n", fmt::join(candidates, "\n"));
    return 0;
}

int start(const Manifest& tool, JobRequest request, const CommonOptions& options, const Paths& jobFiles)
{
    if (options.force && request.parameters.value("force", Json()).is_boolean())
        request.parameters["force"] = true;
    if (!options.target.empty())
        request.target = options.target;
    if (tool.name == "doctor" && !isSet(request.parameters, "gpu"))
        badInput("Only `doctor --gpu` takes flags and makes a report. Add --gpu, or run `tensorbench doctor` "
                 "alone.");
    if (request.target.empty() && options.saveJob.empty() && tool.moduleFor(request.parameters).needsTorch)
        offerSetup();
    // A job that is only saved has no report to carry its warnings.
    for (const std::string& warning : options.saveJob.empty() ? Words() : request.warnings)
        std::cerr << "warning: " << printable(warning) << '\n';
    if (tool.name != "doctor")
        return runInTerminal(tool, std::move(request), options, jobFiles);
    const CardOffer offer(isSet(request.parameters, "save_card") && options.saveJob.empty());
    return runInTerminal(tool, std::move(request), options, jobFiles, offer);
}

int runCommand(const std::string& command, const Words& words, bool isPiped = false)
{
    const Manifest tool = manifestOf(command);
    auto [given, options] = parseArguments(tool, words);
    if (options.help)
        return printHelp({command});
    if (isPiped)
        acceptPipedCall(given, options);
    const Json parameters = withGivenDefaults(tool, given, resolveParameters(tool, given));
    // Exports obey the flag alone, and not the `force` in a job file.
    options.force |= parameters.value("force", Json()) == true;
    // --json /dev/stdout, where the shell has redirected that to a file.
    if (std::error_code missing; std::filesystem::equivalent(options.json, "/dev/stdout", missing) &&
                                 std::filesystem::is_regular_file(options.json))
        options.json = "-";
    if (!isFileCommand(command))
        return start(tool, {tool.name, parameters, "", valueWarnings(tool, given)}, options, {});
    if (command == "report")
        return showReports(parameters.at("file").get<Paths>(), options);
    Catalog catalog = Catalog::discover();
    catalog.tools.push_back(requireTool("doctor"));
    const auto jobFile = parameters.at("file").get<std::string>();
    const JobRequest request = readJobFile(catalog, jobFile);
    return start(catalog.require(request.tool), request, options, {jobFile});
}

int dispatch(const std::string& command, const Words& words)
{
    if (command == "worker")
        serveJobs();
    if (command == "--piped" && !words.empty())
        return runCommand(words[0], {words.begin() + 1, words.end()}, true);
    if (command == "help" || command == "--help" || command == "-h")
        return printHelp(words);
    if (command == "--version") {
        std::cout << "tensorbench " << programVersion() << '\n';
        return 0;
    }
    if (command == "complete")
        return printCompletions(words);
    if (command == "doctor" && words.empty())
        return runDoctor();
    return command == "setup" ? runSetup(words) : runCommand(command, words);
}

/// A reader that closed its pipe, as `head` does, has what it wanted. Any other failed write is an error.
int afterFlushing(int status)
{
    pollfd output{STDOUT_FILENO, 0, 0};
    if (std::cout.flush() || (::poll(&output, 1, 0) > 0 && (output.revents & (POLLERR | POLLHUP)) != 0))
        return status;
    std::cerr << "error: Writing to standard output failed.\n";
    return status > exitCode(Status::CheckFailed) ? status : exitCode(Status::Failed);
}

} // namespace
} // namespace tensorbench::cli

int main(int argc, char** argv)
{
    using namespace tensorbench;
    // A closed pipe, as after `| head`, or a file size limit must not cost the exports.
    static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
    static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
    // The next file that is opened would otherwise take the number of a closed standard stream.
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        if (::fcntl(stream, F_GETFD) < 0)
            ::open("/dev/null", O_RDONLY);
    }
    try {
        if (argc > 1)
            return cli::afterFlushing(cli::dispatch(argv[1], {argv + 2, argv + argc}));
        std::cerr << cli::programHelp(Catalog::discover());
        return exitCode(Status::BadInput);
    } catch (const std::bad_alloc&) {
        std::cerr << "error: There is not enough memory for this.\n";
        return exitCode(Status::Failed);
    } catch (const std::exception& error) {
        std::cerr << "error: " << printable(error.what()) << '\n';
        return exitCode(dynamic_cast<const BadInput*>(&error) ? Status::BadInput : Status::Failed);
    }
}
