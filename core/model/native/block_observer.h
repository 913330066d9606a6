// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/memory/trace/description.h"
#include "core/model/native/recorder.h"

#include <ATen/core/Tensor.h>
#include <ATen/record_function.h>

#include <map>

namespace tensorbench::memory {

/// Describes the blocks that a recorder sees, by watching this thread's operators, ModuleScopes and backward
/// nodes while it lives. That slows every operator, so only a trace that is shown gets one.
class BlockObserver {
public:
    explicit BlockObserver(const Recorder& recorder);
    BlockObserver(const BlockObserver&) = delete;
    BlockObserver& operator=(const BlockObserver&) = delete;
    ~BlockObserver();

    /// The tensor is this parameter or its gradient, or with a `key` its optimizer state.
    void name(const at::Tensor& tensor, const std::string& parameter, const std::string& key = {});
    const Descriptions& descriptions() const { return m_descriptions; }

private:
    struct Call {
        std::string operatorName;
        std::size_t firstBlock = 0;
    };

    void begin(const at::RecordFunction& function);
    void end(const at::RecordFunction& function);
    /// Gives the blocks that have appeared since the last call to the operator and module now running.
    void describeNewBlocks();
    void describeResult(const at::Tensor& result, const Call& call);
    /// Later autograd nodes belong to the innermost module.
    void markNodes();

    const Recorder& m_recorder;
    at::CallbackHandle m_callback = 0;
    Descriptions m_descriptions;
    std::vector<Call> m_calls;
    std::vector<std::string> m_modules;
    std::map<std::int64_t, std::string> m_modulesFromNode; ///< By the sequence number of their first node.
    std::string m_moduleOfNode;                            ///< Of the backward node that ran last.
};

} // namespace tensorbench::memory
