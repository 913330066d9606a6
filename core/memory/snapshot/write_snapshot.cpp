// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/memory/snapshot/write_snapshot.h"

#include "core/formats/pickle/pickle_writer.h"

#include <fmt/format.h>

#include <map>

namespace tensorbench::memory {
namespace {

class SnapshotPickler : pickle::Writer {
public:
    SnapshotPickler(const Trace& trace, const Target& target)
        : m_trace(trace),
          m_blocks(classifyBlocks(trace)),
          m_descriptions(describeBlocks(trace)),
          m_history(historyOn(target, trace))
    {
    }

    std::string pickled(const std::string& note)
    {
        writeDict([&] {
            writeString("tensorbench");
            writeString(note);
            writeList("device_traces", [&] { writeItems([&] { writeEntries(); }); });
            writeList("segments", [&] {
                for (const AllocatorHistory::Segment& segment : m_history.segmentsAtEnd)
                    writeDict([&] { writeSegment(segment); });
            });
            writeList("external_annotations", [&] { writeAnnotations(); });
            writeWord("allocator_settings");
            writeDict([&] {
                writeText("PYTORCH_CUDA_ALLOC_CONF",
                          m_history.isExpandable ? "expandable_segments:True" : "");
                writeNumber("max_split_size", -1);
                writeFlag("expandable_segments", m_history.isExpandable);
            });
        });
        return finish();
    }

private:
    using Entry = AllocatorHistory::Entry;
    using Action = AllocatorHistory::Action;

    struct PhaseStart {
        Phase phase = Phase::Build;
        std::int64_t time = 0;
    };

    /// Writes a value the first time, and refers to it afterwards.
    template <typename Key, typename Write>
    void writeOnce(std::map<Key, std::uint32_t>& memo, const Key& key, Write write)
    {
        const auto [entry, isNew] = memo.try_emplace(key, m_memoSize);
        if (isNew) {
            ++m_memoSize;
            write();
        }
        emit(isNew ? Opcode::LongBinPut : Opcode::LongBinGet);
        appendLittleEndian(m_out, entry->second);
    }
    template <typename Write>
    void writeDict(Write write)
    {
        emit(Opcode::EmptyDict);
        emit(Opcode::Mark);
        write();
        emit(Opcode::SetItems);
    }
    template <typename Write>
    void writeItems(Write write)
    {
        emit(Opcode::EmptyList);
        emit(Opcode::Mark);
        write();
        emit(Opcode::Appends);
    }
    template <typename Write>
    void writeList(const std::string& key, Write write)
    {
        writeWord(key);
        writeItems(write);
    }
    void writeWord(const std::string& word)
    {
        writeOnce(m_words, word, [&] { writeString(word); });
    }
    void writeText(const std::string& key, const std::string& text)
    {
        writeWord(key);
        writeWord(text);
    }
    void writeNumber(const std::string& key, std::int64_t number)
    {
        writeWord(key);
        writeInteger(number);
    }
    void writeFlag(const std::string& key, bool flag)
    {
        writeWord(key);
        emit(flag ? Opcode::NewTrue : Opcode::NewFalse);
    }

    void writeFrame(const std::string& kind, const std::string& name)
    {
        writeOnce(m_frames, {kind, name}, [&] {
            writeDict([&] {
                writeText("name", name);
                writeText("filename", kind);
                writeNumber("line", 0);
            });
        });
    }

    /// Innermost first.
    void writeStack(const AllocatorCall& call)
    {
        const Description& description = descriptionOf(call, m_descriptions);
        writeWord("frames");
        writeOnce(m_stacks, description, [&] {
            writeItems([&] {
                std::string tensor = description.title();
                if (description.shape)
                    tensor += fmt::format(" {}{}", description.dtype, description.shapeText());
                writeFrame("tensor", tensor);
                if (!description.operatorName.empty())
                    writeFrame("operator", description.operatorName);
                for (std::string path = description.module; !path.empty(); path = moduleOfParameter(path))
                    writeFrame("module", path);
            });
        });
    }

