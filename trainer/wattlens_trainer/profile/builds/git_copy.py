"""Lets a build ask git for its version, without a copy of the repository's history."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from wattlens_trainer.profile.builds.snapshot import Tree


def lend_repository(folder: Path, tree: Tree) -> None:
    """The copy has its own references and index, and reads the user's objects."""
    for parent in (folder, *folder.parents):
        original = parent / ".git"
        if os.path.isfile(original / "HEAD"):
            copy = tree.at(original)
            (copy / "objects/info").mkdir(parents=True, exist_ok=True)
            (copy / "objects/info/alternates").write_bytes(os.fsencode(original / "objects") + b"\n")
            shutil.copytree(original / "refs", copy / "refs", dirs_exist_ok=True)
            for name in ("HEAD", "packed-refs", "index", "shallow"):
                if os.path.isfile(original / name):
                    shutil.copyfile(original / name, copy / name)
            return
