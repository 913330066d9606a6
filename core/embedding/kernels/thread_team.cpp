// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/kernels/thread_team.h"

#include "core/base/stopwatch.h"

namespace tensorbench::embedding {

ThreadTeam::ThreadTeam(int size) : m_size(size)
{
    if (size > 1)
        m_processors = pinningOrder(allowedProcessors());
    if (std::ssize(m_processors) < size)
        m_processors.clear();
    try {
        for (int member = 1; member < size; ++member)
            m_workers.emplace_back([this, member] { serve(member); });
    } catch (...) {
        dismiss();
        throw;
    }
}

ThreadTeam::~ThreadTeam()
{
    dismiss();
}

std::unique_ptr<ThreadPin> ThreadTeam::pinAs(int member) const
{
    return m_processors.empty() ? nullptr : std::make_unique<ThreadPin>(m_processors.at(member));
}

void ThreadTeam::run(const std::function<void(int)>& task)
{
    if (m_size == 1) {
        task(0);
        return;
    }
    m_task = &task;
    m_finished = 0;
    ++m_generation;
    m_generation.notify_all();
    task(0);
    awaitValue(m_finished, m_size - 1);
}

void ThreadTeam::awaitValue(const std::atomic<int>& counter, int wanted) const
{
    constexpr double sleepAfter = 1e-3;
    // Unless the threads are pinned, the one that is awaited may need this very processor.
    constexpr double yieldAfter = 20e-6;
    const Stopwatch waiting;
    for (int seen = counter; seen != wanted; seen = counter) {
        const double seconds = waiting.seconds();
        if (seconds > sleepAfter)
            counter.wait(seen);
        else if (seconds > yieldAfter && m_processors.empty())
            std::this_thread::yield();
    }
}

void ThreadTeam::serve(int member)
{
    const auto pin = pinAs(member);
    for (int generation = 1;; ++generation) {
        awaitValue(m_generation, generation);
        if (m_task == nullptr)
            return;
        (*m_task)(member);
        ++m_finished;
        m_finished.notify_one();
    }
}

void ThreadTeam::dismiss()
{
    m_task = nullptr;
    ++m_generation;
    m_generation.notify_all();
}

} // namespace tensorbench::embedding
