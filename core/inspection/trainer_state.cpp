// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/inspection/trainer_state.h"

#include "core/base/documents.h"
#include "core/base/errors.h"
#include "core/base/units.h"

#include <map>

namespace tensorbench::inspection {

namespace {

/// Some releases of transformers log numbers as text.
std::optional<double> loggedNumber(const Json& value)
{
    if (value.is_string())
        return parseNumber(value.get_ref<const std::string&>());
    return value.is_number() ? std::optional(value.get<double>()) : std::nullopt;
}

std::optional<std::int64_t> stepIn(const Json& value)
{
    return value.is_number() ? parseInteger(value.dump()) : std::nullopt;
}

} // namespace

TrainerState parseTrainerState(Json document, const std::string& origin)
{
    const auto step = stepIn(memberOf(document, "global_step"));
    if (!step || !memberOf(document, "log_history").is_array())
        badInput("{} is not a Trainer's state: it needs global_step and log_history.", origin);
    TrainerState state{.step = *step,
                       .plannedSteps = stepIn(memberOf(document, "max_steps")).value_or(0),
                       .epoch = loggedNumber(memberOf(document, "epoch"))};
    for (const Json& entry : document.at("log_history")) {
        const auto loggedAt = stepIn(memberOf(entry, "step"));
        if (!loggedAt)
            badInput("{} is damaged: an entry of its log_history has no step.", origin);
        for (const auto& [metric, value] : entry.items()) {
            if (const auto number = loggedNumber(value); number && metric != "step")
                state.history.push_back({*loggedAt, metric, *number});
        }
    }
    document.erase("log_history");
    state.settings = std::move(document);
    return state;
}

bool isLossCurve(std::string_view metric)
{
    return metric == "loss" || (metric.starts_with("eval_") && metric.ends_with("_loss"));
}

std::vector<OptimizerSlot> listOptimizerSlots(const Checkpoint& optimizer)
{
    std::map<std::pair<std::string, std::string_view>, OptimizerSlot> slots;
    for (const TensorView& tensor : optimizer.tensors) {
        const std::string name = tensor.path.substr(tensor.path.rfind('.') + 1);
        OptimizerSlot& slot = slots
                                  .try_emplace({name, tensor.storedType()},
                                               OptimizerSlot{name, std::string(tensor.storedType())})
                                  .first->second;
        ++slot.tensors;
        slot.elements += tensor.elementCount();
        slot.bytes += tensor.storedBytes();
    }
    std::vector<OptimizerSlot> list;
    list.reserve(slots.size());
    for (auto& [key, slot] : slots)
        list.push_back(std::move(slot));
    return list;
}

} // namespace tensorbench::inspection
