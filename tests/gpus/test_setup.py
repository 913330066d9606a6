"""Set-up, against local indexes of tiny wheels.

The choice is tested with a pip that only records its calls, and the installation with the real pip.
"""

import functools
import http.server
import importlib.metadata
import os
import platform
import re
import shutil
import socket
import subprocess
import sys
import threading
import zipfile
from pathlib import Path

import pytest
from mock_driver import (
    A100,
    K80,
    MISMATCH,
    NO_MODULE,
    P100,
    RTX_4090,
    RTX_5090,
    STUB,
    T4,
    V100,
    library_folder,
    mock_driver,
)
from packaging.specifiers import SpecifierSet
from support import PROGRAM, RESOURCES, ROOT, Tensorbench

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the cases are those of x86-64")
VERSION = (ROOT / "packaging/torch-version").read_text().strip()
CUDA = {"cu130": "13.0", "cu126": "12.6", "cpu": None}
REQUIREMENTS = RESOURCES / "requirements.txt"
RECORDING_PIP = """#!/bin/sh
[ "$3" = --version ] || echo "$*" >> "${0%/*}/calls"
case $* in *unreachable*) exit 1;; esac
"""


def torch_files(tag, vision="0.29.1"):
    return {
        "torch": {"torch/version.py": f"__version__ = '{VERSION}+{tag}'\ncuda: str = {CUDA[tag]!r}\n"},
        "torchvision": {"torchvision/version.py": f"__version__ = '{vision}+{tag}'\n"},
    }


class User:
    """A user with a data folder of their own."""

    def __init__(self, folder, **variables):
        self.venv = folder / "tensorbench/venv"
        self.packages = self.venv / f"lib/python3.{sys.version_info.minor}/site-packages"
        self.stamp = self.venv / f"torch-{VERSION}.installed"
        self.variables = {"XDG_DATA_HOME": str(folder), **variables}

    def install(self, machine, *arguments, status=0, **variables):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("PIP_")}
        result = subprocess.run(
            ["bash", RESOURCES / "install-libtorch.sh", VERSION, *arguments],
            env={**inherited, **self.variables, **machine, **variables},
            capture_output=True,
            text=True,
        )
        assert (result.returncode, result.stdout) == (status, ""), result.stderr
        return result.stderr

    def pretend_to_have(self, tag):
        for files in torch_files(tag).values():
            for name, text in files.items():
                (self.packages / name).parent.mkdir(parents=True, exist_ok=True)
                (self.packages / name).write_text(text)
        shutil.copy(REQUIREMENTS, self.stamp)

    def recorded_pins(self):
        """What pip was last asked to install of torch and torchvision, or None."""
        calls = self.venv / "bin/calls"
        lines = calls.read_text().splitlines() if calls.exists() else []
        installs = [line.split() for line in lines if line.startswith("-m pip install")]
        return [word for word in installs[-1] if word.startswith("torch")] if installs else None


def pins(tag):
    local = "" if tag == "cu130" else f"+{tag}"
    return [f"torch=={VERSION}{local}", f"torchvision==0.29.1{local}"]


@pytest.fixture(autouse=True)
def programs(tmp_path, monkeypatch):
    """The only folder on PATH, so that set-up does not see this machine's scheduler."""
    library_folder()  # This needs the compiler.
    folder = tmp_path / "programs"
    folder.mkdir()
    for name in ("bash", "dirname", "flock", "mkdir", "uname"):
        (folder / name).symlink_to(shutil.which(name))
    (folder / "python3").symlink_to(os.path.realpath(sys.executable))
    monkeypatch.setenv("PATH", str(folder))
    for name in [name for name in os.environ if name.startswith("SLURM_")]:
        monkeypatch.delenv(name)
    return folder


@pytest.fixture
def user(tmp_path):
    user = User(tmp_path, TENSORBENCH_TORCH_INDEX=str(tmp_path / "index"))
    python = user.venv / "bin/python"
    python.parent.mkdir(parents=True)
    python.write_text(RECORDING_PIP)
    python.chmod(0o755)
    return user


UNREACHABLE = {"TENSORBENCH_TORCH_INDEX": "/unreachable"}


