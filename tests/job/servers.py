"""A real sshd and a real Slurm, private to the tests and on loopback."""

import contextlib
import getpass
import os
import secrets
import shutil
import socket
import subprocess

import pytest
from support import wait_until

LOOPBACK = "127.0.0.1"


def require(program):
    path = shutil.which(program, path=f"{os.environ['PATH']}:/usr/sbin")
    if not path:
        pytest.skip(f"{program} is not installed")
    return path


def free_port():
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


@contextlib.contextmanager
def daemon(log, *command):
    with open(log, "w") as output:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    try:
        yield
    finally:
        process.terminate()
        process.wait()


@contextlib.contextmanager
def ssh_server(folder, environment):
    """Yields the options with which ssh logs in, as this user, to a session with that environment."""
    sshd, port = require("sshd"), free_port()
    for key in ("host_key", "user_key"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
    (folder / "known_hosts").write_text(f"[{LOOPBACK}]:{port} {(folder / 'host_key.pub').read_text()}")
    (folder / "banner").write_text("Welcome. This banner is sent before the login.\n")
    (folder / "sshd_config").write_text(
        f"ListenAddress {LOOPBACK}:{port}\nHostKey {folder}/host_key\nBanner {folder}/banner\n"
        f"AuthorizedKeysFile {folder}/user_key.pub\nStrictModes no\nPasswordAuthentication no\n"
        "KbdInteractiveAuthentication no\nUsePAM yes\nPidFile none\n"
        f"SetEnv {' '.join(f'{name}={value}' for name, value in environment.items())}\n"
    )
    if os.geteuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)
    with daemon(folder / "sshd.log", sshd, "-D", "-e", "-f", folder / "sshd_config"):
        wait_until(lambda: is_listening(port))
        yield [
            "-F",
            "none",
            "-p",
            port,
            "-i",
            f"{folder}/user_key",
            f"-oUserKnownHostsFile={folder}/known_hosts",
        ]


def slurm_output(config, *command):
    environment = {**os.environ, "SLURM_CONF": str(config)}
    return subprocess.run(command, env=environment, capture_output=True, text=True).stdout.strip()


@contextlib.contextmanager
def slurm_cluster(folder, nodes=1):
    """Yields the path of slurm.conf. In the partition `exclusive` a node runs one job at a time, and in
    `closed` jobs wait for ever."""
    munged, slurmctld, slurmd = map(require, ("munged", "slurmctld", "slurmd"))
    if os.geteuid() != 0:
        pytest.skip("slurmd needs root")
    (folder / "munge.key").write_bytes(secrets.token_bytes(64))
    (folder / "munge.key").chmod(0o600)
    # No job uses control groups, but slurmd would look for them and for systemd unless told the version.
    (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
    config = folder / "slurm.conf"
    names = [f"node{number}" for number in range(nodes)]
    node_lines = "\n".join(
        f"NodeName={name} NodeHostname=localhost NodeAddr={LOOPBACK} Port={free_port()} CPUs=8"
        for name in names
    )
    config.write_text(
        f"""ClusterName=test
SlurmctldHost=localhost({LOOPBACK})
SlurmctldPort={free_port()}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser={getpass.getuser()}
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd-%n.pid
ProctrackType=proctrack/linuxproc
MpiDefault=none
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,sched_min_interval=0,batch_sched_delay=0
{node_lines}
PartitionName=open Nodes=ALL Default=YES OverSubscribe=FORCE
PartitionName=exclusive Nodes=ALL OverSubscribe=EXCLUSIVE
PartitionName=closed Nodes=ALL State=DOWN
"""
    )
    munge_files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
    with daemon(folder / "munged.log", munged, "-F", "-f", f"--socket={folder}/munge.socket", *munge_files):
        wait_until((folder / "munge.socket").exists)
        with (
            daemon(folder / "slurmctld.log", slurmctld, "-D", "-f", config),
            contextlib.ExitStack() as running,
        ):
            for name in names:
                running.enter_context(daemon(folder / f"{name}.log", slurmd, "-D", "-N", name, "-f", config))
            wait_until(lambda: slurm_output(config, "sinfo", "-h", "-p", "open", "-o", "%T") == "idle")
            yield config
