"""The inputs that variants are checked and timed on."""

from __future__ import annotations

from collections.abc import Mapping

from wattlens.estimate.scale import Scale
from wattlens.findings import Size
from wattlens.ir import nodes as ir
from wattlens.ir.poly import Poly
from wattlens.ir.types import Array, Pointer, is_float, pointee
from wattlens.port.check.slots import Slot
from wattlens.port.check.trials import Trial, Trials
from wattlens.port.porting import Isolated
from wattlens.size_names import canonical, names_of
from wattlens_trainer.measure.sizes import input_values, shown_sizes, size_name
from wattlens_trainer.measure.trials import TimedTrials
from wattlens_trainer.tune.scop.model import Scop

_CHECKED_ITERATIONS = 3e6
# Screening leaves a loop at least this long, so that tiles still matter.
_LEAST_EXTENT, _LEAST_STEPS = 48, 16


def _divides_or_takes_a_root(node: ir.Node) -> bool:
    if isinstance(node, ir.Binary | ir.Assign):
        return node.op == "/" and is_float(node.type)
    return isinstance(node, ir.Call) and node.effect == "root"


class Inputs:
    def __init__(self, isolated: Isolated, slots: list[Slot], scop: Scop, sizes: Mapping[str, Size]) -> None:
        self._isolated, self._slots, self._scop, self._sizes = isolated, slots, scop, sizes
        self._text = isolated.selection.function.text
        nodes = (node for root in isolated.selection.statements for node in ir.walk(root))
        self._may_be_a_solver = any(map(_divides_or_takes_a_root, nodes))
        maker = TimedTrials(isolated, slots, sizes)
        self.iterations = maker.iterations
        self._values = {**maker.timed(None)[0].sizes, **input_values(isolated, slots, sizes)}
        self.shown = shown_sizes(isolated, slots, self._values, sizes)
        """The sizes that set the amount of work, by the user's names."""

    def scop_values(self, values: Mapping[str, int] | None = None) -> dict[str, int]:
        """By their names in isl. A size that the harness does not vary is left out."""
        values = self._values if values is None else values
        found: dict[str, int] = {}
        for size in self._scop.sizes:
            value = values.get(self._input_name(size.span) or "", size.value)
            found |= {} if value is None else {size.atom.name: value}
        return found

    def _input_name(self, span: ir.Span) -> str | None:
        name = canonical(self._text[slice(*span)]).replace(".size()", "._size")
        return next(
            (one.input.name for one in self._slots if canonical(one.input.path.spelled) == name), None
        )

    def checks(self) -> str:
        return self._lines(Trials(self._isolated, self._slots, {}, _CHECKED_ITERATIONS).all())

    def timed(self, share: float = 1.0) -> tuple[str, float]:
        """With about that share of the work, as far as sizes can be cut. Also gives the share that it has."""
        maker = TimedTrials(self._isolated, self._slots, self._smaller(share) if share < 1 else self._sizes)
        return self._lines(maker.timed(None)), maker.iterations / max(1.0, self.iterations)

    def _smaller(self, share: float) -> Mapping[str, Size]:
        """Time steps are cut first, since fewer of them leave the caches' part as it is."""
        repeating = self._repeating()
        sizes, work = dict(self._sizes), self._isolated.selection.facts.work
        roots = self._isolated.selection.roots

        def iterations() -> float:
            scale = Scale(work, {name: size.value for name, size in sizes.items()})
            return sum(scale.iterations(loop, root) for root in roots for loop in root.nest())

        wanted = share * iterations()
        for least, names in ((_LEAST_STEPS, repeating), (_LEAST_EXTENT, sizes.keys() - repeating)):
            while iterations() > wanted and (
                cut := [one for one in names if sizes[one].value > least and sizes[one].origin != "constant"]
            ):
                sizes |= {one: Size(max(least, int(sizes[one].value * 0.93)), "set") for one in cut}
        return sizes

    def _repeating(self) -> set[str]:
        """The sizes that the extents of the written arrays do not depend on."""
        references = [
            one for statement in self._scop.statements for one in statement.references if one.is_write
        ]
        shapes = [
            str(one.relation.range().gist_params(one.relation.params())).partition("->")[2]
            for one in references
        ]
        free = (size for size in self._scop.sizes if not any(size.atom.name in shape for shape in shapes))
        names = {name for size in free for name in names_of(canonical(self._text[slice(*size.span)]))}
        return names & self._sizes.keys()

    def _lines(self, trials: list[Trial]) -> str:
        return "".join(f"{self._solvable(trial).line()}\n" for trial in trials)

    def _solvable(self, trial: Trial) -> Trial:
        """Random matrices would drive a solver to NaN."""
        if not self._may_be_a_solver:
            return trial
        values, rows = self.scop_values(trial.sizes), {}
        for memory in self._scop.memories:
            row, pitch = pointee(memory.root.type), memory.pitch
            pitch = pitch.substitute({atom: Poly.of(values.get(atom.name, 0)) for atom in pitch.atoms})
            length = (
                row.length
                if isinstance(row, Array) and not isinstance(row.of, Array | Pointer)
                else pitch.constant
            )
            rows[canonical(self._text[slice(*memory.root.span)])] = length or 0
        lengths = (rows.get(size_name(slot.input), 0) * slot.is_array for slot in self._slots)
        recipes = [
            one._replace(diagonal=(row + 1) * (row > 1))
            for one, row in zip(trial.recipes, lengths, strict=True)
        ]
        return trial._replace(recipes=recipes)
