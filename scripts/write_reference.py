"""Writes docs/reference.md from the extension's manifest, the schema of wattlens.toml and the CLI's parser."""

import argparse
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from wattlens.cli.main import make_parser

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs/reference.md"
INTRODUCTION = """# Commands and settings

`make reference` writes this page from the code: [editor commands](#editor-commands), \
[editor settings](#editor-settings), [`wattlens.toml`](#wattlenstoml) and [the command line](#command-line)."""
ABOUT_SETTINGS = """Changes apply at once, and come before `wattlens.toml`. In the paths of sources, headers and \
devices, `~` and `${workspaceFolder}` are expanded. No workspace can set those marked *user*, and an \
[untrusted](editor.md#untrusted-workspaces) one cannot set those marked *trusted*."""
ABOUT_TOML = "[command-line.md](command-line.md#wattlenstoml) has an example, and says which file applies."
ABOUT_COMMAND_LINE = """[command-line.md](command-line.md) has the exit status and the JSON. Options that several \
commands describe alike are listed once, [at the end](#shared-options)."""
FEWEST_TO_SHARE = 3

Row = tuple[str, str]


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"

    return "\n".join([line(head), "|---" * len(head) + "|", *map(line, rows)])


def prose(text: str) -> str:
    """Plain text as Markdown that shows the same."""
    return re.sub(r"([*<\\]|(?<!\w)_|_(?!\w))", r"\\\1", " ".join(text.split()))


def default_of(rule: dict[str, Any]) -> str:
    return "" if rule.get("default") in (None, "", [], {}) else f"`{json.dumps(rule['default'])}`"


def editor_sections(manifest: dict[str, Any]) -> Iterator[str]:
    contributes = manifest["contributes"]
    yield "## Editor commands"
    yield "In the command palette, each starts with `wattlens:`."
    rows = ((one["title"], f"`{one['command']}`", one["description"]) for one in contributes["commands"])
    yield table(("Command", "Id", "Does"), rows)

    yield "## Editor settings"
    yield ABOUT_SETTINGS
    restricted = manifest["capabilities"]["untrustedWorkspaces"]["restrictedConfigurations"]

    def row(name: str, rule: dict[str, Any]) -> Sequence[str]:
        mark = " *user*" if rule.get("scope") == "machine" else " *trusted*" if name in restricted else ""
        meaning = re.sub(r" \[[^]]*\]\(command:[^)]*\)|(?<=`)#|#(?=`)", "", rule["markdownDescription"])
        values = ", ".join(f"`{value}`" for value in rule.get("enum", ()) if value)
        return f"`{name}`{mark}", default_of(rule), meaning + (values and f" One of {values}.")

    for group in contributes["configuration"]:
        yield table(
            (group["title"], "Default", "Meaning"), (row(*one) for one in group["properties"].items())
        )


def toml_keys(schema: dict[str, Any], prefix: str = "") -> Iterator[Sequence[str]]:
    for key, rule in schema["properties"].items():
        if "properties" in rule:
            yield from toml_keys(rule, f"{key}.")
        else:
            yield f"`{prefix}{key}`", default_of(rule), prose(rule["description"])


def commands_below(parser: argparse.ArgumentParser, name: str) -> Iterator[tuple[str, str, list[Row]]]:
    """Each with its summary and its options."""
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for choice in sorted(action._choices_actions, key=lambda one: one.dest):
                command, full_name = action.choices[choice.dest], f"{name} {choice.dest}"
                yield full_name, choice.help or "", list(options_of(command))
                yield from commands_below(command, full_name)


def options_of(command: argparse.ArgumentParser) -> Iterator[Row]:
    for action in command._actions:
        is_plumbing = isinstance(action, argparse._HelpAction | argparse._SubParsersAction)
        if is_plumbing or action.help == argparse.SUPPRESS:
            continue
        value = str(action.metavar or "|".join(map(str, action.choices or [action.dest.upper()])))
        forms: dict[object, str] = {0: "", "?": f"[{value}]", "*": f"[{value}...]", "+": f"{value}..."}
        usage = f"{', '.join(action.option_strings)} {forms.get(action.nargs, value)}".strip()
        meaning = (action.help or "") % vars(action)
        facts = ["required"] if action.required and action.option_strings else []
        has_default = action.default not in (None, "", [], (), argparse.SUPPRESS)
        if action.nargs != 0 and has_default and "default" not in meaning:
            facts.append(f"default: {action.default}")
        yield f"`{usage}`", prose("; ".join(filter(None, [meaning, *facts])))


def command_line_sections() -> Iterator[str]:
    commands = list(commands_below(make_parser()[0], "wattlens"))
    every = [row for _, _, rows in commands for row in rows]
    shared: dict[str, Row] = {}
    for row in sorted(set(every), key=lambda row: (-every.count(row), row)):
        if every.count(row) >= FEWEST_TO_SHARE and row[0].startswith("`-"):
            shared.setdefault(row[0], row)
    yield "## Command line"
    yield ABOUT_COMMAND_LINE
    for name, summary, rows in commands:
        yield f"### {name}"
        also = ", ".join(row[0] for row in rows if row in shared.values())
        yield prose(summary[:1].upper() + summary[1:]) + "." + (also and f" Shared options: {also}.")
        if own := [row for row in rows if row not in shared.values()]:
            yield table(("Argument", "Meaning"), own)
    yield "### Shared options"
    yield table(("Option", "Meaning"), sorted(shared.values()))


def reference() -> str:
    manifest = json.loads((ROOT / "extension/package.json").read_text(encoding="utf-8"))
    schema = json.loads((ROOT / "extension/schemas/wattlens.schema.json").read_text(encoding="utf-8"))
    toml = ["## wattlens.toml", ABOUT_TOML, table(("Key", "Default", "Meaning"), toml_keys(schema))]
    return "\n\n".join([INTRODUCTION, *editor_sections(manifest), *toml, *command_line_sections()]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
