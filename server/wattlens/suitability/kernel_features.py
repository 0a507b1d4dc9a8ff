"""The static features of the kernels in some files: from our IR, from clang's, or from `.ll` files."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from wattlens.advisor import Advisor
from wattlens.analysis.static_features import INPUT_SIZE
from wattlens.batch import analyze_all
from wattlens.errors import InputError
from wattlens.findings import FileFindings, Kernel, Size
from wattlens.settings import Settings, project_settings
from wattlens.source.limits import REFUSALS
from wattlens.suitability.llvm_compiling import compile_to_llvm, find_clang
from wattlens.suitability.llvm_features import Counted, module_features
from wattlens.textfile import read_text

_LLVM_SUFFIXES = (".ll", ".bc")


@dataclass(frozen=True)
class KernelFeatures:
    path: str
    line: int | None
    name: str
    counted_in: Literal["source", "llvm"]
    features: Mapping[str, float | None]
    """The input size is None where it is not known."""
    sizes: Mapping[str, Size]
    """Those that the input size is for."""


@dataclass
class Gathered:
    kernels: list[KernelFeatures] = field(default_factory=list)
    files: tuple[FileFindings, ...] = ()
    errors: list[str] = field(default_factory=list)
    """One for each file whose kernels are missing."""


def gather(paths: Sequence[Path], settings: Settings, uses_llvm: bool) -> Gathered:
    """Raises InputError for what spoils all files."""
    modules = [path for path in paths if path.suffix.lower() in _LLVM_SUFFIXES and not path.is_dir()]
    sources = [path for path in paths if path not in modules]
    found = Gathered(files=analyze_all(sources, settings).files if sources else ())
    if uses_llvm and sources:
        _compile_all(found, settings)
    else:
        found.kernels += [_live(file.path, kernel) for file in found.files for kernel in file.kernels]
    for path in modules:
        try:
            found.kernels += [_from_llvm(str(path), None, one, None) for one in _read_module(path)]
        except InputError as error:
            found.errors.append(str(error))
    return found


def _live(path: str, kernel: Kernel) -> KernelFeatures:
    features = {**kernel.features, INPUT_SIZE: kernel.work.footprint_bytes if kernel.work else None}
    return KernelFeatures(path, kernel.line, kernel.name, "source", features, kernel.sizes)


def _from_llvm(path: str, line: int | None, counted: Counted, kernel: Kernel | None) -> KernelFeatures:
    features = {
        **counted.features,
        INPUT_SIZE: kernel.work.footprint_bytes if kernel and kernel.work else None,
    }
    return KernelFeatures(path, line, counted.name, "llvm", features, kernel.sizes if kernel else {})


def _read_module(path: Path) -> list[Counted]:
    try:
        if path.exists() and not path.is_file():
            raise OSError(0, "it is not an ordinary file")
        text = read_text(path)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from error
    if "\0" in text:
        raise InputError(f"{path} is not text; `llvm-dis` turns bitcode into a .ll file")
    if not (counted := module_features(text, str(path))):
        raise InputError(f"{path} defines no function in LLVM IR; `clang -S -emit-llvm` writes such a file")
    return counted


def _compile_all(found: Gathered, settings: Settings) -> None:
    """A file that is only a part of another does not compile alone. Its kernels come with the other's."""
    clang, advisor = find_clang(), Advisor(use_models=False)
    by_path = {os.path.realpath(file.path): file for file in found.files}
    failures = {}
    counted: dict[object, Counted] = {}
    for real, file in by_path.items():
        try:
            counted |= {
                (one.file, one.line, one.name): one for one in _compiled(clang, advisor, file, settings)
            }
        except InputError as error:
            failures[real] = str(error)
    covered = set()
    for one in counted.values():
        home = by_path.get(one.file or "")
        kernel = next(
            (k for k in (home.kernels if home else ()) if k.line <= (one.line or 0) <= k.end_line), None
        )
        covered.add((one.file, kernel and kernel.line))
        found.kernels.append(_from_llvm(home.path if home else one.file or "", one.line, one, kernel))
    for real, file in by_path.items():
        missing = [kernel for kernel in file.kernels if (real, kernel.line) not in covered]
        if real in failures and (missing or not file.kernels):
            found.errors.append(failures[real])
        elif missing:
            found.errors += [
                f"{file.path}:{kernel.line}: clang made no code for {kernel.name}; a template needs an "
                "explicit instantiation"
                for kernel in missing
            ]


def _compiled(clang: str, advisor: Advisor, file: FileFindings, settings: Settings) -> Iterator[Counted]:
    path = Path(file.path)
    if any(problem.code in REFUSALS for problem in file.problems):
        return
    unit = advisor.unit(path, settings.over(project_settings(path.parent)), read_text(path))
    if not (file.kernels or any("__global__" in part.text for part, _ in unit.files())):
        return
    users = {os.path.realpath(one) for one in (file.path, *unit.expanded.stamps)}
    text = compile_to_llvm(clang, path, unit)
    for one in module_features(text, file.path, lambda name: os.path.realpath(name) in users):
        if one.is_kernel:
            yield one._replace(file=os.path.realpath(one.file or path))
