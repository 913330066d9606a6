// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/kernels/pinning.h"

#include <atomic>
#include <functional>
#include <memory>
#include <thread>
#include <vector>

namespace tensorbench::embedding {

/// Threads that start together. A batch takes microseconds, so between tasks they spin for a while before
/// they sleep. Each has a processor of its own, if there are several threads and enough processors.
class ThreadTeam {
public:
    explicit ThreadTeam(int size);
    ThreadTeam(const ThreadTeam&) = delete;
    ThreadTeam& operator=(const ThreadTeam&) = delete;
    ~ThreadTeam();

    int size() const { return m_size; }
    /// Pins the calling thread to a member's processor, if the team has processors. The team pins its own
    /// workers. The caller pins itself as member 0 only while it times, as its children would inherit the
    /// pin.
    [[nodiscard]] std::unique_ptr<ThreadPin> pinAs(int member) const;
    /// Calls `task(member)` on every member, the caller being member 0, and waits for all. It must not throw.
    void run(const std::function<void(int)>& task);

private:
    void awaitValue(const std::atomic<int>& counter, int wanted) const;
    void serve(int member);
    void dismiss();

    int m_size;
    std::vector<int> m_processors; ///< Empty if the threads are not pinned.
    const std::function<void(int)>* m_task = nullptr;
    std::atomic<int> m_generation = 0;
    std::atomic<int> m_finished = 0;
    std::vector<std::jthread> m_workers;
};

} // namespace tensorbench::embedding
