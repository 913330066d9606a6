// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/job/request.h"

#include <functional>
#include <memory>
#include <stop_token>

namespace tensorbench {

class ChildProcess;

using EventSink = std::function<void(const Json& event)>;

/// Runs jobs in a child `tensorbench` process, here or on a remote target, so that a crash or an
/// out-of-memory kill ends one job and not its caller. The child stays warm until the Worker goes.
class Worker {
public:
    Worker();
    /// A task of a job, which `command` starts whatever a request's target is.
    explicit Worker(std::vector<std::string> command);
    ~Worker();

    /// Blocks until the job ends, which is within a second of a stop request. The first event is
    /// "started" and the last is "finished"; every fault arrives there, not as an exception.
    /// Each event is one that Report::apply() accepts. The tool finds the members of `context` among its
    /// parameters, where no user can put them.
    void run(const JobRequest& request, const EventSink& sink, const std::stop_token& stop,
             Json context = Json::object());

private:
    void dismissChild();

    std::unique_ptr<ChildProcess> m_child;
    std::string m_target;
    std::vector<std::string> m_command;
    bool m_isTask = false;
};

} // namespace tensorbench
