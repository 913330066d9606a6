// SPDX-License-Identifier: GPL-3.0-or-later
// batch-supervisor COMMAND: runs a shell command until it ends or standard input closes, and then kills every
// process that it started. Killing a process group is not enough, since torchrun's workers lead their own.
// The command's output goes to standard error, and its exit status is given as a shell gives it.

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>

namespace {

void killChildren()
{
    std::error_code ignored;
    for (const auto& entry : std::filesystem::directory_iterator("/proc", ignored)) {
        const auto pid = static_cast<pid_t>(std::strtol(entry.path().filename().c_str(), nullptr, 10));
        // waitid() fails for all but this process's own children.
        if (siginfo_t info{}; pid > 0 && ::waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0)
            ::kill(pid, SIGKILL);
    }
}

/// The children of a killed process become this one's, so this repeats until none is left.
void killDescendants()
{
    for (killChildren(); ::wait(nullptr) > 0; killChildren()) {
    }
}

[[noreturn]] void runInShell(const char* command)
{
    ::setpgid(0, 0); // A launcher may signal its whole group.
    ::dup2(::open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    ::dup2(STDERR_FILENO, STDOUT_FILENO);
    ::execl("/bin/sh", "sh", "-c", command, nullptr);
    ::_exit(127);
}

} // namespace

int main(int argc, char** argv)
{
    if (argc != 2 || ::prctl(PR_SET_CHILD_SUBREAPER, 1) != 0)
        return 126;
    const pid_t shell = ::fork();
    if (shell < 0)
        return 126;
    if (shell == 0)
        runInShell(argv[1]);
    int status = 0;
    pollfd input{STDIN_FILENO, POLLIN, 0};
    while (::waitpid(shell, &status, WNOHANG) == 0 && ::poll(&input, 1, 20) <= 0) {
    }
    killDescendants();
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
