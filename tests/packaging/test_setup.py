"""Set-up's choice of tools on other systems, with stand-ins for their package managers."""

import os
import shutil
import subprocess

import pytest
from support import ROOT

SYSTEMS = {
    "ubuntu": "ID=ubuntu\nID_LIKE=debian\n",
    "mint": 'ID=linuxmint\nID_LIKE="ubuntu debian"\n',
    "debian": "ID=debian\n",
    "fedora": "ID=fedora\n",
    "rocky": 'ID="rocky"\nID_LIKE="rhel centos fedora"\n',
    "arch": "ID=arch\n",
}
# The candidates of Ubuntu 24.04 and 22.04.
RECENT = {"g++": "4:13.2.0-7ubuntu1", "cmake": "3.28.3-1build7", "qt6-base-dev": "6.4.2+dfsg-21.1build5"}
OLD = {"g++": "4:11.2.0-1ubuntu1", "cmake": "3.22.1-1ubuntu1", "qt6-base-dev": "6.2.4+dfsg-2ubuntu1"}
PLAIN_PROGRAMS = "awk bash cat cp dirname dpkg flock grep env mkdir mktemp mv rm sed sort touch"
FAILING_CMAKE = "echo 'CMake Error at CMakeLists.txt:1:'; echo '  Qt6 is too old.'; exit 1"

pytestmark = pytest.mark.skipif(not shutil.which("dpkg"), reason="dpkg compares the versions")


class System:
    """A machine whose PATH has only stand-ins. They write their command lines to `calls`."""

    def __init__(self, folder, name, candidates=RECENT, user=0):
        self.folder = folder
        (folder / "bin").mkdir()
        (folder / "os-release").write_text(SYSTEMS[name])
        (folder / "calls").touch()
        for program in PLAIN_PROGRAMS.split():
            (folder / "bin" / program).symlink_to(shutil.which(program))
        for program in ("ninja", "c++", "python3", "dpkg-query"):
            self.add(program, "")
        self.add("id", f"echo {user}")
        self.add("getconf", "echo glibc 2.28")
        self.add("rpm", "[[ $3 == cmake ]]")
        self.add("apt-get", f"[[ $1 != install ]] || touch {folder}/installed")
        self.add("cmake", f"[[ -e {folder}/installed ]] || {{ {FAILING_CMAKE}; }}")
        choices = "".join(
            f"{name}) echo '  Candidate: {version}' ;; " for name, version in candidates.items()
        )
        self.add("apt-cache", f"case $2 in {choices}esac")
        self.add("conda-cmake", "")
        self.toolchain = folder / "tensorbench" / "toolchain"
        self.add(
            "micromamba",
            f"mkdir -p {self.toolchain}/bin; cp {folder}/bin/conda-cmake {self.toolchain}/bin/cmake",
        )

    def add(self, name, script):
        path = self.folder / "bin" / name
        path.write_text(f'#!{shutil.which("bash")}\necho {name} "$@" >>{self.folder}/calls\n{script}\n')
        path.chmod(0o755)

    def set_up(self, **variables):
        """Runs until the download of PyTorch would begin. Returns whether it got there."""
        script = f"""set -euo pipefail
            source {ROOT}/packaging/setup.sh
            build={self.folder}/build
            install_libtorch() {{ echo download; exit; }}
            build_project"""
        environment = {
            "PATH": self.folder / "bin",
            "XDG_DATA_HOME": self.folder,
            "TENSORBENCH_OS_RELEASE": self.folder / "os-release",
            "TMPDIR": os.environ.get("TMPDIR", "/tmp"),
        }
        result = subprocess.run(
            [shutil.which("bash"), "-c", script], env=environment | variables, capture_output=True, text=True
        )
        self.messages = result.stderr
        assert (result.stdout == "download\n") == (result.returncode == 0), result
        return result.returncode == 0

    def calls(self, start):
        return [line for line in (self.folder / "calls").read_text().splitlines() if line.startswith(start)]


@pytest.mark.parametrize("name", ["debian", "ubuntu", "mint"])
def test_apt_installs_on_every_debian_like_system(tmp_path, name):
    system = System(tmp_path, name)
    assert system.set_up()
    (install,) = system.calls("apt-get install")
    assert {"g++", "qt6-base-dev", "qt6-wayland"} <= set(install.split())
    assert not system.calls("micromamba")


