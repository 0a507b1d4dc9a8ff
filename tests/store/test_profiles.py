"""Where the store is, which run speaks for a loop, and what a bad store does."""

import contextlib
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import zlib

import pytest
from profiled import SCALE, Project, counts

from wattlens.batch import analyze_all
from wattlens.errors import InputError
from wattlens.settings import Settings
from wattlens.store import database, profiles
from wattlens.store.location import store_folder

TWO = SCALE + SCALE.replace("scale", "other")
CRASH = ("it crashed (Segmentation fault)",)


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path / "a project #1?")
    project.write(TWO)
    return project


def execute(store, statement, *values):
    with contextlib.closing(sqlite3.connect(store)) as connection, connection:
        return connection.execute(statement, values).fetchall()


def contents(root):
    return {path: path.is_file() and path.read_bytes() for path in root.rglob("*")}


@pytest.mark.parametrize(
    "mark", [".wattlens/x", "wattlens.toml", "compile_commands.json", "build/compile_commands.json", ".git"]
)
def test_the_store_is_at_the_nearest_root(tmp_path, mark):
    project = Project(tmp_path)
    project.write("", f"inner/{mark}")
    source = project.write("", "inner/src/a.c")
    assert store_folder(source) == store_folder(source.parent) == project.root / "inner/.wattlens"
    assert store_folder(project.root / "b.c") == project.root / ".wattlens"


def test_a_build_tree_is_no_root(project):
    project.write("[]", "out/compile_commands.json")
    project.write("", "out/CMakeCache.txt")
    assert store_folder(project.root / "out") == project.root / ".wattlens"


def test_without_a_root_it_is_the_current_folder_if_that_holds_the_source(tmp_path, monkeypatch):
    for name in ("here/src", "there"):
        (tmp_path / name).mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "here")
    assert store_folder(tmp_path / "here/src/a.c") == tmp_path / "here/.wattlens"
    assert store_folder(tmp_path / "there/a.c") == tmp_path / "there/.wattlens"


def test_results_are_found_from_a_submodule_and_through_a_link(project, tmp_path):
    project.write(SCALE, "vendor/v.c")
    project.write("", "vendor/.git")
    project.profile({("vendor/v.c", 2): 0.7})
    (tmp_path / "link").symlink_to(project.root / "vendor")
    assert project.shares("vendor/v.c") == project.shares(tmp_path / "link/v.c") == [0.7]


