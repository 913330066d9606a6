// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/formats/checkpoints/checkpoint.h"
#include "core/inspection/value_pieces.h"

// A PEFT adapter. LoRA adds scale × B × A to the weight of each module that it targets.
namespace tensorbench::inspection {

struct LoraUpdate {
    std::string module; ///< Its name in the base model.
    TensorView down;    ///< A: [rank, inputs...]
    TensorView up;      ///< B: [outputs, rank...]
    std::int64_t rank = 0;
    /// Unknown where the config does not explain the factors, as for the stacked factors of experts.
    std::optional<double> scale{};

    /// The elements of the weight that it changes.
    double weightElements() const;
};

struct Adapter {
    Json config;
    std::string method; ///< "LORA", "IA3"
    std::string base;   ///< Empty if the config names none.
    std::optional<double> rank{};
    std::optional<double> alpha{};
    std::vector<std::string> targets{};
    std::vector<LoraUpdate> updates{}; ///< In the model's order.
};

/// Nothing unless the weights have PEFT's name and an adapter_config.json beside them. Throws BadInput.
std::optional<Adapter> findAdapter(const Checkpoint& checkpoint);
/// `config` is the content of an adapter_config.json.
Adapter describeAdapter(const Checkpoint& checkpoint, Json config);

/// The Frobenius norm of the update. Nothing if its scale is unknown or its factors pass the limit.
/// `progress` is called with zero.
std::optional<double> updateNorm(const LoraUpdate& update, const ScanProgress& progress);

} // namespace tensorbench::inspection
