// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/native/block_observer.h"

#include <ATen/SequenceNumber.h>
#include <torch/csrc/autograd/graph_task.h>

#include <algorithm>

namespace tensorbench::memory {
namespace {

// LibTorch's callbacks are bare functions.
thread_local BlockObserver* activeObserver = nullptr;

constexpr std::string_view operatorPrefix = "aten::";

/// Other operators call these to get memory for their results.
bool onlyAllocates(std::string_view operatorName)
{
    return operatorName.starts_with("empty") || operatorName.starts_with("new_empty") ||
           operatorName.starts_with("resize_") || operatorName == "zeros";
}

void takeShape(Description& description, const at::Tensor& tensor)
{
    if (tensor.nbytes() != tensor.storage().nbytes())
        return;
    description.dtype = c10::getDtypeNames(tensor.scalar_type()).first;
    description.elementBytes = tensor.element_size();
    description.shape = tensor.sizes().vec();
}

} // namespace

BlockObserver::BlockObserver(const Recorder& recorder) : m_recorder(recorder)
{
    const auto before = [](const at::RecordFunction& function) {
        activeObserver->begin(function);
        return std::unique_ptr<at::ObserverContext>();
    };
    const auto after = [](const at::RecordFunction& function, at::ObserverContext*) {
        activeObserver->end(function);
    };
    activeObserver = this;
    markNodes();
    m_callback = at::addThreadLocalCallback(at::RecordFunctionCallback(before, after).needsOutputs(true));
}

BlockObserver::~BlockObserver()
{
    at::removeCallback(m_callback);
    activeObserver = nullptr;
}

void BlockObserver::name(const at::Tensor& tensor, const std::string& parameter, const std::string& key)
{
    describeNewBlocks();
    if (const auto block = m_recorder.blockOf(tensor.storage().data_ptr())) {
        Description& description = m_descriptions.at(*block);
        description.name = key.empty() ? parameter : parameter + ' ' + key;
        description.module = moduleOfParameter(parameter);
        takeShape(description, tensor);
    }
}

void BlockObserver::begin(const at::RecordFunction& function)
{
    describeNewBlocks();
    const std::string_view name = function.name();
    if (function.scope() == at::RecordScope::USER_SCOPE) {
        m_modules.emplace_back(name);
        markNodes();
    } else if (function.scope() == at::RecordScope::BACKWARD_FUNCTION) {
        // The nodes that store a parameter's gradient have no sequence number.
        const auto next = m_modulesFromNode.upper_bound(function.seqNr());
        m_moduleOfNode = next == m_modulesFromNode.begin() ? "" : std::prev(next)->second;
    } else if (name.starts_with(operatorPrefix)) {
        m_calls.push_back({std::string(name.substr(operatorPrefix.size())), m_descriptions.size()});
    }
}

void BlockObserver::end(const at::RecordFunction& function)
{
    describeNewBlocks();
    if (function.scope() == at::RecordScope::USER_SCOPE) {
        m_modules.pop_back();
        markNodes();
    } else if (function.scope() != at::RecordScope::BACKWARD_FUNCTION &&
               std::string_view(function.name()).starts_with(operatorPrefix)) {
        for (const c10::IValue& output : function.outputs()) {
            if (output.isTensor())
                describeResult(output.toTensor(), m_calls.back());
        }
        m_calls.pop_back();
    }
}

void BlockObserver::describeNewBlocks()
{
    const std::size_t count = m_recorder.blockCount();
    if (count == m_descriptions.size())
        return;
    Description description;
    if (!m_modules.empty())
        description.module = m_modules.back();
    else if (torch::autograd::get_current_graph_task_id() >= 0)
        description.module = m_moduleOfNode;
    for (const Call& call : m_calls) {
        if (description.operatorName.empty() || !onlyAllocates(call.operatorName))
            description.operatorName = call.operatorName;
    }
    m_descriptions.resize(count, description);
}

void BlockObserver::describeResult(const at::Tensor& result, const Call& call)
{
    if (call.firstBlock == m_descriptions.size() || !result.defined() || !result.has_storage())
        return;
    const auto block = m_recorder.blockOf(result.storage().data_ptr());
    if (!block || *block < call.firstBlock)
        return;
    // An operator may return its memory in another shape than it asked for.
    if (Description& description = m_descriptions.at(*block);
        !description.shape || description.operatorName == call.operatorName)
        takeShape(description, result);
}

void BlockObserver::markNodes()
{
    m_modulesFromNode[static_cast<std::int64_t>(at::sequence_number::peek())] =
        m_modules.empty() ? "" : m_modules.back();
}

} // namespace tensorbench::memory
