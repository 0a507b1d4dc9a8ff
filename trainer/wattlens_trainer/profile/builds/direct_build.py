"""Compiles and links a list of translation units, with no build tool."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from wattlens_trainer.profile.builds.build import Build, BuildError, Invocation, Variant, environment_words
from wattlens_trainer.profile.builds.program_name import DEFAULT_PROGRAM, choose_main, names_program
from wattlens_trainer.profile.builds.snapshot import Tree
from wattlens_trainer.profile.builds.units import Unit, compiler_from, needs_openmp
from wattlens_trainer.profile.compilation import Compilation
from wattlens_trainer.profile.hotspots.finding import DEBUG_FLAGS
from wattlens_trainer.profile.processes import core_count, run_tool
from wattlens_trainer.profile.progress import Progress

_Result = TypeVar("_Result")

_PATH_OPTION = re.compile(r"(-I|-isystem|-iquote|-idirafter|-include|-imacros|)(/.*)", re.DOTALL)
_ALSO_FOR_LINKING = re.compile(
    r"-(fopenmp|fopenacc|fsanitize|flto|fprofile|-coverage|stdlib=|-sysroot=|-target=|m(?!llvm)|O|ffast-math).*"
)
_X_LANGUAGE = {"c": ("-x", "c"), "cpp": ("-x", "c++")}


class DirectBuild(Build):
    def __init__(
        self, scratch: Path, invocation: Invocation, units: Sequence[Unit], progress: Progress | None = None
    ) -> None:
        super().__init__(scratch, invocation, progress)
        self._units = list(units)
        words = invocation.words
        self._is_named = bool(words) and names_program(words[0], invocation.folder, units)
        self.command = words if self._is_named else (DEFAULT_PROGRAM, *words)
        self._program = invocation.folder / self.command[0]
        self._reads: dict[Unit, set[Path]] = {}
        self._plain_objects: dict[Unit, Path] = {}
        self._main: Unit | None = None

    def _take_snapshot(self) -> None:
        listed = self._for_each(self._files_read)
        units = []
        for unit, paths in zip(self._units, listed, strict=True):
            self.snapshot.take_path(unit.folder)
            reads = {
                self.snapshot.take_path(path)
                for path in paths
                if not self.snapshot.is_system(Path(os.path.realpath(path)))
            }
            texts = (self.snapshot.tree.at(path) for path in reads if self.snapshot.holds(path))
            if not unit.has_own_flags and unit.language in ("c", "cpp") and any(map(needs_openmp, texts)):
                unit = replace(unit, flags=("-fopenmp", *unit.flags))
            self._reads[unit] = reads
            units.append(unit)
        self._units = units
        self._program = self.snapshot.take_path(self._program.parent) / self._program.name
        self.snapshot.take_folder(self.invocation.folder, with_code=False)

    def _files_read(self, unit: Unit) -> list[Path]:
        """Asks the compiler, which only reads for this."""
        rule = self.scratch / f"reads-{self._units.index(unit)}.d"
        flags = unit.flags
        if not unit.has_own_flags and unit.language != "cuda":
            # It may yet be built with OpenMP, and then reads what `#ifdef _OPENMP` hides.
            flags = (*flags, "-D_OPENMP=201511", "-MG")
        source = (*_X_LANGUAGE.get(unit.language, ()), str(unit.source))
        run_tool([*unit.compiler, *flags, "-M", "-MF", str(rule), *source], unit.folder)
        text = os.fsdecode(rule.read_bytes()) if rule.exists() else ""
        words = re.findall(r"(?:\\[ #]|\S)+", text.replace("\\\n", " ").partition(": ")[2])
        paths = (unit.folder / re.sub(r"\\([ #])|\$(\$)", r"\1\2", word) for word in words)
        return [unit.source, *filter(os.path.isfile, paths)]

    def _build(self, tree: Tree, variant: Variant) -> tuple[str, ...]:
        # Only compilers run here, and each is told where to write.
        self.snapshot.link_rest(tree)
        folder = self.scratch / f"objects-{tree.root.name}"
        folder.mkdir()
        compiled = self._for_each(lambda unit: self._compile(unit, tree, variant, folder))
        objects = dict(zip(self._units, compiled, strict=True))
        if self._main is None:
            self._plain_objects = objects
            self._choose_main()
        extras = [self._compile_extra(source, folder) for source in variant.extra_sources]
        program = tree.at(self._program)
        program.parent.mkdir(parents=True, exist_ok=True)
        program.unlink(missing_ok=True)
        self._link([objects[unit] for unit in self._units], extras, tree, variant, program)
        return (str(program), *self.command[1:])

    def _compile(self, unit: Unit, tree: Tree, variant: Variant, folder: Path) -> Path:
        output = folder / f"{self._units.index(unit)}-{unit.source.stem}.o"
        takes_probes = variant.probes is not None and unit.language in ("c", "cpp")
        if unit in self._plain_objects and not takes_probes and not variant.edited & self._reads[unit]:
            return self._plain_objects[unit]
        self.progress.detail(f"compiling {unit.source.name}")
        flags = tuple(self._relocated(flag, tree) for flag in unit.flags)
        source = Path(self._relocated(str(unit.source), tree))
        if variant.probes and (unit.language == "c" or unit.language == "cpp"):
            compilation = Compilation(tree.at(unit.folder), unit.compiler, flags, source, unit.language)
            variant.probes.compile(compilation, output)
            return output
        debug = ("-g",) if unit.language == "cuda" else DEBUG_FLAGS
        command = [*unit.compiler, *flags, *debug, "-c", *_X_LANGUAGE.get(unit.language, ()), str(source)]
        self._run([*command, "-o", str(output)], tree.at(unit.folder), f"{unit.source.name} does not compile")
        return output

    def _compile_extra(self, source: Path, folder: Path) -> Path:
        output = folder / f"extra-{source.stem}.o"
        command = [*(self.compiler or ()), "-O2", "-fPIC", "-c", "-x", "c", str(source), "-o", str(output)]
        self._run(command, folder, f"{source.name} does not compile")
        return output

    def _choose_main(self) -> None:
        mains = [unit for unit in self._units if _defines_main(self._plain_objects[unit])]
        if not mains:
            names = ", ".join(unit.source.name for unit in self._units[:8])
            raise BuildError(f"there is no main() in {names}: give all of the program's sources, or --build")
        binary = self.invocation.folder / self.command[0]
        self._main = choose_main(mains, binary if self._is_named else None)
        self._units = [self._main, *(unit for unit in self._units if unit not in mains)]
        host = [unit.compiler for unit in self._units if unit.language in ("c", "cpp")]
        self.compiler = host[0] if host else compiler_from("CC")

    def _link(
        self, objects: list[Path], extras: list[Path], tree: Tree, variant: Variant, program: Path
    ) -> None:
        order = ("cuda", "cpp", "c", "assembly")
        leader = min(self._units, key=lambda unit: order.index(unit.language))
        host = [unit for unit in self._units if unit.language != "cuda"]
        options = [
            *dict.fromkeys(flag for unit in host for flag in unit.flags if _ALSO_FOR_LINKING.fullmatch(flag)),
            *(word for listed in dict.fromkeys(unit.linker_options for unit in host) for word in listed),
            *(word for word in environment_words("LDFLAGS") if word != "-s"),
            *environment_words("LDLIBS"),
            *(variant.probes.runtime(self.compiler or ()) if variant.probes else ()),
            *("-lm", "-ldl", "-pthread"),
        ]
        if leader.language == "cuda":
            options = [*(word for option in options for word in _for_nvcc(option))]
            options += [
                flag for flag in leader.flags if flag.startswith(("-arch=", "-rdc=", "--generate-code="))
            ]

        def link(inputs: Sequence[Path]) -> None:
            command = [*leader.compiler, *map(str, (*inputs, *extras)), *options, "-o", str(program)]
            self._run(command, tree.at(leader.folder), "the program does not link")

        try:
            link(objects)
        except BuildError as error:
            if len(objects) == 1:
                raise self._with_hint(error) from None
            # Some units may belong to other programs. From an archive the linker takes only what it needs.
            archive = objects[0].parent / f"rest-{tree.root.name}.a"
            try:
                self._run(["ar", "rcs", str(archive), *map(str, objects[1:])], self.scratch, "ar failed")
                link([objects[0], archive])
            except BuildError:
                raise self._with_hint(error) from None
            if "multiple definition" in error.log and self._are_rivals(objects, error.log):
                raise BuildError(
                    "two sources define the same name; give those that belong together", error.log
                ) from None

    def _are_rivals(self, objects: list[Path], log: str) -> bool:
        """Whether the archive's order, not the program, decided between two definitions."""
        doubled = set(re.findall(r"multiple definition of [`']([^']+)'", log))
        return bool(doubled & _symbols(objects[0], "--undefined-only"))

    @staticmethod
    def _with_hint(error: BuildError) -> BuildError:
        return BuildError(f"{error}; name its libraries in $LDFLAGS, or use --build", error.log)

    def _relocated(self, word: str, tree: Tree) -> str:
        match = _PATH_OPTION.fullmatch(word)
        if match is None or self.snapshot.is_system(Path(os.path.realpath(match[2]))):
            return word
        return f"{match[1]}{tree.root}{match[2]}"

    def _run(self, command: Sequence[str], folder: Path, failure: str) -> None:
        status, log = run_tool(command, folder)
        if status:
            raise BuildError(f"the build failed: {failure}", self.in_user_terms(log))

    def _for_each(self, work: Callable[[Unit], _Result]) -> list[_Result]:
        pool = ThreadPoolExecutor(core_count())
        try:
            return list(pool.map(work, self._units))
        finally:
            pool.shutdown(cancel_futures=True)


def _defines_main(object_file: Path) -> bool:
    return "main" in _symbols(object_file, "--defined-only")


def _symbols(object_file: Path, which: str) -> set[str]:
    listed = run_tool(["nm", "--extern-only", "--demangle", which, str(object_file)], object_file.parent)[1]
    return set(re.findall(r"^[\da-f ]+ \w (.+)$", listed, re.MULTILINE))


def _for_nvcc(option: str) -> tuple[str, ...]:
    if option.startswith("-Wl,"):
        return ("-Xlinker", option.removeprefix("-Wl,"))
    return (
        (option,) if option.startswith(("-l", "-L")) or not option.startswith("-") else ("-Xcompiler", option)
    )
