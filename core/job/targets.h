// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace tensorbench {

/// Another machine, reached through OpenSSH, Slurm, or Slurm behind OpenSSH.
struct Target {
    std::string name;
    std::string host; ///< Empty where Slurm is on this machine.
    std::vector<std::string> sshOptions;
    bool usesSlurm = false;
    std::vector<std::string> srunOptions;
    std::string program = "tensorbench";

    /// The command that starts a worker there.
    std::vector<std::string> workerCommand() const;
    /// The same outside Slurm, for a job that submits its own tasks.
    std::vector<std::string> coordinatorCommand() const;
    /// The command with which that job starts a task.
    std::vector<std::string> taskCommand() const;
};

std::filesystem::path targetsFile();
/// Empty when there is no such file. Throws BadInput for a faulty one.
std::vector<Target> readTargets();
Target requireTarget(const std::string& name);

} // namespace tensorbench
