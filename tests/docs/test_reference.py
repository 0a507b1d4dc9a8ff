"""docs/reference.md is current, and the manifest that it is written from is true."""

import json
import re
import runpy
from pathlib import Path

from wattlens.cli.main import make_parser
from wattlens.lsp.config import Config, read_config

ROOT = Path(__file__).resolve().parents[2]
PAGE = (ROOT / "docs/reference.md").read_text()
CONTRIBUTES = json.loads((ROOT / "extension/package.json").read_text())["contributes"]
SETTINGS = {
    name: rule for group in CONTRIBUTES["configuration"] for name, rule in group["properties"].items()
}


def test_it_is_current():
    written = runpy.run_path(str(ROOT / "scripts/write_reference.py"))["reference"]()
    assert written.splitlines() == PAGE.splitlines(), "run `make reference`"


def test_it_has_every_option_that_help_shows():
    sections = dict(re.findall(r"^### wattlens (\w+)\n(.*?)(?=^###)", PAGE, re.MULTILINE | re.DOTALL))
    commands = make_parser()[1]
    assert {"analyze", "measure"} <= sections.keys()
    for name, section in sections.items():
        for option in re.findall(r"^  (--[\w-]+)", commands[name].format_help(), re.MULTILINE):
            assert option in section, f"wattlens {name} {option}"


def test_the_defaults_of_the_manifest_are_those_of_the_server():
    defaults = {name.removeprefix("wattlens."): rule["default"] for name, rule in SETTINGS.items()}
    config, mistakes = read_config(defaults)
    assert (config.settings(ROOT), mistakes) == (Config().settings(ROOT), [])
    assert (config.debounce_ms, config.timeout_ms) == (Config().debounce_ms, Config().timeout_ms)


def test_commands_are_in_sentence_case_and_the_manual_names_real_ones():
    titles = {command["title"] for command in CONTRIBUTES["commands"]}
    assert [title for title in titles if re.search(r"^[a-z]| (?!Jetson\b)[A-Z][a-z]+\b", title)] == []
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("extension/*.md")]
    files = [*pages, *ROOT.glob("extension/walkthrough/*"), *ROOT.glob("extension/src/**/*.ts")]
    named = set(re.findall(r"(?:\*\*|“)wattlens: ([^*”]+)[*”]", "".join(file.read_text() for file in files)))
    assert named
    assert named - titles == set()