@pytest.mark.parametrize("package", OLD)
def test_too_old_a_release_is_not_installed_and_conda_forge_takes_over(tmp_path, package):
    system = System(tmp_path, "ubuntu", RECENT | {package: OLD[package]})
    assert system.set_up()
    assert f"apt has {package} {OLD[package]}" in system.messages
    assert not system.calls("apt-get install")
    assert "sysroot_linux-64=2.28" in system.calls("micromamba create")[0]
    assert system.calls("conda-cmake")


def test_a_user_without_sudo_gets_conda_forge_once(tmp_path):
    system = System(tmp_path, "ubuntu", user=1000)
    assert system.set_up() and "As root, run: apt-get install g++" in system.messages
    assert system.set_up() and not system.calls("apt-get")
    assert len(system.calls("micromamba")) == 1


def test_a_refused_sudo_is_asked_once(tmp_path):
    system = System(tmp_path, "ubuntu", user=1000)
    system.add("sudo", "exit 1")
    assert system.set_up()
    assert len(system.calls("sudo")) == len(system.calls("micromamba")) == 1


@pytest.mark.parametrize("name", ["fedora", "rocky"])
def test_the_missing_dnf_packages_are_named(tmp_path, name):
    system = System(tmp_path, name)
    assert system.set_up()
    named = system.messages.partition("sudo dnf install ")[2].splitlines()[0].split()
    assert {"gcc-c++", "qt6-qtbase-devel", "qt6-qtwayland"} <= set(named)
    assert "cmake" not in named and not [package for package in named if package.endswith("-dev")]
    assert not system.calls("apt-get")


def test_another_system_keeps_its_own_tools_where_they_do(tmp_path):
    system = System(tmp_path, "arch")
    system.add("cmake", "")
    assert system.set_up() and not system.calls("micromamba")


def test_a_server_build_downloads_no_qt_until_the_window_is_wanted(tmp_path):
    system = System(tmp_path, "rocky")
    assert system.set_up(TENSORBENCH_GUI="OFF") and system.set_up() and system.set_up(TENSORBENCH_GUI="OFF")
    assert ["qt6-main" in call for call in system.calls("micromamba")] == [False, True]


def test_a_failed_download_leaves_the_toolchain_that_was_there(tmp_path):
    system = System(tmp_path, "rocky")
    assert system.set_up(TENSORBENCH_GUI="OFF")
    system.add("micromamba", f"mkdir {system.toolchain}; exit 1")
    assert not system.set_up()
    assert (system.toolchain / "bin/cmake").exists() and system.set_up(TENSORBENCH_GUI="OFF")


def test_an_active_conda_environment_does_not_supply_libraries(tmp_path):
    for folder in ("bin", "conda-meta", "lib/cmake/yaml-cpp"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "lib/cmake/yaml-cpp/yaml-cpp-config.cmake").write_text('message(FATAL_ERROR "from conda")')
    command = ["cmake", "-G", "Ninja", "-S", ROOT, "-B", tmp_path / "build"]
    command += [f"-DTENSORBENCH_{part}=OFF" for part in ("TORCH", "GUI", "TESTS")]
    environment = os.environ | {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    ("program", "script", "variables", "reason"),
    [
        ("getconf", "echo glibc 2.17", {}, "glibc 2.17"),
        ("getconf", "echo glibc 2.9", {}, "glibc 2.9"),
        ("getconf", "exit 1", {}, "no glibc"),
        ("conda-cmake", "echo broken shim; exit 1", {}, "broken shim"),
        ("cmake", FAILING_CMAKE, {"XDG_DATA_HOME": "/nonexistent/a b"}, "has a space"),
        ("conda-cmake", FAILING_CMAKE, {}, "Qt6 is too old"),
        ("micromamba", "echo no network >&2; exit 1", {}, "no network"),
        ("cmake", FAILING_CMAKE, {"TENSORBENCH_TOOLS": "system"}, "Qt6 is too old"),
        ("cmake", "", {"TENSORBENCH_TOOLS": "spack"}, "system or conda-forge"),
    ],
)
def test_what_cannot_build_stops_before_the_large_download(tmp_path, program, script, variables, reason):
    system = System(tmp_path, "rocky")
    system.add(program, script)
    assert not system.set_up(**variables)
    assert reason in system.messages
