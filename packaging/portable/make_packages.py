"""Makes the archives and the wheel from a finished build, and prints their paths."""

import argparse
import platform
import tarfile
import tempfile
from pathlib import Path

from bundling import Bundler, needed_glibc, output_of
from wheel_file import write_wheel


def write_archive(tree: Path, name: str, folder: Path) -> Path:
    def without_owner(entry: tarfile.TarInfo) -> tarfile.TarInfo:
        entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
        return entry

    path = folder / f"{name}.tar.gz"
    with tarfile.open(path, "w:gz", compresslevel=6) as archive:
        archive.add(tree, name, filter=without_owner)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--toolchain", type=Path, help="the conda environment that made the build")
    parser.add_argument("--glibc", help="fail if a newer glibc than this is needed")
    parser.add_argument("--window", action="store_true", help="add the window, and an archive with it")
    parser.add_argument("--wheel-only", action="store_true")
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)

    with tempfile.TemporaryDirectory() as scratch:
        tree = Path(scratch).resolve() / "tree"
        bundler = Bundler(tree, options.toolchain and options.toolchain.resolve())
        parts = [("cli", bundler.add_command_line, "tensorbench-cli")]
        if options.window:
            parts.append(("gui", bundler.add_window, "tensorbench"))
        for component, bundle, name in parts:
            output_of("cmake", "--install", options.build, "--prefix", tree, "--component", component)
            bundle()
            bundler.add_licences()
            glibc = needed_glibc(tree)
            if options.glibc:
                promised = tuple(map(int, options.glibc.split(".")))
                if glibc > promised:
                    raise SystemExit(f"The build needs glibc {glibc[0]}.{glibc[1]}, not {options.glibc}.")
                glibc = (promised[0], promised[1])
            version = output_of(tree / "bin/tensorbench", "--version").split()[1]
            if not options.wheel_only:
                print(write_archive(tree, f"{name}-{version}-linux-{platform.machine()}", options.output))
        print(write_wheel(tree, version, glibc, options.output))


if __name__ == "__main__":
    main()
