// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/model/native/checkpointing.h"
#include "core/model/native/network.h"

#include <ATen/record_function.h>

namespace tensorbench {

/// Tells LibTorch's observers, if there are any, which module of transformers the operators belong to.
class ModuleScope {
public:
    /// The path may end in a dot, as a prefix does.
    explicit ModuleScope(std::string_view path)
    {
        if (m_record.isActive())
            m_record.before(std::string(path.substr(0, path.size() - (path.ends_with('.') ? 1 : 0))));
    }

private:
    at::RecordFunction m_record{at::RecordScope::USER_SCOPE};
};

/// The steps that the families' forward passes are made of. They follow transformers operator for
/// operator, so that a training step needs the same memory. A `module` is a parameter's name without its
/// ".weight" or ".bias".
class Operators {
public:
    explicit Operators(const Network& network) : m_network(&network) {}

    const ModelConfig& config() const { return m_network->config(); }
    const at::Tensor& parameter(const std::string& name) const { return m_network->parameter(name); }
    /// Whether intermediate results may be overwritten.
    bool worksInPlace() const;
    void enter(const std::string& part) const;
    /// Runs the layer with this prefix, checkpointed if the network asks for that.
    at::Tensor layer(const std::string& prefix, const LayerFunction& function, const at::Tensor& input) const;

    /// Casts an operand of a matrix product as autocast would.
    at::Tensor lowered(const at::Tensor& x) const;
    /// At least float32.
    static at::Tensor widened(const at::Tensor& x);

    /// `table` is the name of a parameter.
    at::Tensor embed(const at::Tensor& ids, const std::string& table, std::int64_t paddingToken = -1) const;
    at::Tensor project(const at::Tensor& x, const at::Tensor& weight) const;
    at::Tensor linear(const at::Tensor& x, const std::string& module, bool hasBias = false) const;
    /// GPT-2's linear layer, whose matrix is [inputs, outputs].
    at::Tensor conv1d(const at::Tensor& x, const std::string& module) const;
    at::Tensor rmsNorm(const at::Tensor& x, const std::string& module) const;
    at::Tensor layerNorm(const at::Tensor& x, const std::string& module) const;
    at::Tensor activate(const at::Tensor& x, const std::string& module) const;
    at::Tensor dropout(const at::Tensor& x, const std::string& module, double probability) const;

    /// [batch, length, heads × size] to [batch, heads, length, size].
    at::Tensor splitHeads(const at::Tensor& x) const;
    /// Causal attention over split heads, giving [batch, length, heads × size].
    at::Tensor attend(const at::Tensor& queries, const at::Tensor& keys, const at::Tensor& values,
                      double scale) const;
    /// RoPE's angles [length, size / 2] for a sequence like `x`.
    at::Tensor ropeAngles(const at::Tensor& x, std::int64_t size) const;

private:
    bool runsOnCuda() const;
    /// Whether autocast is on and runs this operator in float32.
    bool autocastWidens(const std::string& name) const;

    const Network* m_network;
};

/// Each turns token ids into the final norm's output.
at::Tensor llamaHidden(const Operators& operators, const at::Tensor& ids);
at::Tensor gpt2Hidden(const Operators& operators, const at::Tensor& ids);
at::Tensor tinyLiquidHidden(const Operators& operators, const at::Tensor& ids);

} // namespace tensorbench
