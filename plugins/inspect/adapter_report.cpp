// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/documents.h"
#include "core/base/json_text.h"
#include "core/base/text.h"
#include "plugins/inspect/reports.h"

#include <fmt/ranges.h>

#include <cmath>

namespace tensorbench::inspection {

namespace {

struct LayerUpdate {
    std::string layer;
    std::int64_t modules = 0;
    double norm = 0;
    double elements = 0;
};

std::string adapterKind(const Adapter& adapter)
{
    if (adapter.method != "LORA")
        return fmt::format("PEFT adapter ({})", shortened(adapter.method, longestRepeatedName));
    return memberOf(adapter.config, "use_dora") == true ? "DoRA adapter" : "LoRA adapter";
}

std::string describeSettings(const Adapter& adapter)
{
    const auto withExceptions = [&](const char* patterns) {
        return memberOf(adapter.config, patterns).empty() ? "" : fmt::format(" (except in {})", patterns);
    };
    std::string text = fmt::format("It is a {} of {}", adapterKind(adapter),
                                   adapter.base.empty() ? "a model that it does not name"
                                                        : shortened(adapter.base, longestRepeatedName));
    if (adapter.rank)
        text += fmt::format(", with rank {:g}{}", *adapter.rank, withExceptions("rank_pattern"));
    if (adapter.alpha)
        text += fmt::format("{} alpha {:g}{}", adapter.rank ? " and" : ", with", *adapter.alpha,
                            withExceptions("alpha_pattern"));
    if (!adapter.targets.empty())
        text += ", on " + shortened(fmt::format("{}", fmt::join(adapter.targets, ", ")), longestRepeatedName);
    return text + ".";
}

/// Sends a row for each module, and returns the sums by layer of those that could be measured.
std::vector<LayerUpdate> reportModuleUpdates(const Job& job, const std::vector<LoraUpdate>& updates)
{
    job.table("adapter_updates", "Update by module",
              {{"module"}, {"rank"}, {"scale"}, {"norm", "", "Norm"}, {"rms", "", "RMS per weight"}});
    RowBatches rows(job, "adapter_updates");
    Pace pace(job, "Measuring the updates");
    std::vector<LayerUpdate> layers;
    std::size_t done = 0;
    std::size_t unmeasured = 0;
    for (const LoraUpdate& update : updates) {
        const auto norm = updateNorm(update, [&](std::int64_t) { pace.reached(done, updates.size()); });
        ++done;
        rows.add({update.module, update.rank, orNull(update.scale), orNull(norm),
                  norm ? Json(*norm / std::sqrt(update.weightElements())) : Json()});
        if (!norm) {
            ++unmeasured;
            continue;
        }
        if (const std::string name = layerOf(update.module + ".weight");
            layers.empty() || layers.back().layer != name)
            layers.push_back({name});
        ++layers.back().modules;
        layers.back().norm = std::hypot(layers.back().norm, *norm);
        layers.back().elements += update.weightElements();
    }
    rows.send();
    if (unmeasured > 0)
        job.warn(fmt::format(
            "The update of {} is not measured: the factors do not have the rank of adapter_config.json, "
            "as with stacked experts, or they or its patterns pass a limit.",
            counted(unmeasured, "module")));
    return layers;
}

void reportLayerUpdates(const Job& job, const std::vector<LayerUpdate>& layers)
{
    job.table("layer_updates", "Update by layer",
              {{"layer"}, {"modules"}, {"norm", "", "Norm"}, {"rms", "", "RMS per weight"}});
    RowBatches rows(job, "layer_updates");
    for (const LayerUpdate& layer : layers)
        rows.add({layer.layer, layer.modules, layer.norm, layer.norm / std::sqrt(layer.elements)});
    rows.send();
    job.chart({.id = "layer_updates",
               .kind = "bar",
               .title = "Norm of the update by layer",
               .table = "layer_updates",
               .x = "layer",
               .y = {"norm"}});
}

} // namespace

std::string reportAdapter(const Job& job, const Adapter& adapter)
{
    job.summary("adapter_type", adapter.method);
    job.summary("adapter_base", adapter.base.empty() ? Json() : Json(adapter.base));
    job.summary("adapter_rank", adapter.rank ? adapter.config.at("r") : Json());
    job.summary("adapter_alpha", orNull(adapter.alpha));
    job.summary("adapter_targets", adapter.targets);
    std::string settings = describeSettings(adapter);
    if (adapter.updates.empty())
        return settings + (adapter.method == "LORA" ? " It has no pair of LoRA factors."
                                                    : " Only LoRA's updates are measured.");
    if (memberOf(adapter.config, "use_dora") == true)
        job.warn("DoRA also rescales each weight, by an amount that depends on the base. The sizes cover "
                 "only the low-rank part.");
    // These methods move part of each weight into the factors, and subtract it from the base.
    if (const std::string start = lowerCase(bareText(memberOf(adapter.config, "init_lora_weights")));
        start.starts_with("pissa") || start == "olora" || start == "corda" || start == "loftq" ||
        start == "lora_ga")
        job.warn(fmt::format("With init_lora_weights {}, the factors start as a part of the base's weights. "
                             "The sizes include that part, and are not what training changed.",
                             start));

    const std::vector<LayerUpdate> layers = reportModuleUpdates(job, adapter.updates);
    if (layers.empty())
        return settings;
    reportLayerUpdates(job, layers);
    if (const auto spoilt =
            std::ranges::find_if(layers, [](const auto& layer) { return !std::isfinite(layer.norm); });
        spoilt != layers.end())
        return fmt::format("{} Its update to {} is NaN or infinite.", settings, spoilt->layer);
    const LayerUpdate largest = std::ranges::max(layers, {}, &LayerUpdate::norm);
    if (largest.norm == 0)
        return settings + " Every measured update is zero, as before training.";
    return fmt::format("{} Its largest update is to {}, with norm {:.4g}.", settings, largest.layer,
                       largest.norm);
}

} // namespace tensorbench::inspection
