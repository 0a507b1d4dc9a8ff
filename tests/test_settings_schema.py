"""The JSON schema of wattlens.toml says what the readers do."""

import json
import re
from pathlib import Path

import pytest
from jsonschema import Draft7Validator

from wattlens.errors import InputError
from wattlens.estimate.device import shipped_ids
from wattlens.settings import profile_settings, project_settings
from wattlens.target_settings import target_settings
from wattlens.tomlfile import read_toml

ROOT = Path(__file__).resolve().parents[1]
MANIFEST = json.loads((ROOT / "extension/package.json").read_text())
(RULE,) = MANIFEST["contributes"]["tomlValidation"]
SCHEMA = json.loads((ROOT / "extension" / RULE["url"]).read_text())
TABLES = {"": SCHEMA, **{f"{name}.": SCHEMA["properties"][name] for name in ("profile", "target")}}
KEYS = {prefix + key: rule for prefix, table in TABLES.items() for key, rule in table["properties"].items()}

# Each key is tried with each. JSON Schema cannot tell 1.0 from 1, and has no inf or nan, so those are left out.
VALUES = [
    *("true", "-1", "0", "0.5", "1", "2", "100", "101", "3600", "3601", "1_000_000_000", "1_000_000_001"),
    *('""', '" "', '"jetson-nano"', '"my.toml"', '"make -j"', '"-O3 -g"', '"/tmp/a-1.x"', '"/a b"', '"/é"'),
    *("[]", '["a", "-b"]', '["-a"]', '["a", 1]', "[1]", '[["a"]]', "2026-01-01"),
    *("{}", "{ n = 1 }", "{ n = -1 }", "{ n = 1.5 }", '{ n = "1" }', "{ n = true }"),
    *('["N=1", "F(x)=x", "_A B"]', '["-DN"]', '["1N"]', '["N-1"]', '[""]'),
    *(f"{{ n = {2**48} }}", f"{{ n = {2**48 + 1} }}", "{ im.w = 640 }", "{ im.w = -1 }"),
]


@pytest.fixture
def verdicts(tmp_path):
    """Gives what the readers object to in a text, if anything, and whether the schema takes it."""
    validator = Draft7Validator(SCHEMA)

    def judge(text):
        (tmp_path / "wattlens.toml").write_text(text)
        fits = validator.is_valid(read_toml(tmp_path / "wattlens.toml"))
        try:
            for read in (project_settings, profile_settings, target_settings):
                read(tmp_path)
        except InputError as error:
            return str(error), fits
        return None, fits

    return judge


def test_it_is_a_schema_that_describes_every_key():
    Draft7Validator.check_schema(SCHEMA)
    assert [key for key, rule in KEYS.items() if not rule.get("description")] == []


@pytest.mark.parametrize("prefix", TABLES)
def test_it_has_the_keys_that_the_readers_expect(prefix, verdicts):
    objection, fits = verdicts(f"{prefix}no_such_key = 1")
    assert not fits
    assert set(objection.split("expected one of ")[1].split(", ")) == set(TABLES[prefix]["properties"])


@pytest.mark.parametrize("key", KEYS)
def test_it_takes_the_values_that_the_readers_take(key, verdicts):
    outcomes = {value: verdicts(f"{key} = {value}") for value in VALUES}
    assert {value: why for value, (why, fits) in outcomes.items() if fits != (why is None)} == {}
    assert {fits for _, fits in outcomes.values()} == {True, False}


@pytest.mark.parametrize(("sources", "is_good"), [('["a.c"]', False), ("[]", True)])
def test_sources_and_a_build_exclude_each_other(sources, is_good, verdicts):
    objection, fits = verdicts(f'[profile]\nbuild = "make"\nsources = {sources}')
    assert (objection is None, fits) == (is_good, is_good)


def test_the_examples_in_the_docs_are_good(verdicts):
    text = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    blocks = re.findall(r"```toml\n(.*?)```", text, re.DOTALL)
    examples = [block for block in blocks if re.search(r"^\[(profile|target)\]", block, re.MULTILINE)]
    assert examples
    assert [verdicts(example) for example in examples] == [(None, True)] * len(examples)


def test_it_offers_the_shipped_devices():
    assert set(KEYS["device"]["anyOf"][0]["enum"]) == set(shipped_ids())
