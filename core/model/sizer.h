// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/memory/trial.h"
#include "core/model/model_options.h"

#include <memory>

// The memory of a model's training step, whichever engine runs it. This links no LibTorch.
namespace tensorbench::models {

class Sizer {
public:
    Sizer() = default;
    Sizer(const Sizer&) = delete;
    Sizer& operator=(const Sizer&) = delete;
    virtual ~Sizer() = default;

    virtual const Traits& traits() const = 0;

    /// Traces the operators that the target would run, without tensor memory. Throws memory::Untraceable.
    virtual memory::Trace dryRun(const memory::Settings& settings, std::int64_t batch,
                                 const memory::Target& target) = 0;
    /// Takes real steps in a process of their own, so that a failed trial leaves nothing behind. `tokens` are
    /// repeated to fill the batches; without any, ids are random.
    virtual memory::Trial measure(const memory::Settings& settings, std::int64_t batch,
                                  const memory::Target& target, const std::vector<std::int64_t>& tokens) = 0;
    /// What those two have shown of the step so far.
    virtual memory::StepFacts stepFacts() const { return {}; }
};

/// Picks the engine, which is Python where LibTorch is missing. Throws BadInput.
std::unique_ptr<Sizer> openSizer(const ModelSource& source, const ModelOptions& options);

} // namespace tensorbench::models
