// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/child_process.h"

#include "core/base/errors.h"
#include "core/base/installation.h"
#include "core/base/text.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <cerrno>
#include <csignal>
#include <cstring>

namespace tensorbench {
namespace {

struct Channel {
    Descriptor ours;
    Descriptor theirs;
};

Channel outputChannel()
{
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0)
        runFailed("Cannot create a pipe: {}.", std::strerror(errno));
    return {Descriptor(ends[0]), Descriptor(ends[1])};
}

/// A socket, since it can be written without SIGPIPE when the child has gone.
Channel inputChannel()
{
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
        runFailed("Cannot create a socket: {}.", std::strerror(errno));
    return {Descriptor(ends[0]), Descriptor(ends[1])};
}

std::vector<std::string> environmentWith(const std::map<std::string, std::string>& additions)
{
    std::vector<std::string> entries;
    for (char** entry = environ; *entry; ++entry) {
        if (!additions.contains(std::string(*entry, std::strcspn(*entry, "="))))
            entries.emplace_back(*entry);
    }
    for (const auto& [name, value] : additions)
        entries.push_back(fmt::format("{}={}", name, value));
    return entries;
}

std::vector<char*> nullTerminated(std::vector<std::string>& words)
{
    std::vector<char*> pointers;
    pointers.reserve(words.size() + 1);
    for (std::string& word : words)
        pointers.push_back(word.data());
    pointers.push_back(nullptr);
    return pointers;
}

pid_t spawn(const ChildProcess::Options& options, const std::array<int, 3>& standardStreams)
{
    auto command = options.command;
    auto environment = environmentWith(options.environment);
    const auto arguments = nullTerminated(command);
    const auto variables = nullTerminated(environment);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int stream = 0; stream < 3; ++stream)
        posix_spawn_file_actions_adddup2(&actions, standardStreams.at(stream), stream);

    // The child starts with no signal blocked or ignored, whatever this thread has arranged.
    sigset_t signals;
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGINT);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                              (options.ownGroup ? POSIX_SPAWN_SETSID : 0));

    pid_t pid = -1;
    const int error =
        posix_spawnp(&pid, command.at(0).c_str(), &actions, &attributes, arguments.data(), variables.data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0)
        badInput("Cannot start '{}': {}. Check that it is installed.", command[0], std::strerror(error));
    return pid;
}

} // namespace

std::string ExitStatus::describe() const
{
    return signal != 0 ? fmt::format("signal {} ({})", signal, strsignal(signal))
                       : fmt::format("exit status {}", code);
}

ChildProcess::ChildProcess(const Options& options) : m_ownGroup(options.ownGroup)
{
    Channel input = inputChannel();
    Channel output = outputChannel();
    Channel errors = outputChannel();
    m_pid = spawn(options, {input.theirs.get(), output.theirs.get(), errors.theirs.get()});
    m_input = std::move(input.ours);
    m_streams[0].pipe = std::move(output.ours);
    m_streams[1].pipe = std::move(errors.ours);
}

ChildProcess::~ChildProcess()
{
    kill();
}

void ChildProcess::send(std::string_view text)
{
    if (!m_input)
        return;
    m_unsent.append(text);
    deliverInput();
}

void ChildProcess::closeInput()
{
    m_input.close();
    m_unsent.clear();
    m_sentBytes = 0;
}

void ChildProcess::deliverInput()
{
    const auto sent = ::send(m_input.get(), m_unsent.data() + m_sentBytes, m_unsent.size() - m_sentBytes,
                             MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent < 0) {
        if (errno != EAGAIN && errno != EINTR)
            closeInput();
        return;
    }
    m_sentBytes += static_cast<std::size_t>(sent);
    if (m_sentBytes == m_unsent.size()) {
        m_unsent.clear();
        m_sentBytes = 0;
    }
}

