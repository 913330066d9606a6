// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/memory/snapshot/recording.h"

#include "core/base/errors.h"
#include "core/base/file_kind.h"
#include "core/base/text.h"
#include "core/formats/pickle/pickle.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <unordered_map>

namespace tensorbench::snapshot {
namespace {

using pickle::Kind;
using pickle::Value;

// docs/limits.md lists these.
constexpr std::size_t mostRecords = 8'000'000;
constexpr std::size_t mostKeys = 64;
constexpr std::size_t mostFrames = 1'000'000;
constexpr std::size_t mostStackEntries = 20'000'000;
constexpr std::int64_t mostDevices = 256;
constexpr std::size_t longestText = 400;
/// Bounds the sum of all sizes, so that no later sum overflows.
constexpr std::int64_t mostBytes = std::int64_t{1} << 59;

constexpr std::array<std::pair<std::string_view, Action>, 12> actionNames{
    {{"alloc", Action::Allocate},
     {"free_requested", Action::RequestFree},
     {"free_completed", Action::CompleteFree},
     {"free", Action::CompleteFree},
     {"segment_alloc", Action::AllocateSegment},
     {"segment_free", Action::FreeSegment},
     {"segment_map", Action::MapPages},
     {"segment_unmap", Action::UnmapPages},
     {"oom", Action::OutOfMemory},
     {"annotate", Action::Annotate},
     {"snapshot", Action::Other},
     {"user_defined", Action::Other}}};

/// The values of these keys, or None for those that are missing.
template <std::size_t count>
std::array<Value, count> pick(Value dict, const std::array<std::string_view, count>& keys)
{
    std::array<Value, count> values{};
    const auto entries = dict.entries();
    for (const auto& [key, value] : entries.first(std::min(entries.size(), mostKeys))) {
        if (const auto found = std::ranges::find(keys, key.text()); found != keys.end())
            values[found - keys.begin()] = value;
    }
    return values;
}

/// The low bits of an address or a stream. Intel GPUs have addresses above 2^63.
std::int64_t pointerOf(Value value)
{
    std::int64_t bits = value.integer().value_or(0);
    if (!value.integer() && value.is(Kind::Integer))
        std::memcpy(&bits, value.integerBytes().data(), sizeof bits);
    return bits & (mostBytes - 1);
}

/// Stores each distinct frame and stack once.
class StackReader {
public:
    StackReader(Recording& recording, const std::string& origin) : m_recording(recording), m_origin(origin)
    {
        recording.stacks.emplace_back();
    }

    StackId read(Value list)
    {
        const auto frames = list.items();
        if (frames.empty())
            return StackId::None;
        // The pickle reader stores equal lists of frames at one address.
        auto& [length, id] = m_stacksByAddress[frames.data()];
        if (length != frames.size()) {
            length = frames.size();
            id = readStack(frames);
        }
        return id;
    }

private:
    StackId readStack(std::span<const Value> frames)
    {
        // As a string, for the sake of std::hash.
        std::u32string key;
        for (const Value frame : frames) {
            auto& [identity, index] = m_recentFrames[frame.identity() / 8 % m_recentFrames.size()];
            if (identity != frame.identity() || !frame.is(Kind::Dict)) {
                identity = frame.identity();
                index = readFrame(frame);
            }
            key += static_cast<char32_t>(index);
        }
        const auto [entry, isNew] =
            m_stacks.try_emplace(key, static_cast<StackId>(m_recording.stacks.size()));
        if (isNew) {
            m_recording.stacks.emplace_back(key.begin(), key.end());
            m_entries += key.size();
        }
        if (m_entries > mostStackEntries || m_recording.frames.size() > mostFrames)
            badInput(
                "{} passes the limit of 1 million distinct frames, or 20 million in all distinct stacks. "
                "Record it with stacks=\"python\" or a lower max_entries.",
                m_origin);
        return entry->second;
    }

    std::uint32_t readFrame(Value frame)
    {
        const auto [file, function, line] = pick<3>(frame, {"filename", "name", "line"});
        if (!frame.is(Kind::Dict))
            badInput("{} has a stack frame that is not a dict. {}", m_origin, howToRecord);
        // The end of a path and the start of a C++ name say the most.
        const std::string_view path =
            file.text().substr(file.text().size() - std::min(file.text().size(), longestText));
        const std::string_view name = function.text().substr(0, longestText);
        const std::int64_t number = line.integer().value_or(0);
        const auto [entry, isNew] = m_frames.try_emplace(fmt::format("{}\n{}\n{}", path, number, name),
                                                         static_cast<std::uint32_t>(m_frames.size()));
        if (isNew)
            m_recording.frames.push_back({replaceAll(path, "\\", "/"), std::string(name), number});
        return entry->second;
    }

