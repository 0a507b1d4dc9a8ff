import os
import random
import subprocess

import pytest

from wattlens.errors import InputError
from wattlens.survey.files import workspace_files


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def listed(root, globs=None, others=()):
    return sorted(str(file.relative_to(root)) for file in workspace_files(root, globs or {}, others))


PATTERNS = [
    *("a", "b", "a/", "/a", "/b/", "a/b", "a/*", "a/**", "**/b", "a/**/x.c", "*", "*/", "*.c", "x.c", "/x.c"),
    *("y.*", "[xy].c", "b/*.c", "?", "x.c/", "x.c  ", "#x.c", "[", "\\", "[z-a].c", "é.c"),
]


def test_what_is_ignored_is_what_git_ignores(tmp_path, require_tool):
    git, chance = require_tool("git"), random.Random(0)
    folders = ["", "a/", "b/", "a/a/", "a/b/", "b/a/", "a/b/a/"]
    cases = [tmp_path / f"case{number}" for number in range(150)]
    for case in cases:
        write(case, {folder + name: "" for folder in folders for name in ("x.c", "y.c", "é.c")})
        for folder in chance.sample(folders[:5], 3):
            lines = [chance.choice(["", "!"]) + one for one in chance.sample(PATTERNS, 3)]
            write(case, {f"{folder}.gitignore": chance.choice(["\n", "\r\n"]).join(lines) + "\n"})
    own = {**os.environ, "GIT_CONFIG_GLOBAL": os.devnull, "XDG_CONFIG_HOME": str(tmp_path)}
    subprocess.run([git, "init", "-q"], cwd=tmp_path, env=own, check=True)
    printed = subprocess.check_output([git, "ls-files", "-zo", "--exclude-standard"], cwd=tmp_path, env=own)
    kept = sorted(name for name in os.fsdecode(printed).split("\0") if name.endswith(".c"))
    assert 0.2 < len(kept) / (len(cases) * len(folders) * 3) < 0.9
    assert not set(listed(tmp_path)) ^ set(kept)


def test_the_repository_around_a_folder_counts_unless_it_ignores_that_folder(tmp_path):
    write(tmp_path, {".gitignore": "gen_*\nbuild/\n", ".git/info/exclude": "mine.c\n"})
    for folder in ("src", "build/src"):
        write(tmp_path / folder, {"a.c": "", "gen_a.c": "", "mine.c": ""})
    assert listed(tmp_path / "src") == ["a.c"]
    assert listed(tmp_path / "build/src") == ["a.c", "gen_a.c", "mine.c"]


def test_a_submodule_has_its_own_rules(tmp_path):
    write(tmp_path, {".gitignore": "a.c\n", "a.c": "", "lib/.git": "gitdir: ../.git/lib", "lib/a.c": ""})
    assert listed(tmp_path) == ["lib/a.c"]


FILES = ["a.c", "B.CU", "lex.c", "lib/a.c", "lib/gen/b.cpp", "test/a.c"]


@pytest.mark.parametrize(
    ("globs", "left_out"),
    [
        ({"lib": True}, ["lib/a.c", "lib/gen/b.cpp"]),
        ({"lib/": True}, ["lib/a.c", "lib/gen/b.cpp"]),
        ({"lib/**": True}, ["lib/a.c", "lib/gen/b.cpp"]),
        ({"lib": False}, []),
        ({"a.c": True}, ["a.c"]),
        ({"gen": True}, []),
        ({"**/gen": True}, ["lib/gen/b.cpp"]),
        ({"**/*.{cpp,CU}": True}, ["B.CU", "lib/gen/b.cpp"]),
        ({"{lib,test}/?.c": True}, ["lib/a.c", "test/a.c"]),
        ({"**/*.c": {"when": "$(basename).l"}}, ["lex.c"]),
    ],
)
def test_exclude_patterns_read_as_in_vs_code(tmp_path, globs, left_out):
    write(tmp_path, dict.fromkeys([*FILES, "lex.l", ".hidden/a.c", "node_modules/a.c"], ""))
    assert listed(tmp_path, globs) == sorted(set(FILES) - set(left_out))


def test_a_pattern_without_end_is_named(tmp_path):
    with pytest.raises(InputError, match=r"exclude pattern '\{1\.\.99999\}'"):
        listed(tmp_path, {"{1..99999}": True})


def test_links_and_odd_ignore_files_do_not_stop_the_search(tmp_path):
    write(tmp_path, {"a.c": "", "b/a.c": "", "c/a.c": "", "c/b.c": ""})
    (tmp_path / "round").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "b/.gitignore")
    (tmp_path / "c/.gitignore").write_bytes(b"\xef\xbb\xbfb.c\n# caf\xe9\n")
    assert listed(tmp_path) == ["a.c", "b/a.c", "c/a.c"]