@pytest.mark.parametrize(
    ("driver", "cards", "options", "tag", "said"),
    [
        (580, [RTX_4090], {}, "cu130", "about 3 GB"),
        (580, [RTX_5090], {}, "cu130", "580.95.05"),
        (535, [T4], {}, "cu126", "needs driver 580"),
        (550, [RTX_4090], {"smi": False}, "cu126", "a driver for CUDA 12"),
        (535, [A100], {"library": False}, "cu126", "535.183.01"),
        (580, [V100], {}, "cu126", "has no kernels for it"),
        (580, [P100], {"library": False}, "cu126", "compute capability 6.0"),
        (580, [A100, V100], {}, "cu126", "about 4 GB"),
        (580, [P100, P100, RTX_5090], {}, "cu130", "--build cu126"),
        (470, [T4], {"library": False}, "cpu", "Update the driver to 525"),
        (470, [K80], {}, "cpu", "No build has kernels"),
        (570, [RTX_5090], {}, "cpu", "Update the driver to 580"),
        (535, [T4], {"status": MISMATCH, "library": False}, "cu126", "version mismatch"),
        (580, [T4], {"status": MISMATCH}, "cu130", "restart the machine"),
        (580, [T4], {"smi": "exit 9"}, "cu130", "Tesla T4"),
        (535, [V100], {"status": STUB}, "cu126", "V100"),
        (580, [], {"status": STUB, "smi": False}, "cpu", "no NVIDIA driver"),
        (580, [], {"library": False, "smi": False}, "cpu", "about 0.3 GB"),
        (550, [], {}, "cu126", "No GPU is visible"),
        (550, [], {"smi": NO_MODULE}, "cu126", "No GPU is visible"),
        (550, [T4], {"status": 100, "smi": NO_MODULE}, "cu126", "does not work"),
    ],
)
def test_the_build_suits_the_driver_and_the_cards(user, driver, cards, options, tag, said):
    assert said in user.install(mock_driver(driver, *cards, **options))
    assert user.recorded_pins() == pins(tag)
    assert user.stamp.read_text() == REQUIREMENTS.read_text()


def test_every_pin_installs_on_the_pythons_that_set_up_accepts():
    script = (RESOURCES / "install-libtorch.sh").read_text()
    minors = re.search(r"oldest_python=(\d+) newest_python=(\d+)", script).groups()
    pinned = REQUIREMENTS.read_text() + (ROOT / "packaging/requirements-test.txt").read_text()
    for name in ["torch", *re.findall(r"^(\S+)==", pinned, re.MULTILINE)]:
        pythons = SpecifierSet(importlib.metadata.metadata(name).get("Requires-Python", ""))
        assert all(f"3.{minor}.9" in pythons for minor in minors), name


def test_without_a_suitable_python_one_comes_from_conda_forge(tmp_path, programs):
    resources = tmp_path / "resources"
    shutil.copytree(RESOURCES, resources, ignore=shutil.ignore_patterns("examples"))
    script = resources / "install-libtorch.sh"
    script.write_text(re.sub(r"oldest_python=\d+", "oldest_python=99", script.read_text()))
    python = tmp_path / "tensorbench/python/bin/python"
    (programs / "rm").symlink_to(shutil.which("rm", path=os.defpath))
    (programs / "micromamba").write_text(
        f"#!/bin/sh\nmkdir -p {python.parent}\nprintf '#!/bin/sh\\necho \"$@\"\\n' >{python}\n"
        f"/bin/chmod +x {python}\n"
    )
    (programs / "micromamba").chmod(0o755)
    environment = os.environ | {"XDG_DATA_HOME": str(tmp_path)}
    calls = subprocess.check_output(["bash", script, VERSION], env=environment, text=True).splitlines()
    assert calls[0] == f"-m venv {tmp_path}/tensorbench/venv" and "install.py" in calls[1]


def test_an_environment_whose_python_is_too_old_is_named_and_kept(user):
    (user.venv / "bin/python").write_text("#!/bin/sh\necho 'pip 22.0.2 from /lib/pip (python 3.10)'\n")
    assert f"{user.venv} has Python 3.10" in user.install({}, status=1)
    assert (user.venv / "bin/python").exists()


def test_cards_that_this_shell_hides_count_too(user):
    user.install(mock_driver(580, V100, smi=False), CUDA_VISIBLE_DEVICES="")
    assert user.recorded_pins() == pins("cu126")


@pytest.mark.parametrize(
    ("sinfo", "tag"),
    [
        ("echo '(null)'; echo gpu:a100:4", "cu126"),
        ("echo 'Unable to contact slurm controller' >&2; exit 1", "cu126"),
        ("echo '(null)'", "cpu"),
        ("echo 'sinfo: fatal: Could not establish a configuration source' >&2; exit 1", "cpu"),
    ],
)
def test_a_login_node_gets_a_cuda_build_if_its_cluster_may_have_gpus(user, programs, sinfo, tag):
    (programs / "sbatch").touch(0o755)
    (programs / "sinfo").touch(0o755)
    (programs / "sinfo").write_text(f"#!/bin/sh\n{sinfo}\n")
    assert "setup --build" in user.install({})
    assert user.recorded_pins() == pins(tag)


def test_a_named_build_is_installed_or_else_nothing(user):
    assert "cu126" in user.install({}, TENSORBENCH_TORCH_BUILD="cuda12", status=2)
    assert "cannot be reached" in user.install(UNREACHABLE, TENSORBENCH_TORCH_BUILD="cu126", status=1)
    assert user.recorded_pins() is None
    assert "cannot use the Tesla T4" in user.install(mock_driver(580, T4), TENSORBENCH_TORCH_BUILD="cpu")
    assert user.recorded_pins() == pins("cpu")


def test_without_the_index_the_default_wheel_comes_with_a_warning(user):
    said = user.install({**mock_driver(535, T4), **UNREACHABLE})
    assert "cannot be reached" in said and "The CUDA 13.0 build cannot use the Tesla T4" in said
    assert user.recorded_pins() == pins("cu130")


