// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/job/targets.h"

#include "core/base/documents.h"
#include "core/base/installation.h"
#include "core/job/fields.h"

namespace tensorbench {
namespace {

/// A job that waits in Slurm's queue reads no input, so it would outlive its caller. This passes the
/// input on, and ends srun when the input ends. Once srun has ended, the rest gets SIGKILL: a subshell that
/// is still starting has its parent's trap, and would swallow SIGTERM.
constexpr const char* endWithInput =
    R"(trap : TERM; { cat; kill 0; } | { trap "kill -KILL 0" TERM; "$@"; kill -KILL 0; })";

Target parseTarget(const std::string& name, const Json& entry)
{
    const std::string origin = fmt::format("{}, target '{}'", targetsFile().string(), name);
    Fields fields(entry, origin);
    Target target{.name = name,
                  .host = fields.get<std::string>("host"),
                  .sshOptions = fields.words("ssh_options"),
                  .usesSlurm = fields.get<bool>("slurm"),
                  .srunOptions = fields.words("srun_options")};
    target.program = fields.get("program", target.program);
    target.usesSlurm |= !target.srunOptions.empty();
    fields.refuseOthers();
    if (target.host.empty() && !target.usesSlurm)
        badInput("{}: give it a 'host', or 'slurm: true', or both.", origin);
    return target;
}

std::vector<std::string> throughSsh(const Target& target, std::vector<std::string> command)
{
    if (target.host.empty())
        return command;
    // ssh keeps the first value of an option, so the user's come before ours.
    std::vector<std::string> ssh{"ssh", "-T"};
    ssh.insert(ssh.end(), target.sshOptions.begin(), target.sshOptions.end());
    ssh.insert(ssh.end(), {"-oBatchMode=yes", "-oConnectTimeout=15", "-oServerAliveInterval=10",
                           "-oServerAliveCountMax=3", "-oRemoteCommand=none", "--", target.host,
                           "exec " + shellCommand(command)});
    return ssh;
}

} // namespace

std::vector<std::string> Target::workerCommand() const
{
    return throughSsh(*this, taskCommand());
}

std::vector<std::string> Target::coordinatorCommand() const
{
    if (host.empty())
        return {programFolder() / "tensorbench", "worker"};
    Target login = *this;
    login.usesSlurm = false;
    return login.workerCommand();
}

std::vector<std::string> Target::taskCommand() const
{
    // A remote command starts in the home folder, and quoting keeps a shell from expanding the tilde.
    const std::string home = host.empty() ? environmentVariable("HOME").value_or(".") : ".";
    std::vector<std::string> command{program.starts_with("~/") ? home + program.substr(1) : program,
                                     "worker"};
    if (usesSlurm) {
        command.insert(command.begin(), srunOptions.begin(), srunOptions.end());
        command.insert(command.begin(),
                       {"sh", "-c", endWithInput, "sh", "srun", "--ntasks=1", "--job-name=tensorbench"});
    }
    return command;
}

std::filesystem::path targetsFile()
{
    return userConfigFolder() / "targets.yaml";
}

std::vector<Target> readTargets()
{
    std::error_code ignored;
    if (!std::filesystem::exists(targetsFile(), ignored))
        return {};
    const Json document = parseDocument(readDocumentText(targetsFile()), targetsFile());
    if (!document.is_object() && !document.is_null())
        badInput("{}: expected a name for each target, with its settings below it.", targetsFile().string());
    std::vector<Target> targets;
    for (const auto& [name, entry] : document.items())
        targets.push_back(parseTarget(name, entry));
    return targets;
}

Target requireTarget(const std::string& name)
{
    std::vector<std::string> names;
    for (const Target& target : readTargets()) {
        if (target.name == name)
            return target;
        names.push_back(target.name);
    }
    badInput("There is no target '{}' in {}.{}", name, targetsFile().string(), didYouMean(name, names));
}

} // namespace tensorbench