void ChildProcess::receive(std::size_t streamIndex)
{
    Stream& stream = m_streams.at(streamIndex);
    std::array<char, 1 << 16> buffer;
    const auto count = ::read(stream.pipe.get(), buffer.data(), buffer.size());
    if (count <= 0) {
        if (count == 0 || errno != EINTR)
            endStream(streamIndex);
        return;
    }
    std::string_view received(buffer.data(), static_cast<std::size_t>(count));
    for (auto end = received.find('\n'); end != std::string_view::npos; end = received.find('\n')) {
        stream.unfinishedLine.append(received.substr(0, end));
        m_lines.push_back({std::exchange(stream.unfinishedLine, {}), streamIndex == 1});
        received.remove_prefix(end + 1);
    }
    stream.unfinishedLine.append(received);
    // A progress bar never ends its line. Standard output is not cut, because it carries messages.
    if (streamIndex == 1 && stream.unfinishedLine.size() > buffer.size())
        m_lines.push_back({std::exchange(stream.unfinishedLine, {}), true});
}

void ChildProcess::endStream(std::size_t streamIndex)
{
    Stream& stream = m_streams.at(streamIndex);
    stream.pipe.close();
    if (!stream.unfinishedLine.empty())
        m_lines.push_back({std::exchange(stream.unfinishedLine, {}), streamIndex == 1});
}

void ChildProcess::exchange(std::chrono::milliseconds timeout)
{
    // A grandchild may keep the pipes open, so a dead child with nothing left to read ends them.
    const bool childHasGone = hasExited();
    std::array<pollfd, 3> watched{{{m_streams[0].pipe.get(), POLLIN, 0},
                                   {m_streams[1].pipe.get(), POLLIN, 0},
                                   {m_unsent.empty() ? -1 : m_input.get(), POLLOUT, 0}}};
    if (::poll(watched.data(), watched.size(), childHasGone ? 0 : static_cast<int>(timeout.count())) < 0)
        return;
    // Standard error first: it often explains the last line of standard output.
    for (const std::size_t index : {1, 0}) {
        if (watched.at(index).revents != 0)
            receive(index);
        else if (childHasGone)
            endStream(index);
    }
    if (watched[2].revents != 0)
        deliverInput();
}

std::optional<ChildProcess::Line> ChildProcess::readLine(std::chrono::milliseconds timeout)
{
    using namespace std::chrono;
    const auto deadline = steady_clock::now() + timeout;
    while (m_lines.empty() && !outputEnded()) {
        const auto left = ceil<milliseconds>(deadline - steady_clock::now());
        exchange(std::clamp(left, 0ms, 200ms));
        if (steady_clock::now() >= deadline)
            break;
    }
    if (m_lines.empty())
        return std::nullopt;
    Line line = std::move(m_lines.front());
    m_lines.pop_front();
    return line;
}

bool ChildProcess::outputEnded() const
{
    return m_lines.empty() && !m_streams[0].pipe && !m_streams[1].pipe;
}

bool ChildProcess::hasExited() const
{
    siginfo_t info{};
    return m_status || ::waitid(P_PID, m_pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

ExitStatus ChildProcess::wait()
{
    if (m_status)
        return *m_status;
    siginfo_t info{};
    while (::waitid(P_PID, m_pid, &info, WEXITED | WNOWAIT) != 0 && errno == EINTR) {
    }
    // Until the leader is reaped, its number cannot name another group.
    if (m_ownGroup)
        ::kill(-m_pid, SIGKILL);
    ::waitpid(m_pid, nullptr, 0);
    m_status = info.si_code == CLD_EXITED ? ExitStatus{.code = info.si_status}
                                          : ExitStatus{.signal = info.si_status};
    return *m_status;
}

void ChildProcess::kill()
{
    if (!m_status)
        ::kill(m_pid, SIGKILL);
    wait();
}

std::optional<std::string> findProgram(const std::string& name)
{
    for (const std::string& folder : split(environmentVariable("PATH").value_or(""), ":")) {
        const std::filesystem::path candidate = std::filesystem::path(folder) / name;
        std::error_code ignored;
        if (!folder.empty() && is_regular_file(candidate, ignored) && ::access(candidate.c_str(), X_OK) == 0)
            return candidate.string();
    }
    return std::nullopt;
}

} // namespace tensorbench
