// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/native/recorder.h"

#include <c10/core/Allocator.h>
#include <c10/core/impl/alloc_cpu.h>

#include <mutex>
#include <unordered_map>

namespace tensorbench::memory {

struct Recorder::Ledger {
    struct Entry {
        std::int64_t block = 0, bytes = 0;
    };

    c10::DeviceType device = c10::kCPU;
    c10::Allocator* previous = nullptr;
    std::int64_t limit = 0;
    std::int64_t inUse = 0;
    std::int64_t blocks = 0;
    std::unordered_map<void*, Entry> alive{};
    std::optional<std::int64_t> refusedTotal{};
    Trace trace{};
    std::vector<std::string> labels{};
};

namespace {

// A deleter is a bare function, and may run after the recorder has gone.
std::mutex ledgerMutex;
Recorder::Ledger* openLedger = nullptr;

/// A meta tensor has no data, so the address of one byte stands for its block.
class TrackingAllocator final : public c10::Allocator {
public:
    explicit TrackingAllocator(c10::DeviceType device) : m_device(device) {}

    c10::DataPtr allocate(std::size_t size) override
    {
        if (size == 0)
            return {nullptr, nullptr, &release, m_device};
        const auto bytes = static_cast<std::int64_t>(size);
        const std::scoped_lock lock(ledgerMutex);
        Recorder::Ledger* ledger = openLedger && openLedger->device == m_device ? openLedger : nullptr;
        if (ledger && bytes > ledger->limit - ledger->inUse) {
            ledger->refusedTotal = ledger->inUse + std::min(bytes, INT64_MAX - ledger->inUse);
            TORCH_CHECK_WITH(OutOfMemoryError, false, "out of memory: the limit is ", ledger->limit,
                             " bytes");
        }
        void* address = c10::alloc_cpu(m_device == c10::kMeta ? 1 : size);
        if (ledger) {
            ledger->alive[address] = {ledger->blocks++, bytes};
            ledger->inUse += bytes;
            ledger->trace.events.push_back(bytes);
        }
        return {m_device == c10::kMeta ? nullptr : address, address, &release, m_device};
    }

    c10::DeleterFnPtr raw_deleter() const override { return &release; }

    void copy_data(void* destination, const void* source, std::size_t count) const override
    {
        if (m_device != c10::kMeta)
            default_copy_data(destination, source, count);
    }

private:
    static void release(void* address)
    {
        const std::scoped_lock lock(ledgerMutex);
        if (openLedger) {
            if (const auto entry = openLedger->alive.extract(address)) {
                openLedger->inUse -= entry.mapped().bytes;
                openLedger->trace.events.push_back(~entry.mapped().block);
            }
        }
        c10::free_cpu(address);
    }

    c10::DeviceType m_device;
};

} // namespace

Recorder::Recorder(c10::DeviceType device, std::int64_t limit)
    : m_ledger(std::make_unique<Ledger>(Ledger{device, c10::GetAllocator(device), limit}))
{
    // A storage keeps a pointer to its allocator, so these must outlive every tensor.
    static TrackingAllocator cpu(c10::kCPU), meta(c10::kMeta);
    const std::scoped_lock lock(ledgerMutex);
    if (openLedger)
        throw std::logic_error("Another memory recorder is at work.");
    openLedger = m_ledger.get();
    c10::SetAllocator(device, device == c10::kMeta ? &meta : &cpu);
}

Recorder::~Recorder()
{
    const std::scoped_lock lock(ledgerMutex);
    c10::SetAllocator(m_ledger->device, m_ledger->previous);
    openLedger = nullptr;
}

void Recorder::enter(Phase phase, const std::string& layer)
{
    const std::scoped_lock lock(ledgerMutex);
    m_ledger->trace.enter(phase, layer);
}

void Recorder::label(const c10::DataPtr& memory, const std::string& name)
{
    const std::scoped_lock lock(ledgerMutex);
    if (const auto entry = m_ledger->alive.find(memory.get_context()); entry != m_ledger->alive.end()) {
        m_ledger->labels.resize(static_cast<std::size_t>(m_ledger->blocks));
        m_ledger->labels[static_cast<std::size_t>(entry->second.block)] = name;
    }
}

std::size_t Recorder::blockCount() const
{
    const std::scoped_lock lock(ledgerMutex);
    return static_cast<std::size_t>(m_ledger->blocks);
}

std::optional<std::size_t> Recorder::blockOf(const c10::DataPtr& memory) const
{
    const std::scoped_lock lock(ledgerMutex);
    const auto entry = m_ledger->alive.find(memory.get_context());
    if (entry == m_ledger->alive.end())
        return std::nullopt;
    return static_cast<std::size_t>(entry->second.block);
}

void Recorder::close()
{
    const std::scoped_lock lock(ledgerMutex);
    m_ledger->alive.clear();
}

Trace Recorder::trace() const
{
    const std::scoped_lock lock(ledgerMutex);
    Trace trace = m_ledger->trace;
    trace.labels = std::make_shared<const std::vector<std::string>>(m_ledger->labels);
    return trace;
}

std::optional<std::int64_t> Recorder::refusedTotal() const
{
    const std::scoped_lock lock(ledgerMutex);
    return m_ledger->refusedTotal;
}

} // namespace tensorbench::memory
