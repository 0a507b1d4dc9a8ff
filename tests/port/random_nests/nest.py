"""What the generator gives the oracle."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Nest:
    seed: int
    is_cpp: bool
    source: str
    """Its file-scope names end in the seed, so that many nests can be compiled as one file."""
    driver: str
    """Defines `drive_SEED`, and is appended only to build. `EXACT(name)` is left for the oracle to fill in."""
    lines: tuple[int, ...]
    """Of the loops to port."""
    constructs: frozenset[str]

    @property
    def file_name(self):
        return f"nest_{self.seed}.{'cpp' if self.is_cpp else 'c'}"

    @property
    def listing(self):
        return "\n".join(f"{number:3} {line}" for number, line in enumerate(self.source.splitlines(), 1))
