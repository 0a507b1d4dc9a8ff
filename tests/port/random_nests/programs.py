"""Builds a batch of nests into two programs: as they were, and with their ports."""

import os
import re
import subprocess
from importlib.resources import files
from pathlib import Path

from wattlens.port.check.running import emulated

_RUNTIME = Path(__file__).parent / "runtime"
_EMULATION = files("wattlens.port") / "check" / "runtime" / "emulation"
_SUBJECT = ("-O0", "-w", "-ffp-contract=off", f"-I{_RUNTIME}")
# The hooks record what the original touches. The traps show that the generator wrote defined C.
_WATCHED = (
    *("-fsanitize=kernel-address", "--param=asan-instrumentation-with-call-threshold=0"),
    *("--param=asan-stack=0", "--param=asan-globals=0", "-fno-builtin"),
    *(
        "-fsanitize=signed-integer-overflow,shift,integer-divide-by-zero,bounds",
        "-fsanitize-undefined-trap-on-error",
    ),
)
_NOTED_ARRAYS = re.compile(r"(?:.* elements of )?(.*?) (?:are used|take turns)")
_SECONDS = 600


class BuildError(Exception):
    pass


def _step(folder, *command):
    done = subprocess.run(
        command,
        cwd=folder,
        capture_output=True,
        text=True,
        timeout=_SECONDS,
        env={**os.environ, "TMPDIR": str(folder)},
    )
    if done.returncode:
        raise BuildError("\n".join(done.stderr.splitlines()[:12]))


def _driver(ported):
    """An array is exact unless a port says that it assumes its extent."""
    notes = [note.message for port in ported.ports for note in port.notes if note.code == "assumed-extent"]
    arrays = re.findall(r"EXACT\((\w+)\)", ported.nest.driver)
    listed = [name for note in notes for name in _NOTED_ARRAYS.search(note)[1].split(", ")]
    named = [{one for one in arrays if re.search(rf"\b{one}(_\d+)?\b", name)} for name in listed]
    # A local pointer does not say which array it stands for.
    assumed = set().union(*named) if all(named) else arrays
    return re.sub(r"EXACT\((\w+)\)", lambda match: str(int(match[1] not in assumed)), ported.nest.driver)


def _counting_calls(ported):
    """So that a port cannot pass by never being called."""
    source = ported.source
    for port in ported.ports:
        include = f'#include "{port.header.name}"\n'
        counting = f"#define {port.name}(...) trial_note_port({port.name}(__VA_ARGS__))\n"
        source = source.replace(include, include + counting)
    return source


def _subjects(folder, stem, batch, source_of, flags):
    objects = []
    for is_cpp, compiler, name in ((False, "gcc", f"{stem}_c.c"), (True, "g++", f"{stem}_cpp.cpp")):
        texts = [source_of(one) + _driver(one) for one in batch if one.nest.is_cpp == is_cpp]
        if texts:
            (folder / name).write_text("\n".join(['#include "trial.h"', *texts]))
            _step(folder, compiler, *_SUBJECT, *flags, "-c", name)
            objects.append(f"{Path(name).stem}.o")
    return objects


def _ports(folder, ports, tools):
    for port in ports:
        for file in port.files:
            (folder / file.name).write_text(file.text)
    if not tools.is_emulated:
        for port in ports:
            _step(folder, *tools.compile, "-c", port.code.name)
        return [f"{port.name}.o" for port in ports]
    # The emulation's header takes longer to compile than a port, so it is compiled once.
    texts = [f'#include "{port.support.name}"\n#include "{port.header.name}"' for port in ports]
    texts += [f"namespace of_{port.name} {{\n{emulated(port.code.text)}}}" for port in ports]
    (folder / "ports.cpp").write_text("\n".join(texts))
    _step(folder, *tools.compile, "-O0", f"-I{_EMULATION}", "-c", "ports.cpp")
    return ["ports.o"]


def build(batch, tools, folder):
    """Leaves `original` and `ported` in the folder. Raises BuildError."""
    seeds = [one.nest.seed for one in batch]
    table = "".join(f"{{{seed}, drive_{seed}}}, " for seed in seeds)
    declarations = "".join(f"void drive_{seed}(trial_inputs);\n" for seed in seeds)
    (folder / "drivers.c").write_text(
        f'#include "trial.h"\n{declarations}const trial_driver trial_drivers[] = {{{table}{{0}}}};\n'
    )
    _step(folder, "gcc", *_SUBJECT, "-c", "drivers.c", str(_RUNTIME / "trial.c"))
    shared = ("drivers.o", "trial.o")
    originals = _subjects(folder, "original", batch, lambda one: one.nest.source, _WATCHED)
    _step(folder, "g++", *shared, *originals, "-Wl,--wrap=memcpy,--wrap=memset", "-o", "original")
    objects = _ports(folder, [port for one in batch for port in one.ports], tools)
    objects += _subjects(folder, "ported", batch, _counting_calls, ())
    _step(
        folder,
        *(tools.link or ["gcc"]),
        *shared,
        *objects,
        "-o",
        "ported",
        *tools.libraries,
        "-lstdc++",
        "-lm",
    )
