// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/kernels/thread_team.h"

#include "core/base/stopwatch.h"

namespace tensorbench::embedding {
namespace {

void awaitValue(const std::atomic<int>& counter, int wanted)
{
    // On a busy machine the thread that is awaited may need this very core, so the spinning soon turns
    // polite.
    constexpr double spinSeconds = 20e-6;
    constexpr double yieldSeconds = 1e-3;
    const Stopwatch waiting;
    for (int seen = counter; seen != wanted; seen = counter) {
        const double seconds = waiting.seconds();
        if (seconds > yieldSeconds)
            counter.wait(seen);
        else if (seconds > spinSeconds)
            std::this_thread::yield();
    }
}

} // namespace

ThreadTeam::ThreadTeam(int size) : m_size(size)
{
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

void ThreadTeam::serve(int member)
{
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
