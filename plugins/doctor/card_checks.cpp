// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/doctor/card_checks.h"

#include "core/base/errors.h"
#include "core/base/optional_json.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/job/libtorch.h"
#include "core/model/python/interpreter.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

namespace tensorbench::doctor {
namespace {

constexpr std::int64_t mebibyte = 1 << 20;

/// Prints the versions, and then PyTorch's folder. It imports none of the libraries.
constexpr const char* versionPrinter = R"(
import sys
sys.path = [entry for entry in sys.path if entry]
from importlib.metadata import version
from importlib.util import find_spec
names = [name for name in ("torch", "transformers", "peft") if find_spec(name)]
print(sys.version.split()[0], "with", ", ".join(f"{name} {version(name)}" for name in names))
print(find_spec("torch").submodule_search_locations[0])
)";

std::string describeInterpreter(const CheckRun& run)
{
    try {
        const std::string python =
            models::findInterpreter({"torch", "transformers"}, std::nullopt, models::Releases::ForSizing);
        const auto lines = run.linesOf({python, "-B", "-c", versionPrinter});
        if (!lines || lines->size() < 2)
            return python + ", whose versions are unknown";
        return fmt::format("{}; the {} build of PyTorch", lines->end()[-2],
                           readTorchBuild(lines->back()).name());
    } catch (const BadInput&) {
        return "none with torch and transformers";
    }
}

/// Gives the number of the card to test. `auto` never falls back to the CPU here.
int findCardToTest(CheckRun& run, const DeviceRequest& request, const std::optional<TorchBuild>& build)
{
    const MachineGpus& gpus = machineGpus();
    Json& facts = run.finding.facts;
    facts["device"] = nullptr;
    if (gpus.access != GpuAccess::NoGpu && gpus.access != GpuAccess::SwitchedOff)
        facts["driver"] = describeGpuDriver();
    std::vector<std::string> names(gpus.cards.size());
    std::ranges::transform(gpus.cards, names.begin(), &GpuCard::name);
    if (names.size() > 1 || (!names.empty() && gpus.access != GpuAccess::Open))
        facts["cards"] = fmt::format("{}", fmt::join(names, ", "));
    if (gpus.access != GpuAccess::Open)
        throw BadInput(
            whyNoGpuAccess().value_or("This machine has no NVIDIA GPU, or no driver for it. Install the "
                                      "driver; on a cluster, run this in "
                                      "a job that has a GPU. --device cpu runs the same checks on the CPU."));
    if (request.gpu >= std::ssize(gpus.cards))
        badInput("There is no {}: this machine has {} GPU{}, counted from cuda:0.", request.name,
                 names.size(), names.size() > 1 ? "s" : "");
    const DeviceChoice choice =
        request.gpu ? DeviceChoice{static_cast<int>(*request.gpu)} : chooseGpu(request, build);
    if (choice.gpu)
        run.finding.warning = choice.warning;
    const int index = choice.gpu.value_or(0);
    facts["device"] = fmt::format("cuda:{}", index);
    facts["card"] = gpus.cards.at(index).name;
    facts["capability"] = gpus.cards.at(index).capability / 10.0;
    return index;
}

std::string checkSetup(CheckRun& run, const DeviceRequest& request)
{
    Json& facts = run.finding.facts;
    const auto folder = findLibTorch();
    const auto build = folder ? std::optional(readTorchBuild(*folder)) : std::nullopt;
    facts["libtorch"] =
        build ? fmt::format("{}, the {} build", requiredTorchVersion(), build->name()) : "none";
    facts["python"] = describeInterpreter(run);
    const GpuCard* card = nullptr;
    if (request.name == "cpu")
        facts["device"] = "cpu";
    else
        card = &machineGpus().cards.at(findCardToTest(run, request, build));
    if (!build)
        badInput("LibTorch {} was not found. Run `tensorbench setup` to install it.", requiredTorchVersion());
    if (!card)
        return "LibTorch is installed.";
    if (const auto why = whyUnusable(*card, *build))
        throw BadInput(*why);
    return "LibTorch suits the card and the driver.";
}

/// From nvidia-smi, whose lines are the values of the fields and then a size in MiB.
class MemoryListing {
public:
    MemoryListing(const CheckRun& run, const std::string& query)
        : m_lines(run.linesOf({"nvidia-smi", query, "--format=csv,noheader,nounits"})
                      .value_or(std::vector<std::string>()))
    {
    }

