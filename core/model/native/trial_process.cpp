// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/native/trial_process.h"

#include "core/base/child_process.h"
#include "core/base/errors.h"
#include "core/base/installation.h"
#include "core/base/json_text.h"
#include "core/job/libtorch.h"

#include <algorithm>
#include <csignal>

namespace tensorbench::memory {
namespace {

using Environment = std::map<std::string, std::string>;

/// LibTorch is found at run time, and a trial must use the one that traces.
std::string libraryPath()
{
    const std::string others = environmentVariable("LD_LIBRARY_PATH").value_or("");
    return (findLibTorch().value() / "lib").string() + (others.empty() ? "" : ":" + others);
}

/// The reply of a fresh process, or nothing if the system killed it.
std::optional<Json> askTrialProgram(const RunContext& context, const Json& request, Environment environment)
{
    environment["LD_LIBRARY_PATH"] = libraryPath();
    ChildProcess process(
        {.command = {(builtInPluginsFolder() / "batch/batch-trial").string()}, .environment = environment});
    process.send(jsonText(request) + "\n");
    Json reply;
    while (!process.outputEnded()) {
        context.throwIfStopped();
        const std::optional<ChildProcess::Line> line = process.readLine(std::chrono::milliseconds(50));
        if (line && !line->fromStandardError && line->text.starts_with('{'))
            reply = parseJson(line->text).value_or(nullptr);
        else if (line)
            context.log(line->text);
    }
    const ExitStatus status = process.wait();
    context.throwIfStopped();
    if (status.signal == SIGKILL)
        return std::nullopt;
    if (!reply.is_object())
        runFailed("A trial ended with {} and no result. The log has its output.", status.describe());
    if (reply.contains("error"))
        runFailed("A trial failed: {}", reply.at("error").get<std::string>());
    return reply;
}

/// Makes the caching allocator enforce the limit, and keeps the user's other settings for it.
Environment allocatorSettings(const Settings& settings, const Target& target)
{
    if (!target.isGpu())
        return {};
    const std::string own = allocatorConfig(settings);
    const double fraction = static_cast<double>(target.tensorLimit()) / static_cast<double>(target.cardBytes);
    return {
        {"PYTORCH_CUDA_ALLOC_CONF", fmt::format("{}{}per_process_memory_fraction:{:.12f}", own,
                                                own.empty() ? "" : ",", std::clamp(fraction, 1e-9, 1.0))}};
}

} // namespace

Trial measureInProcess(const Settings& settings, std::int64_t batch, const Target& target,
                       const Json& details, const RunContext& context)
{
    Json request = trialRequest(settings, batch, target);
    request.update(details);
    const KillWatch kills;
    const std::optional<Json> reply = askTrialProgram(context, request, allocatorSettings(settings, target));
    return reply ? trialOfReply(*reply, batch, target) : kills.killedTrial(batch, target);
}

Json describeGpuInProcess(const std::string& device, const RunContext& context)
{
    const std::optional<Json> card = askTrialProgram(context, {{"device", device}, {"describe", true}}, {});
    if (!card)
        runFailed("The process that opens {} was killed.", device);
    return *card;
}

} // namespace tensorbench::memory
