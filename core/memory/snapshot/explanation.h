// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/memory/snapshot/growth.h"
#include "core/memory/snapshot/out_of_memory.h"

#include <map>

namespace tensorbench::snapshot {

/// The blocks that are charged to one line of the program.
struct Holder {
    std::string name{};
    std::string file{};
    std::vector<std::string> roles{}; ///< Those that are known, the largest first.
    std::int64_t bytes = 0;
    std::int64_t blocks = 0;
    double bytesPerStep = 0; ///< Of one that grows.
};

struct NamedTensor {
    std::string name;
    const Timeline::Block* block;
};

/// All that one device's history says about its memory.
class Explanation {
public:
    /// The first three must outlive it. `cardBytes` is the device's whole memory, or 0 if unknown.
    Explanation(const Recording& recording, const Device& device, const Origins& origins,
                std::int64_t cardBytes);

    const History& history() const { return m_history; }
    const Steps& steps() const { return m_steps; }
    const std::vector<Failure>& failures() const { return m_failures; }
    /// Whether nothing was allocated after the last failure.
    bool endsInFailure() const;
    bool hasStacks() const;

    /// These three are sorted, largest first.
    std::vector<Holder> holdersAt(std::int64_t event) const;
    std::vector<Holder> growingHolders() const;
    std::vector<NamedTensor> largestAt(std::int64_t event, std::size_t count) const;
    /// Freed by the program, but still in use by another stream.
    std::int64_t bytesAwaitingFreeAt(std::int64_t event) const;

    /// With frames, names and spans. Of more than `mostBlocks`, it keeps those that are alive at the peak or
    /// at the last failure, and then those whose size times lifetime is largest.
    Timeline describedTimeline(std::size_t mostBlocks) const;

private:
    const BlockSource& sourceOf(const Timeline::Block& block) const;
    std::string_view holderOf(const Timeline::Block& block) const;
    std::string_view nameOf(const Timeline::Block& block) const;
    std::vector<const Timeline::Block*> notableBlocks(std::size_t mostBlocks) const;
    std::vector<Timeline::Span> spans() const;

    const Recording& m_recording;
    const Device& m_device;
    const Origins& m_origins;
    History m_history;
    std::vector<Phase> m_phases;
    Steps m_steps;
    std::vector<Failure> m_failures;
    /// For blocks that are older than the history and have no stack, by the stack that frees them.
    std::map<StackId, std::string> m_olderHolders;
};

} // namespace tensorbench::snapshot