def test_a_source_outside_the_project_is_found_from_within_it(project, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    outside = project.write(SCALE, tmp_path / "outside.c")
    project.profile({(outside, 2): 0.7}, sources=[outside])
    for folder, expected in ((tmp_path, None), (project.root, 0.7)):
        monkeypatch.chdir(folder)
        profile = analyze_all([outside], Settings(), use_cache=True).files[0].loops[0].profile
        assert (profile and profile.share) == expected


def test_a_copied_project_keeps_its_results_and_has_its_own_staleness(project, tmp_path):
    project.write('#include "k.h"\n' + SCALE.replace("x[i]", "K * x[i]"))
    project.write("#define K 2\n", "k.h")
    project.profile({3: 0.9})
    copy = Project(shutil.copytree(project.root, tmp_path / "copy"))
    project.edit("2", "3", "k.h")
    assert (project.shares(), copy.shares()) == (["stale"], [0.9])
    assert (copy.root / ".wattlens/.gitignore").read_text() == "*\n"


def test_windows_line_ends_and_odd_file_names_are_kept(project):
    name = os.fsdecode(b"caf\xe9 'x'.c")
    project.write(SCALE, name).write_bytes(b"\xef\xbb\xbf" + SCALE.replace("\n", "\r\n").encode())
    project.profile({(name, 2): 0.9})
    assert project.shares(name) == [0.9]


def test_reading_creates_and_changes_nothing(project):
    before = contents(project.root)
    assert project.shares() == [None, None]
    assert contents(project.root) == before
    project.profile({2: 0.9})
    before = contents(project.root)
    project.store.chmod(0o444)
    project.store.parent.chmod(0o555)
    assert project.shares() == [0.9, 0]
    assert contents(project.root) == before
    project.store.parent.chmod(0o755)


def test_the_disk_cache_notices_the_store_and_a_callee(project, tmp_path, monkeypatch):
    def profile():
        return analyze_all([path], Settings(), use_cache=True).files[0].loops[0].profile

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    path = project.write(SCALE.replace("expf", "far"))
    project.write("float far(float v) { return v; }", "lib/far.c")
    assert profile() is None
    for share in (0.9, 0.8):
        project.profile({2: share})
        assert profile().share == share
    project.edit("return v", "return -v", "lib/far.c")
    assert profile().stale
    shutil.rmtree(project.store.parent)
    assert profile() is None


def test_a_whole_run_replaces_the_one_before(project):
    project.profile({2: 0.9}, command=("./app", "small"))
    project.profile({6: 0.8}, command=("./app", "large"))
    assert project.shares() == [0, 0.8]


def test_a_partial_run_leaves_a_whole_one_intact_while_that_is_fresh(project):
    project.profile({2: 0.6, 6: 0.3})
    project.edit("expf", "logf")
    for _ in range(profiles.MOST_PARTIAL_RUNS + 1):
        project.profile({2: 0.2, 6: 0.7}, partial=CRASH)
    first, second = (loop.profile for loop in project.loops())
    assert (first.share, first.partial, first.partial_reasons, first.stale) == (0.2, True, CRASH, False)
    assert (second.share, second.partial) == (0.3, False)


def test_a_run_that_ends_at_once_does_not_hide_an_earlier_partial_one(project):
    project.profile({2: 0.9}, partial=("it hit the time limit",))
    project.profile({}, partial=CRASH)
    assert project.shares() == [0.9, 0]


@pytest.mark.parametrize(("partial", "expected"), [((), [True, True]), (CRASH, [True, False])])
def test_only_a_whole_run_makes_a_loop_that_never_ran_cold(project, partial, expected):
    project.profile({2: 0.01}, {2: counts(9), 6: counts(0, entries=0)}, partial=partial)
    first, second = (loop.profile for loop in project.loops())
    assert [first.cold, second.cold] == expected
    assert (second.share, second.entries, second.iterations) == (0, 0, 0)


@pytest.mark.parametrize("commands", [("./one", "./two"), ("a.out", "a.out")])
def test_a_second_program_does_not_turn_the_firsts_loops_cold(project, commands):
    for name, command, shares in zip(
        ("one.c", "two.c"), commands, ({2: 0.9}, {2: 0.01, 6: 0.8}), strict=True
    ):
        project.write("int main(void) { return 0; }", name)
        project.profile(shares, sources=["a.c", name], command=(command,))
    assert project.shares() == [0.9, 0.8]


def test_a_file_that_was_not_built_has_no_profile(project):
    project.write(SCALE, "b.c")
    project.profile({2: 0.9}, sources=["a.c"])
    assert project.shares("b.c") == [None]


def test_growth_is_bounded(project):
    for number in range(profiles.MOST_PROGRAMS + 4):
        project.edit("{", f"{{ /* {number} */")
        project.profile({2: 0.9}, command=(f"./app{number}",))
    for table in ("runs", "texts", "run_files"):
        assert execute(project.store, f"SELECT count(*) FROM {table}") == [(profiles.MOST_PROGRAMS,)]
    assert project.loops()[0].profile.command == (f"./app{number}",)


def test_a_save_that_fails_midway_changes_nothing(project, monkeypatch):
    def interrupt(store):
        raise KeyboardInterrupt

    project.profile({2: 0.9})
    before = contents(project.root)
    monkeypatch.setattr(profiles, "_drop_old_runs", interrupt)
    with pytest.raises(KeyboardInterrupt):
        project.profile({2: 0.1})
    assert contents(project.root) == before


KILLED_SAVE = """import os, sqlite3, sys
store = sqlite3.connect(sys.argv[1], isolation_level=None)
store.executescript("PRAGMA cache_size = 1; BEGIN; DELETE FROM runs; INSERT INTO texts VALUES (1, zeroblob(999999))")
os._exit(0)
"""


def test_the_next_profile_undoes_a_save_that_was_killed(project):
    project.profile({2: 0.9})
    before = project.shares()
    subprocess.run([sys.executable, "-c", KILLED_SAVE, project.store], check=True)
    with pytest.raises(InputError, match="was interrupted"), database.reading(project.store):
        pass
    profiles.check_writable(project.store.parent)
    assert project.shares() == before and before[0] == 0.9


def test_a_file_in_the_place_of_the_store_is_refused_before_the_run(tmp_path):
    (tmp_path / ".wattlens").touch()
    with pytest.raises(InputError, match="is not a folder"):
        profiles.check_writable(tmp_path / ".wattlens")


def test_tables_and_keys_of_a_later_release_are_left_alone(project):
    project.profile({2: 0.9}, command=("./one",))
    execute(project.store, "CREATE TABLE measurements AS SELECT 7")
    execute(project.store, "UPDATE runs SET summary = replace(summary, '{', '{\"target\": \"board\", ')")
    project.profile({6: 0.8}, command=("./two",))
    assert project.shares() == [0.9, 0.8]
    assert execute(project.store, "SELECT * FROM measurements") == [(7,)]


def results_with(**loop):
    packed = zlib.compress(json.dumps({"loops": [{"line": 2, "ordinal": 0, **loop}]}).encode())
    return lambda store: execute(store, "UPDATE run_files SET results = ?", packed)


def endless_view(store):
    execute(store, "DROP TABLE texts")
    rows = "WITH RECURSIVE r(digest, deflated) AS (SELECT 1, 1 UNION ALL SELECT 1, 1 FROM r) SELECT * FROM r"
    execute(store, f"CREATE VIEW texts AS {rows}")


DAMAGE = {
    "not a database": (lambda store: store.write_bytes(b"hello" * 999), "is damaged"),
    "cut short": (lambda store: store.write_bytes(store.read_bytes()[:9000]), "is damaged"),
    "another program's": (
        lambda store: execute(store, "PRAGMA application_id = 1"),
        "not a store of wattlens",
    ),
    "newer": (lambda store: execute(store, "PRAGMA user_version = 2"), "format 2 is newer"),
    "an endless view": (endless_view, "tables are not as expected"),
    "a bad summary": (lambda store: execute(store, "UPDATE runs SET summary = '[1'"), "is damaged"),
    "a bad text": (lambda store: execute(store, "UPDATE texts SET deflated = x'00'"), "is damaged"),
    "a share of text": (results_with(share="much"), "is damaged"),
    "a share of NaN": (results_with(share=float("nan")), "is damaged"),
    "a share above 1": (results_with(share=2), "out of range"),
    "half a record": (results_with(counts={"entries": 1}), "is damaged"),
}


@pytest.mark.parametrize("name", DAMAGE)
def test_a_bad_store_gives_a_problem_and_ordinary_estimates_and_is_never_overwritten(project, name):
    ordinary = project.loops()
    damage, expected = DAMAGE[name]
    project.profile({2: 0.9}, {2: counts(50)})
    damage(project.store)
    before = contents(project.root)
    findings = project.findings()
    assert [(note.code, expected in note.message) for note in findings.problems] == [("store", True)]
    assert findings.loops == ordinary
    for attempt in (lambda: profiles.check_writable(project.store.parent), lambda: project.profile({2: 0.5})):
        with pytest.raises(InputError, match=expected):
            attempt()
    assert contents(project.root) == before


def test_an_empty_file_is_an_empty_store(project):
    project.write("", ".wattlens/profiles.sqlite")
    assert project.findings().problems == ()
    project.profile({2: 0.9})
    assert project.shares() == [0.9, 0]


def test_saving_does_not_follow_a_link_out_of_the_store(project, tmp_path):
    project.store.parent.mkdir()
    project.store.symlink_to(tmp_path / "precious")
    with pytest.raises(InputError, match="not an ordinary file"):
        project.profile({2: 0.9})
    assert not (tmp_path / "precious").exists()
