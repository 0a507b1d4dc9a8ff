"""Checks that every run-time dependency, at any remove, has a wheel on each supported platform and Python.

uv resolves for a platform other than this one, markers included, which pip does not. It needs a network.
"""

import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

PROJECT = Path(__file__).resolve().parents[1] / "pyproject.toml"
OLDEST_MINOR = 10


class Platform(NamedTuple):
    name: str
    target: str
    newest_minor: int
    """The extension's `newestMinor` and docs/getting-started.md state the same."""
    macos: str = ""


PLATFORMS = (
    Platform("Linux x86-64, glibc 2.28", "x86_64-manylinux_2_28", 14),
    Platform("Linux aarch64, glibc 2.28", "aarch64-manylinux_2_28", 14),
    Platform("JetPack 5, glibc 2.31", "aarch64-manylinux_2_31", 14),
    Platform("JetPack 6, glibc 2.35", "aarch64-manylinux_2_35", 14),
    Platform("macOS 14, arm64", "aarch64-apple-darwin", 14, "14.0"),
    Platform("macOS 13, arm64", "aarch64-apple-darwin", 13, "13.0"),
    Platform("macOS 13, x86-64", "x86_64-apple-darwin", 13, "13.0"),
)


def obstacle(platform: Platform, minor: int) -> str | None:
    """Why wheels alone cannot install it there, if they cannot."""
    command = [sys.executable, "-m", "uv", "pip", "compile", "--quiet", "--no-python-downloads", str(PROJECT)]
    command += ["--only-binary=:all:", f"--python-platform={platform.target}", f"--python-version=3.{minor}"]
    environment = {**os.environ, **({"MACOSX_DEPLOYMENT_TARGET": platform.macos} if platform.macos else {})}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode and "No solution found" not in done.stderr:
        sys.exit(f"uv could not check {platform.name}:\n{done.stderr}")
    return done.stderr.strip() if done.returncode else None


def main() -> int:
    has_failed = False
    for platform in PLATFORMS:
        minors = range(OLDEST_MINOR, platform.newest_minor + 1)
        obstacles = {minor: why for minor in minors if (why := obstacle(platform, minor))}
        for minor, why in obstacles.items():
            print(f"{platform.name}: NO wheels for Python 3.{minor}\n{why}\n")
        if not obstacles:
            news = "none yet" if obstacle(platform, minors.stop) else "wheels too, so it can be supported"
            print(
                f"{platform.name}: wheels for Python 3.{minors[0]} to 3.{minors[-1]}; 3.{minors.stop} has {news}"
            )
        has_failed |= bool(obstacles)
    return int(has_failed)


if __name__ == "__main__":
    sys.exit(main())
