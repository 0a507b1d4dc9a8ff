import json

import pytest

from wattlens.cli.main import main


def status_of(*words):
    try:
        return main(["profile", *words])
    except SystemExit as stop:
        return stop.code


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "nothing to profile"),
        ("missing.c", "missing.c does not exist"),
        ("-- ./missing", "./missing does not exist"),
        ("a.c --build make", "not both"),
        ("notes.txt", "notes.txt is not a C or C++ source"),
        ("a.c --threshold 101", "a percentage from 0 to 100"),
        ("a.c --time-limit nan", "seconds above 0"),
        ("a.c --input missing", "missing cannot be read"),
        ("a.c --capture a.c", "FILE:LINE"),
        ("a.c --capture-entry 2", "need --capture"),
        ("a.c --exact --hotspots-only", "not allowed with"),
        ("a.c --device abacus", "abacus"),
    ],
)
def test_wrong_usage_is_named(words, message, user_project, capsys):
    user_project.write({"a.c": "", "notes.txt": ""})
    assert status_of(*words.split()) == 2
    printed = capsys.readouterr()
    assert message in printed.err and not printed.out and not (user_project.folder / ".wattlens").exists()


@pytest.mark.parametrize(
    ("table", "key"),
    [
        ("profile = 3", "'profile'"),
        ("[profile]\nbiuld = 'make'", "'profile.biuld'"),
        ("[profile]\nsources = 'a.c'", "'profile.sources'"),
        ("[profile]\nsources = ['missing.c']", "'profile.sources'"),
        ("[profile]\nsources = ['a.c']\nbuild = 'make'", "'profile.build'"),
        ("[profile]\nbuild = ['make']", "'profile.build'"),
        ("[profile]\nrun = './a \"b'", "'profile.run'"),
        ("[profile]\nrun = './a | wc'", "'profile.run'"),
        ("[profile]\nthreshold = true", "'profile.threshold'"),
        ("[profile]\ntime_limit = 0", "'profile.time_limit'"),
    ],
)
def test_a_mistake_in_the_settings_names_file_and_key(table, key, user_project, capsys):
    user_project.write({"wattlens.toml": table})
    assert status_of("--progress", "json") == 2
    error = json.loads(capsys.readouterr().err.splitlines()[-1])
    assert error["kind"] == "error" and key in error["message"]
    assert str(user_project.folder / "wattlens.toml") in error["message"]
