"""What the generator hands to the oracle and to wattlens."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Nest:
    seed: int
    source: str
    """All that wattlens sees. One statement a line, one name a declaration, and braces on every loop."""
    setup: tuple[str, ...]
    """Declarations of the inputs, which only the oracle sees."""
    call: str
    file_name: str = "nest.cpp"
    constructs: frozenset[str] = frozenset()
    could_break: frozenset[str] = frozenset()
    """Assumptions that any input may break, through a size that the source leaves open."""
