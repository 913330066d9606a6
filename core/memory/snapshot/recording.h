// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// What torch.cuda.memory._dump_snapshot() saves, as typed values.
namespace tensorbench::snapshot {

inline constexpr std::string_view howToRecord =
    "To record a snapshot, call torch.cuda.memory._record_memory_history(max_entries=1_000_000) before the "
    "model is built, run a few steps, and call torch.cuda.memory._dump_snapshot(\"snapshot.pickle\") while "
    "recording is still on.";

/// Indices into a Recording's lists. The first stack and the first note are empty.
enum class StackId : std::uint32_t { None };
enum class NoteId : std::uint32_t { None };
/// A stream and a memory pool. Blocks of different arenas never share a segment.
enum class ArenaId : std::uint32_t {};

enum class Action : std::uint8_t {
    Allocate,
    RequestFree,
    CompleteFree, ///< Later than the request, if another stream still used the block.
    AllocateSegment,
    FreeSegment,
    MapPages,
    UnmapPages,
    OutOfMemory,
    Annotate,
    Other
};

struct Event {
    Action action = Action::Other;
    StackId stack{};
    ArenaId arena{};
    NoteId note{};     ///< The user's metadata.
    NoteId category{}; ///< The profiler's.
    std::int64_t address = 0;
    std::int64_t bytes = 0;
    std::int64_t deviceFreeBytes = 0; ///< For OutOfMemory.
    std::int64_t microseconds = 0;
};

/// A block in use when the snapshot was saved.
struct FinalBlock {
    std::int64_t address = 0;
    std::int64_t bytes = 0;
    StackId stack{};
    ArenaId arena{};
};

struct Segment {
    std::int64_t address = 0;
    std::int64_t bytes = 0;
};

/// Where a record_function range starts or ends.
struct Annotation {
    NoteId name{};
    bool isStart = false;
    std::int64_t microseconds = 0;
};

struct Device {
    std::int64_t index = 0;
    std::vector<Event> events{};
    std::vector<Segment> segments{};
    std::vector<FinalBlock> blocks{};
    std::vector<Annotation> annotations{};
    bool hasExpandableSegments = false;

    std::int64_t count(Action action) const;
    bool hasHistory() const { return count(Action::Allocate) + count(Action::OutOfMemory) > 0; }
};

struct Frame {
    std::string file;
    std::string function;
    std::int64_t line = 0;
};

struct Recording {
    std::vector<Device> devices; ///< Those with events or segments, in order.
    std::vector<Frame> frames;
    std::vector<std::vector<std::uint32_t>> stacks; ///< Indices of frames, innermost first.
    std::vector<std::string> notes;
    std::string unknownAction; ///< The first that this release does not know, if any.

    const std::string& note(NoteId id) const { return notes[static_cast<std::size_t>(id)]; }
};

/// Throws BadInput, in which `origin` names the input.
Recording readRecording(std::string_view content, const std::string& origin);

} // namespace tensorbench::snapshot
