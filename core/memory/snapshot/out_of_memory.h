// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/memory/snapshot/history.h"

#include <optional>

namespace tensorbench::snapshot {

enum class Cause : std::uint8_t {
    LiveTensors,    ///< They and the request exceed all that the allocator could get.
    Fragmentation,  ///< There was room, but not in one piece.
    OtherProcesses, ///< Memory outside the allocator took the room.
    Limit,          ///< The device had room, so a limit on the process refused it.
    Unknown         ///< The snapshot lacks its segments.
};

/// An out-of-memory event.
struct Failure {
    std::int64_t event = 0;
    StackId stack{};
    std::int64_t requestedBytes = 0, liveBytes = 0, reservedBytes = 0, deviceFreeBytes = 0;
    Cause cause = Cause::Unknown;
    /// The least that is known to be held outside the allocator.
    std::int64_t outsideBytes = 0;
    /// Within the reserved memory. Unknown with expandable segments.
    std::optional<std::int64_t> largestFreePiece{};
    /// What a replay with expandable segments needs to grant the request. Empty if they were on already.
    std::optional<std::int64_t> expandableBytes{};
    std::optional<bool> expandableHelps{};

    std::int64_t availableBytes() const { return reservedBytes + deviceFreeBytes; }
};

inline constexpr std::size_t mostFailuresExplained = 20;

/// The device's last out-of-memory events, in order. `cardBytes` is its whole memory, or 0 if unknown.
std::vector<Failure> explainFailures(const Device& device, const History& history, std::int64_t cardBytes);

} // namespace tensorbench::snapshot
