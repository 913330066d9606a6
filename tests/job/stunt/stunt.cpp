// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/child_process.h"
#include "core/base/errors.h"
#include "core/base/input_file.h"

#include <csignal>
#include <iostream>
#include <limits>
#include <thread>

namespace tensorbench {
namespace {

/// Starts a process of its own and waits, either for a stop request or for ever.
void linger(const Job& job, bool heedsStop)
{
    const ChildProcess helper({{"sleep", "600"}});
    job.log(fmt::format("lingering {} {}", ::getpid(), helper.pid()));
    while (!(heedsStop && job.stopRequested()))
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
    job.summary("saw_stop", true);
    throw Cancelled();
}

void flood(const Job& job)
{
    for (int line = 0; line < job.get<int>("count"); ++line)
        job.log(fmt::format("line {}", line));
    job.log(std::string(1 << 20, 'x'));
}

void perform(Job& job)
{
    job.table("cells", "Cells", {{"name"}, {"value"}});
    job.row("cells", {"=1+1", (std::int64_t{1} << 53) + 1});
    job.row("cells", {"a,\"b\"\nc", std::numeric_limits<double>::infinity()});
    job.row("cells", {"<b>x", -0.5});
    job.chart(
        {.id = "cells", .kind = "bar", .title = "Values", .table = "cells", .x = "name", .y = {"value"}});
    job.headline({"peak_bytes", "B", "Peak"}, 3 << 20);
    job.answer("All is well.");
    std::cout << "stray output\n" << std::flush;
    if (const auto file = job.find<std::filesystem::path>("file"))
        job.summary("content", readTextFile(is_directory(*file) ? *file / "inner/part.txt" : *file));

    // Stages a folder in the way that grow does.
    if (const auto out = job.find<std::filesystem::path>("out"))
        create_directories(out->parent_path() /
                           fmt::format(".{}.partial-{}/inner", out->filename().string(), ::getpid()));

    const auto act = job.get<std::string>("act");
    if (act == "fail_check")
        job.failCheck("it wobbles");
    else if (act == "refuse")
        badInput("not like this");
    else if (act == "throw")
        runFailed("it broke");
    else if (act == "crash")
        static_cast<void>(std::raise(SIGKILL));
    else if (act == "bad_row")
        job.row("cells", {1, 2, 3});
    else if (act == "flood")
        flood(job);
    else if (act == "wait" || act == "hang")
        linger(job, act == "wait");
}

} // namespace
} // namespace tensorbench

TENSORBENCH_PLUGIN(tensorbench::perform)