    Recording& m_recording;
    const std::string& m_origin;
    std::unordered_map<const Value*, std::pair<std::size_t, StackId>> m_stacksByAddress;
    std::unordered_map<std::u32string, StackId> m_stacks;
    /// A cache by the dict's identity. It has a fixed size, because some writers share no dicts.
    std::vector<std::pair<std::uintptr_t, std::uint32_t>> m_recentFrames{16381};
    std::unordered_map<std::string, std::uint32_t> m_frames;
    std::size_t m_entries = 0;
};

class RecordingReader {
public:
    explicit RecordingReader(const std::string& origin) : m_origin(origin), m_stacks(m_recording, origin)
    {
        m_recording.notes.emplace_back();
    }

    Recording read(Value root) &&
    {
        auto [segments, traces, annotations, settings] =
            pick<4>(root, {"segments", "device_traces", "external_annotations", "allocator_settings"});
        // torch.cuda.memory_snapshot() returns the segments alone.
        if (!root.items().empty() && root.items().front().find("total_size"))
            segments = root;
        if (!segments.is(Kind::List) && !traces.is(Kind::List))
            badInput("{} is a pickle, but not a memory snapshot: it has neither 'segments' nor "
                     "'device_traces'. {}",
                     m_origin, howToRecord);
        for (const Value segment : records(segments))
            readSegment(segment);
        std::int64_t index = 0;
        for (const Value trace : traces.items()) {
            if (!trace.is(Kind::List))
                damaged("an entry of 'device_traces' is not a list");
            if (!trace.items().empty())
                readTrace(trace, deviceAt(index));
            ++index;
        }
        for (const Value annotation : records(annotations))
            readAnnotation(annotation);
        const bool isExpandable = pick<1>(settings, {"expandable_segments"})[0].integer() == 1;
        for (auto& [number, device] : m_devices) {
            device.hasExpandableSegments |= isExpandable || device.count(Action::MapPages) > 0;
            m_recording.devices.push_back(std::move(device));
        }
        return std::move(m_recording);
    }

private:
    [[noreturn]] void damaged(std::string_view fault) const
    {
        badInput("{} is a damaged snapshot: {}. {}", m_origin, fault, howToRecord);
    }

    std::span<const Value> records(Value list)
    {
        m_records += list.items().size();
        if (m_records > mostRecords)
            badInput(
                "{} passes the limit of 8 million events, blocks and annotations. Record it with a lower "
                "max_entries.",
                m_origin);
        return list.items();
    }

    std::int64_t sizeOf(Value value, std::string_view key) const
    {
        const auto bytes = value.integer();
        if (!bytes || *bytes < 0)
            damaged(fmt::format("a '{}' is missing or is not a number of bytes", key));
        return std::min(*bytes, mostBytes);
    }

    std::int64_t countedSizeOf(Value value, std::string_view key)
    {
        const std::int64_t bytes = sizeOf(value, key);
        m_bytes += bytes;
        if (m_bytes >= mostBytes)
            damaged("its sizes add up to more than the limit of 2^59 bytes");
        return bytes;
    }

    Device& deviceAt(std::int64_t index)
    {
        if (index < 0 || index >= mostDevices)
            damaged(fmt::format("device {} is outside the limit of {} devices", index, mostDevices));
        return m_devices.try_emplace(index, Device{index}).first->second;
    }

    NoteId noteOf(Value value)
    {
        const std::string_view text = value.text().substr(0, longestText);
        if (text.empty())
            return NoteId::None;
        const auto [entry, isNew] = m_notes.try_emplace(text, static_cast<NoteId>(m_recording.notes.size()));
        if (isNew)
            m_recording.notes.emplace_back(text);
        return entry->second;
    }

    ArenaId arenaOf(Value stream, Value pool)
    {
        std::array<std::int64_t, 3> key{pointerOf(stream)};
        if (pool.items().size() == 2)
            key = {key[0], pointerOf(pool.items()[0]), pointerOf(pool.items()[1])};
        return m_arenas.try_emplace(key, static_cast<ArenaId>(m_arenas.size())).first->second;
    }

    /// Older releases name the pool of a CUDA graph only in its segments.
    Value poolAt(std::int64_t address) const
    {
        const auto segment = m_privateSegmentsByEnd.upper_bound(address);
        return segment != m_privateSegmentsByEnd.end() && segment->second.first <= address
                   ? segment->second.second
                   : Value();
    }

