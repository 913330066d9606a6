"""The installed program and the packages, away from the checkout."""

import base64
import csv
import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from support import BUILD, ROOT, Tensorbench

TOOLS = sorted(manifest.parent.name for manifest in ROOT.glob("plugins/*/tool.yaml"))
TOOLS.remove("doctor")  # A command, whose examples need a GPU.


def call(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Installed in one place and then moved to another."""
    folder = tmp_path_factory.mktemp("installed")
    call("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved é here")


@pytest.fixture
def new_user(tmp_path, monkeypatch):
    """A user with no LibTorch. Gives the place where set-up would put it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    for name in ("TORCH_ROOT", "VIRTUAL_ENV", "CONDA_PREFIX"):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "tensorbench").mkdir()
    return tmp_path / "tensorbench" / "venv"


@pytest.fixture
def user_with_libtorch(new_user, monkeypatch):
    new_user.symlink_to(sys.prefix)
    libtorch = (BUILD / "lib" / "tensorbench" / "libtorch").resolve()
    if not libtorch.is_relative_to(Path(sys.prefix).resolve()):
        monkeypatch.setenv("TORCH_ROOT", str(libtorch))


def examples(program, tool):
    lines = program.run(tool, "--help").stdout.partition("\nExamples:\n")[2].splitlines()
    return [shlex.split(line)[1:] for line in lines if line.startswith("  tensorbench")]


def test_nothing_installed_points_into_the_checkout(prefix):
    for path in prefix.rglob("*"):
        assert path.resolve().is_relative_to(prefix)
        if path.is_file():
            assert f"{ROOT}/".encode() not in path.read_bytes(), path


@pytest.mark.parametrize("tool", TOOLS)
def test_every_example_runs_once_installed(prefix, user_with_libtorch, tool):
    program = Tensorbench(prefix / "bin" / "tensorbench")
    assert examples(program, tool)
    for example in examples(program, tool):
        shows_a_bug = any("peeking_transformer" in word for word in example)
        assert program.report(*example, status=int(shows_a_bug))["answer"], example


def test_missing_libtorch_gets_the_remedy_and_spares_the_light_tools(prefix, new_user):
    program = Tensorbench(prefix / "bin" / "tensorbench")
    assert "tensorbench setup" in program.refusal("overfit", stdin=subprocess.DEVNULL)
    assert "tensorbench setup" in program.run("doctor", status=1).stdout
    assert program.report(*examples(program, "tree")[0])["summary"]["log10_flops"] > 0


def test_doctor_finds_nothing_missing(prefix, user_with_libtorch):
    findings = Tensorbench(prefix / "bin" / "tensorbench").run("doctor").stdout
    assert findings.count(" ready\n") == len(TOOLS)


def test_the_example_plugin_builds_against_the_installed_header(prefix, tmp_path):
    source = shutil.copytree(prefix / "share/doc/tensorbench/examples/line-count", tmp_path / "source")
    call("cmake", "-G", "Ninja", "-S", source, "-B", tmp_path / "plugin", f"-DCMAKE_PREFIX_PATH={prefix}")
    call("cmake", "--build", tmp_path / "plugin")
    (tmp_path / "text").write_text("one\n\nthree\n")
    report = Tensorbench(prefix / "bin" / "tensorbench").report(
        "count", tmp_path / "text", "--skip-blank", env={"TENSORBENCH_PLUGIN_PATH": tmp_path / "plugin"}
    )
    assert report["summary"] == {"lines": 2}


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    """From this build, with this system's libraries. check_systems.sh tests the portable ones."""
    folder = tmp_path_factory.mktemp("packages")
    call(sys.executable, ROOT / "packaging/portable/make_packages.py", BUILD, folder)
    return folder


