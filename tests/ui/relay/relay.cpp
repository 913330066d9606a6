// SPDX-License-Identifier: GPL-3.0-or-later
#include <tensorbench/plugin.h>

#include <chrono>
#include <filesystem>
#include <fstream>
#include <thread>

namespace {

using namespace tensorbench;

/// GATE.waiting exists while the run waits.
void waitAtGate(const Job& job, const std::string& gate)
{
    std::ofstream(gate + ".waiting") << "waiting";
    while (!std::filesystem::exists(gate) && !job.stopRequested())
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
    std::filesystem::remove(gate + ".waiting");
    job.throwIfStopped();
}

void relay(Job& job)
{
    if (job.has("gate"))
        waitAtGate(job, job.get<std::string>("gate"));
    if (job.has("save"))
        std::ofstream(job.get<std::string>("save")) << "saved";
    for (const Json& offer : Json::parse(job.find<std::string>("offers").value_or("[]")))
        job.offer(offer.at(0), offer.at(1), offer.at(2));
    const auto length = job.get<std::int64_t>("length");
    job.summary("kind", job.find<std::string>("card").value_or("new"));
    job.headline({"length"}, length);
    job.answer((job.get<bool>("quick") ? "Previewed --length " : "Ran --length ") + std::to_string(length) +
               ".");
}

} // namespace

TENSORBENCH_PLUGIN(relay)
