import json
import signal
import subprocess
import sys

import pytest
from profiled import SCALE

from wattlens.survey.service import answer_all


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def ask(*requests):
    messages = []
    lines = [one if isinstance(one, str) else json.dumps({"format": 1, **one}) for one in requests]
    answer_all(lines, messages.append)
    return messages


def scan(*folders, **more):
    roots = [one if isinstance(one, dict) else {"path": str(one)} for one in folders]
    listing, *files, last = ask({"ask": "scan", "folders": roots, **more})
    assert last == {"done": True}
    if "skip" not in more:
        assert [one["path"] for one in listing["files"]] == [one["file"]["path"] for one in files]
    return {one["file"]["label"]: one["file"] for one in files}


def test_each_root_has_its_own_excludes_and_device(tmp_path):
    write(tmp_path, dict.fromkeys(["app/a.c", "app/old/a.c", "app/lib/a.c", "app/lib/old/a.c"], SCALE))
    write(tmp_path, {"app/lib/wattlens.toml": 'device = "h100"'})
    app = {"path": str(tmp_path / "app"), "name": "App", "exclude": {"**/old": True}}
    files = scan(app, tmp_path / "app/lib", settings={"sizes": {"n": 1 << 24}})
    devices = {label: file["candidates"][0]["device"] for label, file in files.items()}
    assert {label: "H100" in name for label, name in devices.items()} == {
        "App/a.c": False,
        "lib/a.c": True,
        "lib/old/a.c": True,
    }


def test_a_scan_follows_headers_settings_and_silencing_comments(tmp_path):
    write(tmp_path, {"a.c": '#include "n.h"\n' + SCALE.replace("< n", "< N"), "n.h": "#define N 5000000\n"})

    def count(**settings):
        return len(scan(tmp_path, settings=settings)["a.c"]["candidates"])

    assert count() == 1
    write(tmp_path, {"n.h": "#define N n\n"})
    assert (count(sizes={"n": 4}), count(sizes={"n": 1 << 22})) == (0, 1)
    write(tmp_path, {"a.c": SCALE.replace("    for", "    // wattlens: ignore\n    for")})
    assert count(sizes={"n": 1 << 22}) == 0


def test_bad_files_are_named_and_the_others_go_on(tmp_path):
    write(tmp_path, {"a.c": SCALE, "binary.c": "\0\1\2", "bad/a.c": SCALE, "bad/wattlens.toml": "devise = 1"})
    (tmp_path / "gone.c").symlink_to("nowhere")
    files = scan(tmp_path)
    assert {label for label, file in files.items() if file["problem"]} == {"binary.c", "gone.c", "bad/a.c"}
    assert "devise" in files["bad/a.c"]["problem"]
    assert files["a.c"]["candidates"]


def test_saved_files_come_first_and_then_small_ones(tmp_path):
    write(tmp_path, {"a.c": "  ", "b.c": " ", "c.c": "   ", "d.c": ""})
    assert list(scan(tmp_path, first=[str(tmp_path / "c.c")], skip=[str(tmp_path / "d.c")])) == [
        "c.c",
        "b.c",
        "a.c",
    ]


def test_a_bad_request_gets_its_cause_and_the_next_one_its_answer(tmp_path):
    write(tmp_path, {"a.c": SCALE})
    good = {"ask": "details", "root": str(tmp_path), "path": str(tmp_path / "a.c"), "line": 2, "column": 5}
    bad = {
        "not understood": "[",
        "format 2": {**good, "format": 2},
        "'column'": {key: value for key, value in good.items() if key != "column"},
        "n: '-3' is not a size": {**good, "sizes": {"n": "-3"}},
        "no longer holds a candidate": {**good, "line": 1},
        "unknown device": {**good, "settings": {"device": "abacus"}},
    }
    *refusals, answer = ask(*bad.values(), {**good, "sizes": {"n": "1920*1080"}})
    for cause, refusal in zip(bad, refusals, strict=True):
        assert cause in refusal["error"]
    assert answer["details"]["figures"]["sizes"][0]["value"] == 1920 * 1080
    assert answer["details"]["source"] == "for (int i = 0; i < n; i++)\n    y[i] = expf(x[i]);"


def test_a_file_that_takes_too_long_ends_the_process(tmp_path):
    write(tmp_path, {"a.c": SCALE})
    request = {"format": 1, "ask": "scan", "folders": [{"path": str(tmp_path)}], "settings": {"timeoutMs": 1}}
    command = [sys.executable, "-m", "wattlens", "survey"]
    done = subprocess.run(command, input=json.dumps(request), capture_output=True, text=True)
    assert done.returncode == -signal.SIGPROF
    assert json.loads(done.stdout)["files"][0]["label"] == "a.c"


def test_a_missing_header_is_named_where_it_may_hide_a_candidate(tmp_path):
    hidden = '#include "lib.h"\n' + SCALE.replace("expf", "LIB_EXP")
    write(tmp_path, {"a.c": hidden, "b.c": '#include "lib.h"\n' + SCALE, "lib/lib.h": "#define LIB_EXP expf"})
    files = scan(tmp_path)
    assert ("lib.h" in files["a.c"]["missingHeader"], files["b.c"]["missingHeader"]) == (True, None)
    found = scan(tmp_path, settings={"includePaths": ["lib"]})["a.c"]
    assert (len(found["candidates"]), found["missingHeader"]) == (1, None)
