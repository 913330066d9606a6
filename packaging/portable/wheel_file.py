"""Writes the wheel: the Python interface, and a whole installed tree inside it."""

import base64
import csv
import hashlib
import io
import platform
import zipfile
from pathlib import Path


def write_wheel(tree: Path, version: str, glibc: tuple[int, int], folder: Path) -> Path:
    interface = tree / "lib/tensorbench/python/tensorbench"
    files = {f"tensorbench/{path.name}": path for path in interface.iterdir() if path.is_file()}
    files |= {
        f"tensorbench/_installed/{path.relative_to(tree)}": path for path in tree.rglob("*") if path.is_file()
    }
    tag = f"py3-none-manylinux_{glibc[0]}_{glibc[1]}_{platform.machine()}"
    information = f"tensorbench-{version}.dist-info"
    record = io.StringIO()
    path = folder / f"tensorbench-{version}-{tag}.whl"
    with zipfile.ZipFile(path, "w") as wheel:

        def add(name: str, content: bytes, mode: int = 0o100644) -> None:
            entry = zipfile.ZipInfo(name)
            entry.external_attr = mode << 16
            wheel.writestr(entry, content, zipfile.ZIP_DEFLATED)
            digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
            csv.writer(record).writerow([name, f"sha256={digest}", len(content)])

        for name, file in sorted(files.items()):
            add(name, file.read_bytes(), file.stat().st_mode)
        for name, text in descriptions(tree, version, tag).items():
            add(f"{information}/{name}", text.encode())
        add(f"{information}/RECORD", f"{record.getvalue()}{information}/RECORD,,\r\n".encode())
    return path


def descriptions(tree: Path, version: str, tag: str) -> dict[str, str]:
    documents = tree / "share/doc/tensorbench"
    scripts = "[console_scripts]\ntensorbench = tensorbench.__main__:main\n"
    if (tree / "bin/tensorbench-gui").exists():
        scripts += "tensorbench-gui = tensorbench.__main__:window\n"
    # There is no Requires-Dist: the user's PyTorch must stay as it is.
    metadata = (
        f"Metadata-Version: 2.1\nName: tensorbench\nVersion: {version}\n"
        "Summary: Workbench for the questions to ask before spending GPU hours\n"
        "License: GPL-3.0-or-later\nRequires-Python: >=3.9\nDescription-Content-Type: text/markdown\n\n"
    )
    return {
        "METADATA": metadata + (documents / "README.md").read_text(encoding="utf-8"),
        "WHEEL": f"Wheel-Version: 1.0\nGenerator: tensorbench\nRoot-Is-Purelib: false\nTag: {tag}\n",
        "LICENSE": (documents / "LICENSE").read_text(encoding="utf-8"),
        "entry_points.txt": scripts,
    }
