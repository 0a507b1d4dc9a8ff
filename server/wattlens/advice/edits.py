"""What a quick fix is. The editor's server imports this, so it must not import the analysis."""

from typing import NamedTuple

from wattlens.findings import Location


class Insertion(NamedTuple):
    at: Location
    """An empty range in the text as the user wrote it."""
    text: str


class Fix(NamedTuple):
    title: str
    code: str
    """That of the note which it settles."""
    insertions: tuple[Insertion, ...]
