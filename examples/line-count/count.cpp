// SPDX-License-Identifier: GPL-3.0-or-later
#include <tensorbench/plugin.h>

#include <fstream>
#include <map>

namespace {

void countLines(tensorbench::Job& job)
{
    const auto path = job.get<std::string>("file");
    std::ifstream file(path);
    if (!file)
        throw tensorbench::BadInput(path + ": cannot be read. Check the path.");

    std::map<std::size_t, std::int64_t> linesByLength;
    std::int64_t total = 0;
    for (std::string line; std::getline(file, line);) {
        job.throwIfStopped();
        if (line.empty() && job.get<bool>("skip_blank"))
            continue;
        ++linesByLength[line.size()];
        ++total;
    }

    job.table("lengths", "Lines by length", {{"length", "B"}, {"lines"}});
    job.chart({.id = "lengths",
               .kind = "bar",
               .title = "Lines by length",
               .table = "lengths",
               .x = "length",
               .y = {"lines"}});
    for (const auto& [length, lines] : linesByLength)
        job.row("lengths", {length, lines});
    job.headline({"lines"}, total);
    job.answer("The file has " + std::to_string(total) + " lines.");
}

} // namespace

TENSORBENCH_PLUGIN(countLines)
