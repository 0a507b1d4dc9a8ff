"""A project on disk with runs in its store, as the profiler would hand them over."""

from pathlib import Path
from textwrap import dedent

from wattlens.advisor import Advisor
from wattlens.findings import Features, Shape
from wattlens.settings import Settings
from wattlens.store.location import store_folder
from wattlens.store.profiles import save_run
from wattlens.store.records import Conflict, LoopCounts, Place, Run

SCALE = """\
void scale(int n, float *y, const float *x) {
    for (int i = 0; i < n; i++)
        y[i] = expf(x[i]);
}
"""


def counts(trips, entries=1, shapes=None, accesses=0, **more):
    """`trips` is a count or (least, mean, most). `shapes` is one's sizes, or a list of (sizes, entries, share)."""
    least, mean, most = trips if isinstance(trips, tuple) else (trips,) * 3
    listed = [(shapes, entries, 1.0)] if isinstance(shapes, dict) else shapes or ()
    features = Features(1000, 1.5, 10, 200, 0, 300, 100, accesses, 7, 5, 0.25, 3, 0.5)
    shapes = tuple(Shape(*one) for one in listed)
    return LoopCounts(entries, round(mean * entries), least, most, features, shapes=shapes, **more)


class Project:
    """Places are lines of a.c, or tuples of a file's name, a line and perhaps an ordinal."""

    def __init__(self, root: Path):
        self.root = root.resolve()
        self.store = self.root / ".wattlens/profiles.sqlite"
        self.advisor = Advisor(use_models=False)
        (self.root / ".git").mkdir(parents=True, exist_ok=True)

    def write(self, text, name="a.c"):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dedent(text), encoding="utf-8")
        return path

    def edit(self, old, new, name="a.c"):
        text = (self.root / name).read_text(encoding="utf-8")
        assert old in text
        self.write(text.replace(old, new, 1), name)

    def place(self, where):
        name, *rest = where if isinstance(where, tuple) else ("a.c", where)
        return Place(str(self.root / name), *rest)

    def conflict(self, earlier, later, texts=("y[i]", "x[i]"), kind="flow", **marks):
        return Conflict(kind, self.place(earlier), self.place(later), *texts, **marks)

    def run(self, shares, counted=None, branches=None, sources=None, **more):
        def placed(by_place):
            return {self.place(where): value for where, value in (by_place or {}).items()}

        paths = [self.root / name for name in sources] if sources else self.root.rglob("*.c*")
        texts = {str(path): path.read_text(encoding="utf-8") for path in paths}
        given = {
            "command": ("./app",),
            "method": "sampler",
            "threshold": 0.05,
            "cpu_s": 2.0,
            "wall_s": 2.0,
            **more,
        }
        return Run(
            sources=texts, shares=placed(shares), counts=placed(counted), branches=placed(branches), **given
        )

    def profile(self, *arguments, **more):
        run = self.run(*arguments, **more)
        save_run(store_folder(self.root), run, Settings())
        return run

    def findings(self, name="a.c", **settings):
        return self.advisor.analyze(self.root / name, Settings(**settings))

    def loops(self, name="a.c", **settings):
        return self.findings(name, **settings).loops

    def shares(self, name="a.c", **settings):
        """For each loop its share, "stale" or None."""
        profiles = (loop.profile for loop in self.loops(name, **settings))
        return [profile and ("stale" if profile.stale else profile.share) for profile in profiles]
