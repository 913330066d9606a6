// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/errors.h"
#include "core/base/mapped_file.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "plugins/common/timeline_report.h"
#include "plugins/memory/snapshot_study.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <tuple>

namespace tensorbench::snapshot {
namespace {

/// The chart stays responsive up to about this many.
constexpr std::size_t mostBlocksDrawn = 500'000;

std::string deviceName(const Device& device)
{
    return fmt::format("cuda:{}", device.index);
}

const Device& namedDevice(const Recording& recording, const std::string& name, const std::string& path)
{
    const std::string typed = lowerCase(trimmed(name));
    std::vector<std::string> names;
    for (const Device& device : recording.devices) {
        if (typed == deviceName(device) || typed == std::to_string(device.index))
            return device;
        names.push_back(deviceName(device));
    }
    badInput("{} has no device '{}'. It has {}.", path, name, fmt::join(names, ", "));
}

/// Lists the devices, and returns the one that ran out, or else the one with the highest peak.
const Device& surveyDevices(const Job& job, const Recording& recording)
{
    const Device* chosen = &recording.devices.front();
    if (recording.devices.size() == 1)
        return *chosen;
    job.table("devices", "Devices",
              {{"device", "", "Device"},
               {"peak_bytes", "B", "Peak in tensors"},
               {"reserved_bytes", "B", "Peak reserved"},
               {"events", "", "Events"},
               {"out_of_memory_events", "", "Out of memory"}});
    std::tuple<bool, bool, std::int64_t> highest{};
    for (const Device& device : recording.devices) {
        const History history = reconstructHistory(device);
        const std::int64_t peak = history.timeline.peak().bytes, failures = device.count(Action::OutOfMemory);
        job.row("devices", {deviceName(device), peak,
                            history.timeline.reserved.empty() ? Json() : Json(history.mostReservedUntil()),
                            device.events.size(), failures});
        if (const std::tuple rank(failures > 0, device.hasHistory(), peak); rank > highest)
            std::tie(chosen, highest) = std::tuple(&device, rank);
    }
    return *chosen;
}

const Device& chooseDevice(const Job& job, const Recording& recording, const std::string& path)
{
    if (recording.devices.empty())
        badInput("{} holds no GPU memory and no history. {}", path, howToRecord);
    const Device& likeliest = surveyDevices(job, recording);
    const auto name = job.find<std::string>("device");
    const Device& device = name ? namedDevice(recording, *name, path) : likeliest;
    const bool isFinal = job.get<bool>("final_state");
    if (!device.hasHistory() && !isFinal)
        badInput(
            "{} has no history of allocations{}. {} --final-state describes the blocks that it does hold.",
            path, name ? " on " + deviceName(device) : "", howToRecord);
    if (!name && recording.devices.size() > 1)
        job.warn(
            fmt::format("The snapshot has {} devices. This explains {}, which {}; --device chooses another.",
                        recording.devices.size(), deviceName(device),
                        device.count(Action::OutOfMemory) > 0 ? "ran out of memory" : "used the most"));
    for (const Device& other : recording.devices) {
        if (&other != &device && (other.hasHistory() || isFinal))
            job.offer("Explain " + deviceName(other), "", {{"device", deviceName(other)}});
    }
    return device;
}

void requirePlausibleCard(const Study& study)
{
    std::int64_t known = study.explanation.history().mostReservedUntil();
    for (const Failure& failure : study.explanation.failures())
        known = std::max(known, failure.availableBytes());
    // The error message rounds the capacity.
    if (study.cardBytes > 0 && study.cardBytes < known - known / 100)
        badInput(
            "--card-memory is {}, but the snapshot shows at least {} on {}. Give the total capacity from the "
            "error message, in GiB.",
            formatBytes(static_cast<double>(study.cardBytes)), formatBytes(static_cast<double>(known)),
            deviceName(study.device));
}

void showTimeline(const Job& job, const Study& study)
{
    job.progress(-1, "Drawing the timeline");
    const Timeline timeline = study.explanation.describedTimeline(mostBlocksDrawn);
    if (const std::size_t all = study.explanation.history().sources.size(); all > timeline.blocks.size())
        job.warn(fmt::format("The timeline leaves out the {} smallest and briefest of {} blocks. The figures "
                             "count them all.",
                             all - timeline.blocks.size(), all));
    memory::TimelineView view{.title = "Memory on " + deviceName(study.device),
                              .framesTitle = "Python stack"};
    for (const Failure& failure : study.explanation.failures())
        view.guides.push_back({{"label", "Out of memory"}, {"x", failure.event}});
    if (study.cardBytes > 0)
        view.guides.push_back({{"label", "Card"}, {"y", study.cardBytes}});
    sendTimeline(job, timeline, view);
}

void explainSnapshot(Job& job)
{
    const auto path = job.get<std::string>("snapshot");
    job.progress(-1, "Reading the snapshot");
    Recording recording = readRecording(MappedFile(path).text(), path);
    job.throwIfStopped();
    if (job.get<bool>("final_state")) {
        for (Device& device : recording.devices)
            device.events.clear();
    }
    if (!recording.unknownAction.empty())
        job.warn(fmt::format("Events of the unknown kind '{}' were ignored.", recording.unknownAction));

    const Device& device = chooseDevice(job, recording, path);
    const Origins origins(recording);
    const std::int64_t cardBytes = job.find<std::int64_t>("card_memory").value_or(0);
    const Explanation explanation(recording, device, origins, cardBytes);
    const Timeline::Level peak = explanation.history().timeline.peak();
    const Study study{
        device,   origins, explanation, peak, explanation.holdersAt(peak.event), explanation.growingHolders(),
        cardBytes};
    requirePlausibleCard(study);
    job.answer((recording.devices.size() > 1 ? deviceName(device) + ": " : "") + answerFor(study));
    for (const std::string& warning : warningsFor(study))
        job.warn(warning);
    // The timeline is the first chart.
    if (!job.get<bool>("text_only"))
        showTimeline(job, study);
    showFindings(job, study);
}

} // namespace
} // namespace tensorbench::snapshot

TENSORBENCH_PLUGIN(tensorbench::snapshot::explainSnapshot)
