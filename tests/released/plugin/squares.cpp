// SPDX-License-Identifier: GPL-3.0-or-later
// A plugin that uses every member of the header of release 0.1.0. It must keep compiling unchanged.
#include <tensorbench/plugin.h>

namespace {

void listSquares(tensorbench::Job& job)
{
    const auto end = job.get<std::string>("end");
    if (end == "refuse")
        throw tensorbench::BadInput("Refused.");
    if (end == "fail")
        throw std::runtime_error("Failed.");
    if (end == "check")
        job.failCheck("Not square.");
    if (job.stopRequested())
        throw tensorbench::Cancelled();
    job.throwIfStopped();
    job.estimate(0.1);
    job.progress(0.5, "Squaring");
    job.log(job.has("remark") ? "A remark." : "No remark.");
    job.warn(job.find<std::string>("remark").value_or("Small."));
    job.print("Squares\n");
    job.environment("interface", tensorbench::pluginInterfaceVersion);
    job.table("squares", "Squares", {{"side"}, tensorbench::Column{"area", "B", "Area"}});
    job.chart({"areas", "line", "Areas", "squares", "side", {"area"}, "", {{"y_log", true}}});
    job.row("squares", {1, 1});
    for (int side = 2; side <= job.get<int>("count"); ++side)
        job.rows("squares", tensorbench::Json::array({{side, side * side}}));
    tensorbench::Json large = std::int64_t{1} << 60;
    tensorbench::makePortable(large);
    job.summary("large", large);
    job.headline({"room", "B", "Room"}, job.parameters().at("room"));
    job.answer("All square.");
}

} // namespace

TENSORBENCH_PLUGIN(listSquares)