@pytest.mark.parametrize(
    ("tag", "cards"), [("cu130", []), ("cu126", [A100]), ("cu130", [K80]), ("cpu", [K80])]
)
def test_an_installation_is_not_replaced_without_cause(user, tag, cards):
    user.pretend_to_have(tag)
    assert user.install(mock_driver(580, *cards)) == ""
    assert not (user.venv / "bin/calls").exists()


def test_new_requirements_leave_the_build_alone(user):
    user.pretend_to_have("cu126")
    user.stamp.write_text("numpy\n")
    user.install({})
    assert user.recorded_pins() == [f"torch=={VERSION}"]
    assert user.stamp.read_text() == REQUIREMENTS.read_text()


def test_a_repair_that_cannot_download_fails_and_keeps_the_build(user):
    user.pretend_to_have("cu130")
    assert "build stays" in user.install({**mock_driver(535, T4), **UNREACHABLE}, "--repair", status=1)
    assert user.stamp.exists()


def write_wheel(folder, name, version, files=None, requires=()):
    folder.mkdir(parents=True, exist_ok=True)
    info = f"{name}-{version}.dist-info"
    metadata = [f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}"]
    contents = {
        **(files or {}),
        f"{info}/METADATA": "\nRequires-Dist: ".join([*metadata, *requires]) + "\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    contents[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*contents, f"{info}/RECORD"])
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        for path, text in contents.items():
            wheel.writestr(path, text)


@pytest.fixture
def served_indexes(tmp_path):
    """The variables that point pip and set-up at a small PyPI and a small index of PyTorch's."""
    pypi = tmp_path / "served/pypi"
    for line in REQUIREMENTS.read_text().splitlines()[1:]:
        name, _, version = line.partition("==")
        write_wheel(pypi, name, version or "1", requires=["torchvision"] if name == "timm" else [])
    # As in NVIDIA's own packages, both own one file.
    for major in (12, 13):
        write_wheel(pypi, f"nvidia_cudnn_cu{major}", "9", {"nvidia/cudnn/lib/libcudnn.so.9": str(major)})
    write_wheel(pypi, "torchvision", "0.29.2", torch_files("cu130", "0.29.2")["torchvision"])
    for tag in ("cu130", "cu126"):
        for (name, files), pin in zip(torch_files(tag).items(), pins(tag), strict=True):
            folder = pypi if tag == "cu130" else tmp_path / "served" / tag / name
            requires = [f"nvidia_cudnn_{tag[:4]}"] if name == "torch" else ["torch"]
            write_wheel(folder, name, pin.partition("==")[2], files, requires)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield {
            "TENSORBENCH_TORCH_INDEX": f"http://127.0.0.1:{server.server_port}",
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_NO_INDEX": "1",
            "PIP_NO_CACHE_DIR": "1",
            "PIP_FIND_LINKS": str(pypi),
            "no_proxy": "127.0.0.1",
        }
        server.shutdown()


def test_the_real_pip_installs_a_build_and_replaces_it_cleanly(tmp_path, served_indexes):
    user = User(tmp_path, **served_indexes)
    # Borrowing this environment's pip saves the seconds that ensurepip takes.
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", user.venv], check=True)
    (user.packages / "pip").symlink_to(Path(pytest.importorskip("pip").__file__).parent)

    def holds(tag):
        versions = [(user.packages / name / "version.py").read_text() for name in ("torch", "torchvision")]
        assert f"{VERSION}+{tag}" in versions[0] and f"0.29.1+{tag}" in versions[1]
        assert [path.name for path in user.packages.glob("nvidia_*")] == [
            f"nvidia_cudnn_{tag[:4]}-9.dist-info"
        ]
        assert (user.packages / "nvidia/cudnn/lib/libcudnn.so.9").read_text() == tag[2:4]
        assert user.stamp.exists() and not (user.venv / "downloads").exists()

    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        index = f"http://127.0.0.1:{closed.getsockname()[1]}"
        assert "default wheel" in user.install(mock_driver(535, T4), TENSORBENCH_TORCH_INDEX=index)
    holds("cu130")
    assert f"torch-{VERSION}+cu126" in user.install(mock_driver(535, T4), "--repair")
    holds("cu126")


@pytest.fixture
def installed_program(tmp_path):
    """The program without the build tree's links, so that it takes LibTorch from the user's folder."""
    (tmp_path / "prefix/bin").mkdir(parents=True)
    (tmp_path / "prefix/share").symlink_to(PROGRAM.parent.parent / "share")
    return Tensorbench(shutil.copy(PROGRAM, tmp_path / "prefix/bin"))


def test_the_command_passes_on_a_named_build(installed_program, user):
    installed_program.run(
        "setup", "--build", "cu126", env={**user.variables, "TENSORBENCH_TORCH_BUILD": "cpu"}
    )
    assert user.recorded_pins() == pins("cu126")
    assert "cu130, cu126, cpu" in installed_program.refusal("setup", "--build=12", env=user.variables)
    assert "--build" in installed_program.refusal("setup", "now", env=user.variables)