    void readSegment(Value dict)
    {
        const auto [index, start, size, stream, pool, isExpandable, blocks] =
            pick<7>(dict, {"device", "address", "total_size", "stream", "segment_pool_id", "is_expandable",
                           "blocks"});
        Device& device = deviceAt(index.integer().value_or(0));
        const Segment segment{pointerOf(start), countedSizeOf(size, "total_size")};
        device.segments.push_back(segment);
        device.hasExpandableSegments |= isExpandable.integer() == 1;
        const ArenaId arena = arenaOf(stream, pool);
        if (arena != arenaOf(stream, Value()))
            m_privateSegmentsByEnd[segment.address + segment.bytes] = {segment.address, pool};

        std::int64_t address = segment.address;
        for (const Value block : records(blocks)) {
            auto [own, rounded, requested, state, frames, history] =
                pick<6>(block, {"address", "size", "requested_size", "state", "frames", "history"});
            // Before PyTorch 2.1, a block had no address, and its stack was in a list of past uses.
            if (!history.items().empty()) {
                const auto use = pick<2>(history.items().front(), {"real_size", "frames"});
                std::tie(requested, frames) = std::tuple(use[0], use[1]);
            }
            if (own.is(Kind::Integer))
                address = pointerOf(own);
            const std::int64_t bytes = countedSizeOf(rounded, "size");
            if (state.text().starts_with("active"))
                device.blocks.push_back(
                    {address, requested.is(Kind::None) ? bytes : countedSizeOf(requested, "requested_size"),
                     m_stacks.read(frames), arena});
            address += bytes;
        }
    }

    Action actionOf(Value name)
    {
        const auto known = std::ranges::find_if(
            actionNames, [text = name.text()](const auto& entry) { return entry.first == text; });
        if (known != actionNames.end())
            return known->second;
        if (name.text().empty())
            damaged("an event has no 'action'");
        if (m_recording.unknownAction.empty())
            m_recording.unknownAction = shortened(name.text(), 40);
        return Action::Other;
    }

    void readTrace(Value trace, Device& device)
    {
        const auto dicts = records(trace);
        device.events.reserve(dicts.size());
        for (const Value dict : dicts) {
            const auto [action, address, size, stream, time, frames, note, pool, category, deviceFree] =
                pick<10>(dict, {"action", "addr", "size", "stream", "time_us", "frames", "user_metadata",
                                "pool_id", "category", "device_free"});
            Event event{.action = actionOf(action),
                        .address = pointerOf(address),
                        .microseconds = time.integer().value_or(0)};
            if (event.action == Action::OutOfMemory) {
                event.bytes = sizeOf(size, "size");
                event.deviceFreeBytes = sizeOf(deviceFree, "device_free");
            } else if (event.action != Action::Other && event.action != Action::Annotate) {
                if (!address.is(Kind::Integer))
                    damaged(fmt::format("a '{}' event has no 'addr'", action.text()));
                event.bytes = countedSizeOf(size, "size");
            }
            event.stack = m_stacks.read(frames);
            event.arena = arenaOf(stream, pool.is(Kind::None) ? poolAt(event.address) : pool);
            event.note = noteOf(note);
            event.category = noteOf(category);
            device.events.push_back(event);
        }
    }

    void readAnnotation(Value dict)
    {
        const auto [index, name, stage, time] = pick<4>(dict, {"device", "name", "stage", "time_us"});
        const auto device = m_devices.find(index.integer().value_or(0));
        if (device != m_devices.end() && time.integer() && (stage.text() == "START" || stage.text() == "END"))
            device->second.annotations.push_back({noteOf(name), stage.text() == "START", *time.integer()});
    }

    const std::string& m_origin;
    Recording m_recording;
    StackReader m_stacks;
    std::map<std::int64_t, Device> m_devices;
    std::unordered_map<std::string_view, NoteId> m_notes;
    std::map<std::array<std::int64_t, 3>, ArenaId> m_arenas;
    std::map<std::int64_t, std::pair<std::int64_t, Value>>
        m_privateSegmentsByEnd; ///< The start and the pool.
    std::size_t m_records = 0;
    std::int64_t m_bytes = 0;
};

pickle::Document readPickle(std::string_view content, const std::string& origin)
{
    if (isCheckpointFormat(sniffFormat(content)))
        badInput("{} is a checkpoint or another file that torch.save or safetensors wrote, not a memory "
                 "snapshot. `tensorbench inspect` lists it. {}",
                 origin, howToRecord);
    if (content.starts_with('{') && !describeWrongFile(content))
        badInput("{} is JSON, such as a profiler's trace, not a memory snapshot. {}", origin, howToRecord);
    try {
        return {content, origin};
    } catch (const BadInput& error) {
        badInput("{} {}", error.what(), howToRecord);
    }
}

} // namespace

std::int64_t Device::count(Action action) const
{
    return std::ranges::count(events, action, &Event::action);
}

Recording readRecording(std::string_view content, const std::string& origin)
{
    return RecordingReader(origin).read(readPickle(content, origin).root());
}

} // namespace tensorbench::snapshot
