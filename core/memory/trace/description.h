// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/memory/trace/trace.h"

#include <compare>
#include <optional>

// What the blocks of a trace hold. A search makes many traces and shows one, so each trace carries only a
// Describer, which is called when the trace is shown.
namespace tensorbench::memory {

/// Whatever is unknown is empty.
struct Description {
    /// A parameter's name, also for its gradient. Optimizer state adds its key. Most tensors have none.
    std::string name{};
    /// The path of the module that owns or made it. A backward operator belongs to its forward operator's.
    std::string module{};
    std::string operatorName{};
    std::string dtype{};
    std::int64_t elementBytes = 0;
    std::optional<std::vector<std::int64_t>> shape{};

    auto operator<=>(const Description&) const = default;

    /// The name, or else the module and the operator.
    std::string title() const;
    /// "[2, 512]". Empty where the shape is unknown.
    std::string shapeText() const;
};

using Descriptions = std::vector<Description>;

template <typename Function>
Describer describerFrom(Function function)
{
    return std::make_shared<const std::function<Descriptions()>>(std::move(function));
}

/// One for each block, or none at all.
Descriptions recordedBy(const Describer& describer);
/// Reads what python/tensorbench/engine/trace.py writes.
Describer describerOfText(std::string text);

/// One for each block. Labels and spans fill the gaps, and a shape stays only if it has its block's size.
Descriptions describeBlocks(const Trace& trace);

/// A real run, with the descriptions of a dry run of the same steps. Blocks of one size and role are paired
/// in order, in each span where the two runs have equally many.
Trace describedLike(Trace measured, const Trace& predicted);

/// "model.layers.3" for "model.layers.3.mlp". Empty for a path outside any numbered list.
std::string_view layerOf(std::string_view path);
/// Puts "layers.2" before "layers.10".
bool comesNaturallyBefore(const std::string& a, const std::string& b);
/// "model.norm" for "model.norm.weight". Empty for a parameter of the root.
std::string moduleOfParameter(const std::string& parameter);

} // namespace tensorbench::memory
