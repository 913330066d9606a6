// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <sched.h>

#include <vector>

namespace tensorbench::embedding {

/// A logical processor. Processors that share a core, a last-level cache or a socket have the same number
/// for it.
struct Processor {
    int id = 0;
    int core = 0;
    int cache = 0;
    int socket = 0;
};

/// The processors that the calling thread may use, starting with the one that it runs on.
std::vector<Processor> allowedProcessors();

/// The order in which threads take processors: every physical core before a second thread of any, and the
/// cores nearest to the first processor before the others.
std::vector<int> pinningOrder(const std::vector<Processor>& processors);

/// Keeps the calling thread on one processor, until any thread destroys this object. Threads and processes
/// that the pinned thread starts inherit the pin.
class ThreadPin {
public:
    explicit ThreadPin(int processor);
    ThreadPin(const ThreadPin&) = delete;
    ThreadPin& operator=(const ThreadPin&) = delete;
    ~ThreadPin();

private:
    pid_t m_thread;
    cpu_set_t m_formerMask{};
};

} // namespace tensorbench::embedding
