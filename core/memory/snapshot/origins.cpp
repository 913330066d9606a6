// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/memory/snapshot/origins.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <ranges>

namespace tensorbench::snapshot {
namespace {

using Words = std::initializer_list<std::string_view>;

bool containsAny(std::string_view text, Words words)
{
    return std::ranges::any_of(words, [&](std::string_view word) { return text.find(word) != text.npos; });
}

bool isAny(std::string_view text, Words words)
{
    return std::ranges::count(words, text) > 0;
}

/// What follows the last `mark`, or all of the text.
std::string_view after(std::string_view text, std::string_view mark)
{
    const std::size_t position = text.rfind(mark);
    return position == text.npos ? text : text.substr(position + mark.size());
}

/// Whose code a frame is, from the least to the most telling.
enum class Owner : std::uint8_t { Native, Torch, Library, User };

Owner ownerOf(const Frame& frame)
{
    const std::string_view name = after(frame.file, "/");
    if (isAny(frame.file, {"", "??", "<unwind unsupported>"}) || containsAny(name, {".so."}) ||
        isAny(after(name, "."), {"c", "cc", "cpp", "cu", "cuh", "h", "hpp", "inc", "S", "so", "tcc"}))
        return Owner::Native;
    const std::string path = '/' + frame.file;
    if (containsAny(path, {"-packages/torch/", "/torch/_", "/torch/amp/", "/torch/autograd/", "/torch/cuda/",
                           "/torch/distributed/", "/torch/functional.py", "/torch/nn/", "/torch/optim/",
                           "/torch/utils/", "/torchinductor_", "<eval_with_key>"}))
        return Owner::Torch;
    return containsAny(path, {"/site-packages/", "/dist-packages/", "/lib/python3", "<frozen "})
               ? Owner::Library
               : Owner::User;
}

/// Nothing for a frame that leaves the question to its callers.
std::optional<Activity> activityOfPython(const Frame& frame)
{
    const std::string_view file = frame.file, function = frame.function;
    if (isAny(function, {"backward", "_engine_run_backward"}) ||
        (file.ends_with("torch/autograd/__init__.py") && function == "grad") ||
        (file.ends_with("torch/utils/checkpoint.py") && isAny(function, {"recompute_fn", "unpack_hook"})))
        return Activity::Backward;
    if (containsAny(file, {"torch/distributed/fsdp/", "torch/distributed/_composable/fsdp/"}))
        return Activity::Sharding;
    const bool isInModules = containsAny(file, {"torch/nn/modules/"});
    if (function == "forward" || (isInModules && function == "_call_impl"))
        return Activity::Forward;
    if (function == "from_pretrained" || (isInModules && isAny(function, {"_apply", "__init__"})))
        return Activity::Weights;
    // An optimizer may run the whole step as a closure, as it does in Lightning.
    if (isAny(function, {"closure", "_wrap_closure", "training_step", "zero_grad"}))
        return Activity::Other;
    if (containsAny(file, {"torch/optim/"}) && !containsAny(file, {"lr_scheduler", "swa_utils"}))
        return Activity::Optimizer;
    return std::nullopt;
}

struct FrameFacts {
    Owner owner = Owner::Native;
    std::optional<Activity> activity{};
    std::string label{}; ///< Empty for plumbing.
    std::string_view operatorName{};
    bool isAutogradNode = false;
    bool isWorkspace = false;
};

FrameFacts factsOfNative(const Frame& frame)
{
    FrameFacts facts;
    const std::string_view function = frame.function;
    const std::string_view name = function.substr(0, function.find('('));
    if (function.starts_with("torch::autograd::Engine::"))
        facts.activity = Activity::Backward;
    facts.isWorkspace = containsAny(name, {"getCurrentCUDABlasHandle", "getCUDABlasLtWorkspace"});
    if (name.starts_with("at::_ops::") && name.ends_with("::call")) {
        facts.operatorName = after(name.substr(0, name.rfind("::")), "::");
    } else if (name.starts_with("torch::autograd::") && name.ends_with("::apply")) {
        facts.label = after(name.substr(0, name.rfind("::")), "::");
        facts.isAutogradNode = true;
    } else if (!containsAny(function, {"at::", "c10::", "torch::"}) && !name.starts_with('_') &&
               !name.starts_with("std::") && name != "??") {
        facts.label = name;
    }
    return facts;
}

FrameFacts factsOf(const Frame& frame)
{
    const Owner owner = ownerOf(frame);
    if (owner == Owner::Native)
        return factsOfNative(frame);
    FrameFacts facts{.owner = owner, .activity = activityOfPython(frame)};
    if (owner == Owner::Torch && isAny(frame.function, {"_call_impl", "_wrapped_call_impl"}))
        return facts;
    const std::string_view file =
        after(frame.file, containsAny(frame.file, {"-packages/"}) ? "-packages/" : "/");
    facts.label = frame.line > 0 ? fmt::format("{}:{} {}", file, frame.line, frame.function) : frame.function;
    return facts;
}

class StackInterpreter {
public:
    StackInterpreter(const Recording& recording, const std::vector<FrameFacts>& facts,
                     const std::vector<std::string>& labels)
        : m_frames(recording.frames), m_facts(facts), m_labels(labels)
    {
    }

