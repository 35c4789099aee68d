"""Builds a wheel that holds the Python package and the three programs.

pip calls build_wheel, which compiles them. scripts/dist.sh runs this file on
programs that it has compiled. It needs only the standard library, so an
installation reaches no package index.
"""

from __future__ import annotations

import argparse
import base64
import hashlib
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PYTHON = ROOT / "python"

# By Go's name. For Linux, dist.sh keeps to this glibc; for macOS, it is the oldest that Go runs on.
PLATFORMS = {
    "linux/amd64": "manylinux_2_28_x86_64",
    "linux/arm64": "manylinux_2_28_aarch64",
    "darwin/amd64": "macosx_12_0_x86_64",
    "darwin/arm64": "macosx_12_0_arm64",
    "windows/amd64": "win_amd64",
    "windows/arm64": "win_arm64",
}


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    """Builds for this machine, and returns the wheel's name, as PEP 517 asks."""
    if not shutil.which("go"):
        sys.exit("building rankcoord needs Go on PATH: install it, or a wheel from `make dist`")
    version = _describe_checkout()
    stamp = f"-X github.com/rankcoord/rankcoord/internal/install.version={version}"
    with tempfile.TemporaryDirectory() as programs:
        subprocess.run(
            ["go", "build", f"-ldflags=-w {stamp}", "-o", programs + os.sep, "./cmd/..."],
            cwd=ROOT,
            env={"CGO_CFLAGS": "-O2 -g -Wno-deprecated-declarations", **os.environ},
            check=True,
        )
        platform = re.sub(r"\W", "_", sysconfig.get_platform())
        return write_wheel(Path(wheel_directory), Path(programs), version, platform)


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    """Refuses: the repository is the source distribution."""
    sys.exit("rankcoord has no sdist: build a wheel, or install from the git URL")


def write_wheel(folder: Path, programs: Path, described: str, platform: str) -> str:
    """Writes the wheel of the programs, whose version is described, and returns its name."""
    version = _python_version(described)
    stem, tag = f"rankcoord-{version}", f"py3-none-{platform}"
    source, scripts, info = PYTHON / "src", f"{stem}.data/scripts/", f"{stem}.dist-info"
    package = sorted([*source.glob("rankcoord/**/*.py"), source / "rankcoord/py.typed"])
    files = {path.relative_to(source).as_posix(): path.read_bytes() for path in package}
    files.update({scripts + path.name: path.read_bytes() for path in sorted(programs.iterdir())})
    files[f"{info}/METADATA"] = _metadata(version).encode()
    files[f"{info}/WHEEL"] = (
        f"Wheel-Version: 1.0\nGenerator: rankcoord\nRoot-Is-Purelib: false\nTag: {tag}\n".encode()
    )
    record = [f"{name},sha256={_digest(data)},{len(data)}\n" for name, data in files.items()]
    files[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"]).encode()

    path = folder / f"{stem}-{tag}.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if name.startswith(scripts) else 0o100644) << 16
            wheel.writestr(entry, data, zipfile.ZIP_DEFLATED, compresslevel=1)
    return path.name


def _describe_checkout() -> str:
    if not (ROOT / ".git").exists():
        return "devel"
    describe = ["git", "describe", "--tags", "--always", "--dirty"]
    return subprocess.check_output(describe, cwd=ROOT, text=True).strip()


def _python_version(described: str) -> str:
    """Turns v1.2.3 into 1.2.3, and keeps any other description as a local version.

    pip installs over an earlier build only if their versions differ.
    """
    release = re.match(r"v(\d+(?:\.\d+)*)", described)
    local = ".".join(re.findall(r"[a-z0-9]+", described[release.end() if release else 0 :].lower()))
    return (release[1] if release else _declared("version")) + (f"+{local}" if local else "")


def _metadata(version: str) -> str:
    return (
        f"Metadata-Version: 2.1\nName: rankcoord\nVersion: {version}\n"
        f"Summary: {_declared('description')}\nRequires-Python: {_declared('requires-python')}\n"
        f"Description-Content-Type: text/markdown\n\n{(PYTHON / 'README.md').read_text('utf-8')}"
    )


def _declared(key: str) -> str:
    """Reads a string from the package's pyproject.toml. Python 3.9 has no TOML reader."""
    text = (PYTHON / "pyproject.toml").read_text("utf-8")
    return str(re.findall(rf'^{key} = "(.*)"$', text, re.MULTILINE)[0])


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Write the wheel of compiled programs.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("programs", type=Path)
    parser.add_argument("version")
    parser.add_argument("target", metavar="GOOS/GOARCH")
    args = parser.parse_args()
    if args.target in PLATFORMS:
        write_wheel(args.folder, args.programs, args.version, PLATFORMS[args.target])
    else:
        print(f"{args.target} gets no wheel: only {', '.join(PLATFORMS)} do")
