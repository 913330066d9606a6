// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/base/descriptor.h"

#include <sys/types.h>

#include <array>
#include <chrono>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace tensorbench {

struct ExitStatus {
    int code = 0;
    int signal = 0; ///< Not zero when a signal ended the process.

    bool succeeded() const { return code == 0 && signal == 0; }
    std::string describe() const; ///< "exit status 1", "signal 9 (Killed)"
};

/// A program run without a shell and spoken to in lines. Destroying it kills the program.
class ChildProcess {
public:
    struct Options {
        std::vector<std::string> command;
        std::map<std::string, std::string> environment{}; ///< Added to this process's own.
        /// Makes the child lead a process group, all of which is killed with it.
        bool ownGroup = false;
    };
    struct Line {
        std::string text;
        bool fromStandardError = false;
    };

    /// Throws BadInput when the program cannot be started.
    explicit ChildProcess(const Options& options);
    ChildProcess(const ChildProcess&) = delete;
    ChildProcess& operator=(const ChildProcess&) = delete;
    ~ChildProcess();

    /// Never blocks: what the child has not yet taken is delivered during readLine().
    void send(std::string_view text);
    void closeInput();

    /// The next line of either stream, or nothing after the timeout or once the output has ended.
    std::optional<Line> readLine(std::chrono::milliseconds timeout);
    /// True once readLine() has nothing more to give.
    bool outputEnded() const;

    ExitStatus wait();
    void kill();
    pid_t pid() const { return m_pid; }

private:
    struct Stream {
        Descriptor pipe;
        std::string unfinishedLine;
    };

    void exchange(std::chrono::milliseconds timeout);
    void deliverInput();
    void receive(std::size_t streamIndex);
    void endStream(std::size_t streamIndex);
    bool hasExited() const;

    pid_t m_pid = -1;
    bool m_ownGroup = false;
    std::optional<ExitStatus> m_status;
    Descriptor m_input;
    std::string m_unsent;
    std::size_t m_sentBytes = 0;
    std::array<Stream, 2> m_streams;
    std::deque<Line> m_lines;
};

/// The first executable of that name on PATH.
std::optional<std::string> findProgram(const std::string& name);

} // namespace tensorbench