    Origin interpret(const std::vector<std::uint32_t>& stack) const
    {
        Origin origin;
        std::optional<Activity> activity;
        bool hasPython = false;
        for (const std::uint32_t index : stack) {
            const FrameFacts& facts = m_facts[index];
            // A forward pass that is recomputed is part of the backward pass.
            if (!activity || facts.activity == Activity::Backward)
                activity = facts.activity;
            hasPython |= facts.owner != Owner::Native;
            // The outermost operator is the one that the program called.
            if (!hasPython && !facts.operatorName.empty())
                origin.operatorName = facts.operatorName;
            origin.isWorkspace |= facts.isWorkspace;
            origin.createsOptimizerState |= m_frames[index].function == "_init_group";
            if (m_frames[index].function == "forward")
                origin.outermostForwardLine = m_frames[index].line;
        }
        origin.activity = activity.value_or(Activity::Other);
        findPath(stack, hasPython, origin);
        findHolder(stack, origin);
        return origin;
    }

private:
    void findPath(const std::vector<std::uint32_t>& stack, bool hasPython, Origin& origin) const
    {
        const bool isBackward = origin.activity == Activity::Backward;
        // The backward pass has a thread of its own, so its stacks lack the user's call.
        if (isBackward)
            origin.path.push_back(backwardLabel);
        for (const std::uint32_t index : std::views::reverse(stack)) {
            const FrameFacts& facts = m_facts[index];
            if (!m_labels[index].empty() &&
                (facts.owner != Owner::Native || facts.isAutogradNode || (!hasPython && !isBackward)))
                origin.path.emplace_back(m_labels[index]);
        }
    }

    void findHolder(const std::vector<std::uint32_t>& stack, Origin& origin) const
    {
        const auto rank = [&](std::uint32_t index) {
            return m_labels[index].empty() ? Owner::Native : m_facts[index].owner;
        };
        const auto own = std::ranges::max_element(stack, {}, rank);
        if (own == stack.end() || rank(*own) == Owner::Native) {
            if (!origin.path.empty())
                origin.holder = origin.activity == Activity::Backward ? backwardLabel : origin.path.back();
            return;
        }
        origin.holder = m_labels[*own];
        // The profiler and batch write frames that stand for no line of any file.
        if (m_frames[*own].line > 0)
            origin.file = m_frames[*own].file;
        // With a library's model or trainer, one line of the user's would hold everything.
        const auto inner = std::find_if(stack.begin(), own, [&](std::uint32_t index) {
            const FrameFacts& facts = m_facts[index];
            return facts.activity == Activity::Optimizer ||
                   (facts.activity == Activity::Forward && facts.owner == Owner::Library);
        });
        if (inner != own)
            origin.holder += fmt::format(" > {}", after(m_labels[*inner], "/"));
    }

    const std::vector<Frame>& m_frames;
    const std::vector<FrameFacts>& m_facts;
    const std::vector<std::string>& m_labels;
};

} // namespace

Origins::Origins(const Recording& recording)
{
    std::vector<FrameFacts> facts;
    facts.reserve(recording.frames.size());
    for (const Frame& frame : recording.frames)
        m_labels.push_back(std::move(facts.emplace_back(factsOf(frame)).label));
    const StackInterpreter interpreter(recording, facts, m_labels);
    for (const std::vector<std::uint32_t>& stack : recording.stacks)
        m_origins.push_back(interpreter.interpret(stack));
}

} // namespace tensorbench::snapshot
