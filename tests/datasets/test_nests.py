import subprocess

from wattlens_trainer.datasets.draft import Array
from wattlens_trainer.datasets.nests import FAMILIES, generate_nests


def test_the_seed_decides_the_nests():
    assert list(generate_nests(100, seed=3)) == list(generate_nests(100, seed=3))
    assert list(generate_nests(100, seed=3)) != list(generate_nests(100, seed=4))


def test_a_smaller_set_is_the_start_of_a_larger_one():
    assert list(generate_nests(30, seed=0)) == list(generate_nests(200, seed=0))[:30]


def test_each_family_has_its_own_name_and_varies():
    bodies = {}
    for nest in generate_nests(10 * len(FAMILIES), seed=0):
        bodies.setdefault(nest.family, set()).add(nest.source.partition(") {\n")[2])
    assert len(bodies) == len(FAMILIES)
    assert min(map(len, bodies.values())) >= 5


def test_layouts_spell_the_same_element():
    spellings = {
        layout: Array("a", ("d", "h", "w"), layout)("z", "y + 1", "x")
        for layout in ("nested", "flat", "fastest-first", "macro")
    }
    assert spellings == {
        "nested": "a[z][y + 1][x]",
        "flat": "a[(z * h + y + 1) * w + x]",
        "fastest-first": "a[x + w * (y + 1 + h * z)]",
        "macro": "a[AT(AT(z, y + 1, h), x, w)]",
    }


def test_gcc_accepts_every_family(require_tool, tmp_path):
    files = []
    for index, nest in enumerate(generate_nests(3 * len(FAMILIES), seed=0)):
        files.append(tmp_path / f"{nest.family}_{index}.c")
        files[-1].write_text(nest.source)
    flags = ["-std=c11", "-pedantic-errors", "-fsyntax-only", "-Werror=shadow", "-Werror=format"]
    compiled = subprocess.run([require_tool("gcc"), *flags, *files], capture_output=True, text=True)
    assert compiled.returncode == 0, compiled.stderr
