// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <atomic>
#include <functional>
#include <thread>
#include <vector>

namespace tensorbench::embedding {

/// Threads that start together. A batch takes microseconds, so between tasks they spin for a while before
/// they sleep.
class ThreadTeam {
public:
    explicit ThreadTeam(int size);
    ThreadTeam(const ThreadTeam&) = delete;
    ThreadTeam& operator=(const ThreadTeam&) = delete;
    ~ThreadTeam();

    int size() const { return m_size; }
    /// Calls `task(member)` on every member, the caller being member 0, and waits for all. It must not throw.
    void run(const std::function<void(int)>& task);

private:
    void serve(int member);
    void dismiss();

    int m_size;
    const std::function<void(int)>* m_task = nullptr;
    std::atomic<int> m_generation = 0;
    std::atomic<int> m_finished = 0;
    std::vector<std::jthread> m_workers;
};

} // namespace tensorbench::embedding
