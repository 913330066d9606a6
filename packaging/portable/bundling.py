"""Copies into an installed tree the libraries that it needs, so that it runs with glibc alone."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

GLIBC = re.compile(r"(ld-linux.*|lib(c|dl|m|mvec|pthread|resolv|rt|util))\.so.*")
QT_PLUGINS = (
    "platforms/libqoffscreen.so",
    "platforms/libqwayland-generic.so",
    "platforms/libqxcb.so",
    "platforminputcontexts/libcomposeplatforminputcontextplugin.so",
    "platforminputcontexts/libibusplatforminputcontextplugin.so",
    "wayland-decoration-client/libadwaita.so",
    "wayland-decoration-client/libbradient.so",
    "wayland-shell-integration/libxdg-shell.so",
)
HEADER_LIBRARIES = ("cli11", "libboost-headers", "nlohmann_json", "rapidjson")
FONTS = (
    *(f"Inter-{weight}.otf" for weight in ("Regular", "Italic", "Medium", "SemiBold", "Bold")),
    *(f"DejaVu{face}.ttf" for face in ("Sans", "SansMono", "SansMono-Bold")),
)


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def binaries_in(folder: Path) -> list[Path]:
    def is_binary(path: Path) -> bool:
        with path.open("rb") as file:
            return file.read(4) == b"\x7fELF"

    return [path for path in sorted(folder.rglob("*")) if path.is_file() and is_binary(path)]


def needed_glibc(tree: Path) -> tuple[int, int]:
    """The oldest glibc that has every symbol that the tree uses."""
    listing = output_of("readelf", "--version-info", "--wide", *binaries_in(tree))
    return max((int(major), int(minor)) for major, minor in re.findall(r"GLIBC_(\d+)\.(\d+)", listing))


class Bundler:
    """`toolchain` is the conda environment that built the tree. None means the system's libraries."""

    def __init__(self, tree: Path, toolchain: Path | None) -> None:
        self.tree = tree
        self.toolchain = toolchain
        self.folder = tree / "lib/tensorbench"
        self.taken: list[Path] = []

    def add_command_line(self) -> None:
        self.take_libraries(binaries_in(self.tree), self.folder)
        for binary in binaries_in(self.tree):
            self.relocate(binary, [self.folder])

    def add_window(self) -> None:
        """Call it after add_command_line(), once the tree holds the window's program too."""
        if self.toolchain is None:
            raise SystemExit("The window can be bundled only from conda-forge's toolchain.")
        folder = self.folder / "window"
        program = self.tree / "bin/tensorbench-gui"
        plugins = [self.toolchain / "lib/qt6/plugins" / name for name in QT_PLUGINS]
        copies = self.take_libraries([program, *plugins], folder)
        copies += [self.take(path, folder / "plugins" / path.parent.name / path.name) for path in plugins]
        for binary in [program, *copies]:
            self.relocate(binary, [folder, self.folder])
        (self.tree / "bin/qt.conf").write_text(
            "[Paths]\nPrefix = ../lib/tensorbench/window\nPlugins = plugins\n"
        )
        for font in FONTS:
            self.take(self.toolchain / "fonts" / font, folder / "fonts" / font)
        shutil.copy(Path(__file__).with_name("fonts.conf"), folder)

    def add_licences(self) -> None:
        if self.toolchain is None:
            return
        taken = {str(path.relative_to(self.toolchain)) for path in self.taken}
        folder = self.tree / "share/doc/tensorbench/bundled"
        folder.mkdir(exist_ok=True)
        lines = ["These builds come from conda-forge, whose recipes name their sources.\n"]
        if (self.folder / "window").exists():
            lines.insert(0, "The window contains QCustomPlot 2.1, by Emanuel Eichhammer: GPL-3.0-or-later\n")
        for record in sorted(self.toolchain.glob("conda-meta/*.json")):
            package = json.loads(record.read_text())
            if taken.isdisjoint(package["files"]) and package["name"] not in HEADER_LIBRARIES:
                continue
            lines.append(f"{package['name']} {package['version']}: {package['license']}")
            texts = Path(package["extracted_package_dir"], "info/licenses")
            if texts.is_dir():
                shutil.copytree(texts, folder / package["name"], dirs_exist_ok=True)
        (folder / "README").write_text("\n".join(lines) + "\n")

    def take_libraries(self, binaries: list[Path], folder: Path) -> list[Path]:
        # LibTorch is not bundled. ldd does not find it, unless the environment points to it.
        listing = output_of("env", "-u", "LD_LIBRARY_PATH", "ldd", *binaries)
        copies = []
        for name, found in sorted(set(re.findall(r"(\S+) => (/.*) \(0x", listing))):
            source = Path(found).resolve()
            if GLIBC.fullmatch(name) or (self.folder / name).exists() or (folder / name).exists():
                continue
            if self.toolchain is not None and not source.is_relative_to(self.toolchain):
                raise SystemExit(f"{source} is the system's, so the package would not be portable.")
            copies.append(self.take(source, folder / name))
        return copies

    def take(self, source: Path, copy: Path) -> Path:
        copy.parent.mkdir(parents=True, exist_ok=True)
        self.taken.append(source)
        return shutil.copyfile(source, copy)

    def relocate(self, binary: Path, folders: list[Path]) -> None:
        # An RPATH, unlike a RUNPATH, wins over the LD_LIBRARY_PATH that a cluster's modules set.
        paths = dict.fromkeys(f"$ORIGIN/{os.path.relpath(folder, binary.parent)}" for folder in folders)
        output_of("strip", "--strip-unneeded", binary)
        output_of("patchelf", "--force-rpath", "--set-rpath", ":".join(paths), binary)
        if self.toolchain is not None:
            binary.write_bytes(with_system_paths(binary.read_bytes(), self.toolchain))


def with_system_paths(binary: bytes, toolchain: Path) -> bytes:
    """conda writes its folder into libraries, as the place of keyboard maps and such. Use the system's."""
    prefix = re.escape(os.fsencode(toolchain))

    def replace(text: re.Match[bytes]) -> bytes:
        shorter = re.sub(prefix, b"/usr", re.sub(prefix + rb"(?=/(etc|var)\b)", b"", text[0]))
        return shorter.ljust(len(text[0]), b"\0")

    return re.sub(prefix + rb"[^\0]*", replace, binary)