    /// Nothing where nvidia-smi is missing, has no such line, or writes "[N/A]".
    std::optional<std::int64_t> bytesOf(const std::string& fields) const
    {
        const std::string start = fields + ", ";
        const auto line =
            std::ranges::find_if(m_lines, [&](const std::string& text) { return text.starts_with(start); });
        const auto size =
            line == m_lines.end() ? std::nullopt : parseInteger(trimmed(line->substr(start.size())));
        return size ? std::optional(*size * mebibyte) : std::nullopt;
    }

private:
    std::vector<std::string> m_lines;
};

constexpr const char* cardMemoryQuery = "--query-gpu=uuid,memory.used";

/// CUDA says only how much of the card is in use, by all programs together. The probe's own share is known
/// where nvidia-smi lists its process. A container hides that, and then the card must be otherwise idle.
std::optional<std::int64_t> contextOf(CheckRun& run, const Json& probe, const MemoryListing& before)
{
    constexpr std::int64_t slack = 32 * mebibyte;
    constexpr std::int64_t largestContext = 2048 * mebibyte;
    const std::string uuid = probe.at("uuid");
    const std::int64_t inUse =
        probe.at("total_bytes").get<std::int64_t>() - probe.at("free_bytes").get<std::int64_t>();
    std::optional<std::int64_t> own =
        MemoryListing(run, "--query-compute-apps=gpu_uuid,pid,used_memory")
            .bytesOf(fmt::format("{}, {}", uuid, probe.at("process").get<int>()));
    run.endProcess();
    const auto isIdle = [&](const MemoryListing& listing) {
        return listing.bytesOf(uuid).value_or(inUse) <= slack;
    };
    if (!own && isIdle(before) && isIdle(MemoryListing(run, cardMemoryQuery)))
        own = inUse;
    const std::int64_t context = own.value_or(0) - probe.at("reserved_bytes").get<std::int64_t>();
    const bool isPlausible = context > slack && context < largestContext && own <= inUse + slack;
    return isPlausible ? std::optional(context) : std::nullopt;
}

std::string checkKernel(CheckRun& run, const Subject& subject)
{
    const bool isGpu = subject.isGpu();
    const auto before = isGpu ? std::optional(MemoryListing(run, cardMemoryQuery)) : std::nullopt;
    Json config = llamaSizes(isGpu);
    config["model_type"] = "llama";
    const bool usesBf16 = isGpu && !subject.lacksBf16();
    const Report report = run.job("doctor", {{"device", subject.device}},
                                  {{"config", config},
                                   {"seq", isGpu ? 512 : 16},
                                   {"precisions", usesBf16 ? Json{"fp32", "amp"} : Json::array({"fp32"})}});
    const Json& probe = report.summary;
    if (const std::string used = report.environment.at("device"); used != subject.device)
        throw CheckFault(Ending::Wrong,
                         fmt::format("The kernel ran on {}, not on {}.", used, subject.device));
    const int wrong = probe.at("wrong_values");
    run.judge({"wrong values", static_cast<double>(wrong), 0, static_cast<double>(wrong), 0});
    std::string product = fmt::format("{} of the {} values of a matrix product are wrong (bound 0).", wrong,
                                      probe.at("values").get<int>());
    Json& facts = run.finding.facts;
    if (isGpu) {
        facts["free_bytes"] =
            probe.at("free_bytes").get<std::int64_t>() + probe.at("reserved_bytes").get<std::int64_t>();
        facts["is_exclusive"] = probe.at("is_exclusive");
    }
    if (probe.at("has_trained") != true)
        throw CheckFault(Ending::CouldNotRun,
                         product + " A small training step then ran out of memory. Free some.");
    if (!isGpu)
        return product;
    const std::optional<std::int64_t> context = contextOf(run, probe, *before);
    facts["card_bytes"] = probe.at("total_bytes");
    facts["context_bytes"] = orNull(context);
    return fmt::format(
        "{} The card has {}, of which {} is free. {}", product, formatBytes(facts.at("card_bytes")),
        formatBytes(facts.at("free_bytes")),
        context ? fmt::format("After training, CUDA's context takes {}.",
                              formatBytes(static_cast<double>(*context)))
                : "CUDA's context is unknown: nvidia-smi shows neither this process's memory nor an "
                  "otherwise idle card.");
}

} // namespace

Check setupCheck(const DeviceRequest& request)
{
    return {"setup", [request](CheckRun& run) { return checkSetup(run, request); }};
}

Check kernelCheck(const Subject& subject)
{
    return {"kernel", [subject](CheckRun& run) { return checkKernel(run, subject); }};
}

} // namespace tensorbench::doctor
