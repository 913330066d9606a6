# SPDX-License-Identifier: GPL-3.0-or-later
"""Set-up's virtual environment: what it holds, and the calls of pip that change it."""

import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path

from builds import DEFAULT, RESOURCES, TABLE, Build, build_of_tag

REQUIREMENTS = RESOURCES / "requirements.txt"
#: Behind a firewall that drops packets, pip's own timeout applies anew to each page, address and retry.
SECONDS_TO_ANSWER = 15


class PipFailed(Exception):
    pass


class IndexUnavailable(Exception):
    pass


def show_download(line: str) -> None:
    if download := re.match(r" *Downloading (?:\S*/)?(\S*\.whl \(.*)", line):
        print(" ", download[1].replace("%2B", "+"), file=sys.stderr)


class Environment:
    def __init__(self, folder: Path, version: str) -> None:
        self.folder, self.version = folder, version
        self.pip = [str(folder / "bin/python"), "-m", "pip"]
        #: packaging/setup.sh compares this with requirements.txt, and skips set-up if they are equal.
        self.stamp = folder / f"torch-{version}.installed"
        #: Not under /tmp, which is small on clusters.
        self.downloads = folder / "downloads"

    def is_up_to_date(self) -> bool:
        return self.stamp.exists() and self.stamp.read_bytes() == REQUIREMENTS.read_bytes()

    def find(self, pattern: str) -> list[Path]:
        return sorted(self.folder.glob(f"lib/python3*/site-packages/{pattern}"))

    def release_of(self, package: str) -> tuple[str, Build] | None:
        for file in self.find(f"{package}/version.py"):
            if found := re.search(r"__version__ = ['\"]([^'\"+]+)(?:\+(cpu|cu\d+))?", file.read_text()):
                return found[1], build_of_tag(found[2] or DEFAULT.tag)
        return None

    def installed_build(self) -> Build | None:
        """None unless this release is there, with a torchvision that suits it or that PyPI can supply."""
        torch, vision = self.release_of("torch"), self.release_of("torchvision")
        if not torch or torch[0] != self.version:
            return None
        return torch[1] if (vision[1] if vision else DEFAULT).cuda_major == torch[1].cuda_major else None

    def pins(self, build: Build) -> list[str]:
        local = "" if build == DEFAULT else f"+{build.tag}"
        vision = TABLE["torchvision_for_torch"].get(self.version)
        return [f"torch=={self.version}{local}", f"torchvision=={vision}{local}" if vision else "torchvision"]

    def run_pip(self, *arguments: str | Path) -> None:
        with subprocess.Popen([*self.pip, *arguments], stdout=subprocess.PIPE, text=True) as pip:
            for line in pip.stdout or ():
                show_download(line)
        if pip.returncode != 0:
            raise PipFailed

    def download_from(self, index: str, build: Build) -> None:
        """Only torch and torchvision come from PyTorch's index. All else comes from pip's usual one."""
        command = [*self.pip, "download", "--progress-bar=off", "--retries=1", "--no-deps", "--no-index"]
        command += [f"--find-links={index}/{build.tag}/{name}/" for name in ("torch", "torchvision")]
        command += [f"--dest={self.downloads}", *self.pins(build)]
        lines: list[str] = []
        has_begun = False
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as pip:
            deadline = threading.Timer(SECONDS_TO_ANSWER, pip.kill)
            deadline.daemon = True
            for line in pip.stdout or ():
                if line.startswith("Looking in") and deadline.ident is None:
                    deadline.start()
                elif line.lstrip().startswith(("Downloading", "Using cached", "Processing")):
                    has_begun = True
                    deadline.cancel()
                show_download(line)
                lines.append(line)
        deadline.cancel()
        # A download that breaks off is no reason to take another build.
        if pip.returncode != 0 and has_begun and not any("No matching distribution" in x for x in lines):
            sys.stderr.writelines(lines[-5:])
            raise PipFailed
        if pip.returncode != 0:
            raise IndexUnavailable

    def remove_stamps(self) -> None:
        for stamp in self.folder.glob("torch-*.installed"):
            stamp.unlink()

    def install(self, *arguments: str) -> None:
        self.remove_stamps()
        self.run_pip("install", "--progress-bar=off", *arguments, "--requirement", REQUIREMENTS)
        shutil.copyfile(REQUIREMENTS, self.stamp)

    def install_libraries(self) -> None:
        self.install(f"torch=={self.version}")

    def install_build(self, build: Build, index: str) -> None:
        wanted = [f"--find-links={self.downloads}", *self.pins(build)]
        names = (path.name.partition("-")[0] for path in self.find("*.dist-info"))
        # NVIDIA's packages for CUDA 12 and 13 have different names, but some share their files.
        old = [name for name in names if re.fullmatch(r"torch|torchvision|triton|nvidia_.*|cuda_.*", name)]
        self.downloads.mkdir(exist_ok=True)
        try:
            if build != DEFAULT:
                self.download_from(index, build)
            if old:
                # The old build goes only once all of the new one is here.
                target = f"--dest={self.downloads}"
                self.run_pip("download", "--progress-bar=off", target, *wanted, "--requirement", REQUIREMENTS)
                self.remove_stamps()
                self.run_pip("uninstall", "--yes", *old)
            self.install(*wanted, *(["--no-index"] if old else []))
        finally:
            shutil.rmtree(self.downloads)
