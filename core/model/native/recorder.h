// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/memory/trace/trace.h"

#include <c10/core/Allocator.h>

#include <limits>
#include <memory>
#include <optional>

namespace tensorbench::memory {

/// Records what LibTorch allocates on the CPU or the meta device while it lives, from any thread. Memory
/// from before is ignored. Only one can live at a time, since LibTorch has one allocator for each device.
class Recorder {
public:
    /// An allocation that would pass `limit` throws instead.
    explicit Recorder(c10::DeviceType device, std::int64_t limit = std::numeric_limits<std::int64_t>::max());
    Recorder(const Recorder&) = delete;
    Recorder& operator=(const Recorder&) = delete;
    ~Recorder();

    void enter(Phase phase, const std::string& layer = {});
    /// Names the block that holds this memory.
    void label(const c10::DataPtr& memory, const std::string& name);
    /// How many blocks have been allocated so far.
    std::size_t blockCount() const;
    /// The living block that holds this memory.
    std::optional<std::size_t> blockOf(const c10::DataPtr& memory) const;
    /// Ends the trace, so that it leaves out the release of what the steps kept.
    void close();
    Trace trace() const;
    /// What would have been in use, had the allocation that was refused been granted.
    std::optional<std::int64_t> refusedTotal() const;

    struct Ledger;

private:
    std::unique_ptr<Ledger> m_ledger;
};

} // namespace tensorbench::memory