def test_the_wheel_installs_alone_and_runs_the_light_tools(packages, tmp_path, new_user):
    call(sys.executable, "-m", "venv", "--without-pip", "empty é")
    python = tmp_path / "empty é/bin/python"
    call(sys.executable, "-m", "pip", "--python", python, "install", "--no-index", *packages.glob("*.whl"))
    program = Tensorbench(python.with_name("tensorbench"))
    flops = program.report("tree", "--equation", "ab,bc->ac", "--shapes", "2x3", "3x5")["summary"][
        "log10_flops"
    ]
    assert 10**flops == pytest.approx(30)
    script = "import tensorbench; print(tensorbench.run('embed', shapes='9,4', dry_run=True)['status'])"
    assert call(python, "-c", script) == "ok\n"
    assert "tensorbench setup" in program.refusal("overfit", stdin=subprocess.DEVNULL)


def test_the_wheels_record_holds_every_files_hash(packages):
    with zipfile.ZipFile(next(packages.glob("*.whl"))) as wheel:
        (record,) = (name for name in wheel.namelist() if name.endswith("/RECORD"))
        hashes = {name: digest for name, digest, _ in csv.reader(wheel.read(record).decode().splitlines())}
        assert hashes.pop(record) == "" and set(hashes) == set(wheel.namelist()) - {record}
        for name, digest in hashes.items():
            assert base64.urlsafe_b64decode(digest[7:] + "=") == hashlib.sha256(wheel.read(name)).digest()


def test_the_server_archive_runs_without_qt_or_our_libraries(packages, tmp_path, new_user):
    shutil.unpack_archive(next(packages.glob("tensorbench-cli-*.tar.gz")), tmp_path / "server")
    program = Tensorbench(next((tmp_path / "server").glob("*/bin/tensorbench")))
    libraries = call("ldd", program.program).splitlines()
    assert not any("Qt" in line for line in libraries)
    assert all(str(tmp_path) in line for line in libraries if "yaml" in line or "fmt" in line)
    trace = {"LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": str(tmp_path / "loader")}
    program.run("embed", "--shapes", "9,4", "--dry-run", env=trace)
    loaded = "".join(file.read_text() for file in tmp_path.glob("loader.*"))
    for name in ("stdc", "hwy", "zip", "bz2"):
        assert re.search(f"calling init: {tmp_path}.*/lib{name}", loaded)
    example = examples(program, "tree")[0]
    assert program.report(*example)["status"] == "ok"
    assert "tensorbench-gui" in program.refusal(*example, "--pdf", "out.pdf")


@pytest.mark.skipif("CMAKE_TOOLCHAIN_FILE" in os.environ, reason="the build has conda-forge's libraries")
@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="this is not a Debian system")
@pytest.mark.skipif(not (BUILD / "bin" / "tensorbench-gui").exists(), reason="the window is not built")
def test_the_debian_package_fits_into_the_desktop(tmp_path):
    call("cpack", "-G", "DEB", "-B", tmp_path, cwd=BUILD)
    (package,) = tmp_path.glob("*.deb")
    assert call("dpkg-deb", "--field", package, "Package") == "tensorbench\n"
    dependencies = call("dpkg-deb", "--field", package, "Depends")
    assert "libqt6widgets6" in dependencies and "qt6-wayland" in dependencies
    contents = call("dpkg-deb", "--contents", package)
    for path in (
        "bin/tensorbench-gui",
        "share/applications/tensorbench.desktop",
        "share/icons/hicolor/scalable/apps/tensorbench.svg",
        "share/mime/packages/tensorbench.xml",
        "share/man/man1/tensorbench.1",
        "share/bash-completion/completions/tensorbench",
    ):
        assert f"./usr/{path}" in contents


@pytest.mark.parametrize(
    ("typed", "expected"),
    [("ove", "overfit"), ("batch --memory-l", "--memory-limit"), ("batch --mode p", "predict")],
)
def test_the_shell_completes_tools_flags_and_choices(prefix, typed, expected):
    script = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _tensorbench; echo "${COMPREPLY[@]}"'
    completion = prefix / "share/bash-completion/completions/tensorbench"
    assert (
        call("bash", "-c", script, completion, prefix / "bin/tensorbench", *typed.split()) == f"{expected}\n"
    )
