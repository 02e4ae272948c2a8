"""Packs the static file as a wheel, in which it is a script; there is no Python module.

This is the build backend (PEP 517) of pyproject.toml, and uses the standard library alone.
`make wheel` runs it as a program:  backend.py STATIC_FILE FOLDER
"""
from __future__ import annotations

import base64
import hashlib
import io
import os
import re
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SUMMARY = "eBPF tracing and profiling of running Python interpreters"
SOURCES = ["CHANGELOG.md", "LICENSE", "Makefile", "README.md", "pyproject.toml", "bpf", "docs",
           "examples", "include", "mk", "packaging", "probes", "scripts", "src"]
ELF_MACHINES = {62: "x86_64", 183: "aarch64"}
# The file needs no C library, so it claims old ones, which every pip accepts.
PLATFORMS = ["manylinux2014", "manylinux_2_17", "musllinux_1_1"]


def version() -> str:
    return str(re.findall(r"^VERSION := (\S+)", (ROOT / "Makefile").read_text(), re.MULTILINE)[0])


def metadata() -> bytes:
    fields = (f"Metadata-Version: 2.1\nName: evalsnoop\nVersion: {version()}\nSummary: {SUMMARY}\n"
              "License: MIT; the libraries in it have their own terms, in NOTICES\n"
              "Description-Content-Type: text/markdown\n\n")
    return fields.encode() + (ROOT / "README.md").read_bytes()


def record_line(name: str, data: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(data)}\n"


def pack(static_file: Path, folder: Path) -> Path:
    program = static_file.read_bytes()
    machine = ELF_MACHINES[int.from_bytes(program[18:20], "little")]
    platforms = [f"{platform}_{machine}" for platform in PLATFORMS]
    release = f"evalsnoop-{version()}"
    script, info = f"{release}.data/scripts/evalsnoop", f"{release}.dist-info"
    files = {
        script: program,
        f"{info}/METADATA": metadata(),
        f"{info}/NOTICES": (static_file.parents[1] / "static-parts/notices.txt").read_bytes(),
        f"{info}/WHEEL": ("Wheel-Version: 1.0\nGenerator: evalsnoop\nRoot-Is-Purelib: false\n"
                          + "".join(f"Tag: py3-none-{tag}\n" for tag in platforms)).encode(),
    }
    record = "".join(record_line(*file) for file in files.items()) + f"{info}/RECORD,,\n"
    files[f"{info}/RECORD"] = record.encode()

    path = folder / f"{release}-py3-none-{'.'.join(platforms)}.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)  # its date is fixed, so equal files give equal wheels
            entry.external_attr = (0o100755 if name == script else 0o100644) << 16
            wheel.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return path


def failure(problem: str) -> SystemExit:
    """pip's user has no checkout in which to run `make setup`, so this spells the packages out."""
    packages = re.sub("#.*", "", (ROOT / "scripts/packages/build.txt").read_text()).split()
    return SystemExit(
        f"evalsnoop: {problem}\n"
        "hint: install a wheel from `make wheel`, which needs no build. Or install the build's "
        f"tools and libraries; on Debian or Ubuntu:\n  sudo apt-get install {' '.join(packages)}")


def missing_tools() -> list[str]:
    tools = ["make", os.environ.get("CC", "cc"), os.environ.get("CLANG", "clang"),
             os.environ.get("BPFTOOL", "bpftool"), "pkg-config", "protoc-c", "infocmp"]
    path = os.environ.get("PATH", os.defpath) + ":/usr/sbin"  # Debian's bpftool is there
    return [tool for tool in tools if not shutil.which(tool.partition(" ")[0], path=path)]


def build_wheel(wheel_directory: str, config_settings: object = None,
                metadata_directory: str | None = None) -> str:
    if sys.platform != "linux":
        raise SystemExit("evalsnoop: it uses eBPF, and so runs only on Linux")
    missing = missing_tools()
    if missing:
        raise failure(f"building from source needs {', '.join(missing)}")
    build = os.environ.get("BUILD", "build")
    if subprocess.call(["make", f"-j{os.cpu_count() or 1}", f"BUILD={build}", "static"], cwd=ROOT):
        raise failure("the build failed, for the reason above")
    return pack(ROOT / build / "static/evalsnoop", Path(wheel_directory)).name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    release = f"evalsnoop-{version()}"
    with tarfile.open(Path(sdist_directory, f"{release}.tar.gz"), "w:gz") as archive:
        for name in SOURCES:
            archive.add(ROOT / name, f"{release}/{name}",
                        filter=lambda entry: None if "__pycache__" in entry.name else entry)
        info = tarfile.TarInfo(f"{release}/PKG-INFO")
        info.size = len(metadata())
        archive.addfile(info, io.BytesIO(metadata()))
    return f"{release}.tar.gz"


if __name__ == "__main__":
    print(pack(Path(sys.argv[1]), Path(sys.argv[2])))