    void writeEntry(const std::string& action, const Entry& entry)
    {
        writeDict([&] {
            writeText("action", action);
            writeNumber("addr", entry.address);
            writeNumber("size", entry.bytes);
            writeNumber("stream", 0);
            writeNumber("time_us", m_time++);
            writeStack(entry.call);
            // PyTorch's viewer colours blocks by the category that its profiler gives them.
            if (entry.action == Action::Allocate)
                writeText("category", std::string(entry.call.purpose == AllocatorCall::Purpose::Block
                                                      ? roleName(m_blocks[entry.call.block].role)
                                                      : "overhead"));
        });
    }

    void writeEntries()
    {
        for (const Entry& entry : m_history.entries) {
            const Phase own = m_trace.spans[entry.call.span].phase;
            const Phase phase = own == Phase::Recompute ? Phase::Backward : own;
            if (m_phases.empty() || m_phases.back().phase != phase)
                m_phases.push_back({phase, m_time});
            if (entry.action == Action::Allocate) {
                m_alive[entry.address] = &entry;
                writeEntry("alloc", entry);
            } else if (entry.action == Action::Free) {
                m_alive.erase(entry.address);
                writeEntry("free_requested", entry);
                writeEntry("free_completed", entry);
            } else if (entry.action == Action::Reserve) {
                writeEntry(m_history.isExpandable ? "segment_map" : "segment_alloc", entry);
            } else {
                writeEntry(m_history.isExpandable ? "segment_unmap" : "segment_free", entry);
            }
        }
    }

    /// Without an `owner`, the block is free.
    void writeBlock(std::int64_t address, std::int64_t bytes, const Entry* owner)
    {
        if (bytes == 0)
            return;
        writeDict([&] {
            writeNumber("address", address);
            writeNumber("size", bytes);
            writeNumber("requested_size", owner ? bytes : 0);
            writeText("state", owner ? "active_allocated" : "inactive");
            if (owner)
                writeStack(owner->call);
            else
                writeList("frames", [] {});
        });
    }

    void writeSegment(const AllocatorHistory::Segment& segment)
    {
        const std::int64_t end = segment.address + segment.bytes;
        std::int64_t allocated = 0;
        writeList("blocks", [&] {
            std::int64_t address = segment.address;
            for (auto block = m_alive.lower_bound(address); block != m_alive.end() && block->first < end;
                 ++block) {
                const Entry& owner = *block->second;
                writeBlock(address, owner.address - address, nullptr);
                writeBlock(owner.address, owner.bytes, &owner);
                address = owner.address + owner.bytes;
                allocated += owner.bytes;
            }
            writeBlock(address, end - address, nullptr);
        });
        writeNumber("device", 0);
        writeNumber("address", segment.address);
        writeNumber("total_size", segment.bytes);
        for (const char* key : {"allocated_size", "active_size", "requested_size"})
            writeNumber(key, allocated);
        writeNumber("stream", 0);
        writeText("segment_type", segment.isSmall ? "small" : "large");
        writeWord("segment_pool_id");
        writeInteger(0);
        writeInteger(0);
        emit(Opcode::Tuple2);
        writeFlag("is_expandable", m_history.isExpandable);
        writeList("frames", [] {});
    }

    void writeAnnotations()
    {
        for (std::size_t index = 0; index < m_phases.size(); ++index) {
            const std::int64_t end = index + 1 < m_phases.size() ? m_phases[index + 1].time : m_time;
            for (const bool isStart : {true, false}) {
                writeDict([&] {
                    writeText("stage", isStart ? "START" : "END");
                    writeText("name", phaseName(m_phases[index].phase));
                    writeNumber("device", 0);
                    writeNumber("time_us", isStart ? m_phases[index].time : end);
                });
            }
        }
    }

    const Trace& m_trace;
    std::vector<Block> m_blocks;
    Descriptions m_descriptions;
    AllocatorHistory m_history;
    std::map<std::int64_t, const Entry*> m_alive; ///< By address.
    std::vector<PhaseStart> m_phases;
    std::int64_t m_time = 0;

    std::map<std::string, std::uint32_t> m_words;
    std::map<std::pair<std::string, std::string>, std::uint32_t> m_frames;
    std::map<Description, std::uint32_t> m_stacks;
    std::uint32_t m_memoSize = 0;
};

} // namespace

std::string snapshotPickle(const Trace& trace, const Target& target, const std::string& note)
{
    return SnapshotPickler(trace, target).pickled(note);
}

} // namespace tensorbench::memory
