// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/report/report.h"

#include <condition_variable>
#include <mutex>
#include <thread>

namespace tensorbench::ui {

using SharedEvent = std::shared_ptr<const Json>;

/// Keeps a job's report on disk as its events arrive, so that a crash loses only the last second.
/// It writes on a thread of its own, which leaves the job's thread free to pass on a cancel.
class Recorder {
public:
    explicit Recorder(std::filesystem::path file);

    void add(SharedEvent event);
    /// Writes the whole report. Returns why that failed, or nothing.
    std::string close();

private:
    void keepSaving(const std::stop_token& stop);
    void save();

    std::filesystem::path m_file;
    Report m_report;
    std::string m_problem;
    std::mutex m_mutex;
    std::condition_variable_any m_wake;
    std::vector<SharedEvent> m_unsaved;
    std::jthread m_thread;
};

} // namespace tensorbench::ui
