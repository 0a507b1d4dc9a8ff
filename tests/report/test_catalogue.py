import ast
import re
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from checking import NOWHERE

from wattlens.advisor import Advisor
from wattlens.estimate.device import load_device
from wattlens.report import catalogue, diagnostics
from wattlens.report.device_label import DeviceLabel
from wattlens.settings import Settings

ROOT = Path(__file__).resolve().parents[2]
ANALYSIS = ["source", "analysis", "estimate", "advice", "lsp", "advisor.py", "batch.py"]
# Assumptions, and the notes that only a hover and the JSON show.
NO_DIAGNOSTICS = [
    "reduction",
    "device-memory",
    "no-overlap",
    "row-in-bounds",
    "nonzero-stride",
    "no-wrap",
    "assumed-launch",
    "guessed-trips",
    "guessed-addresses",
    "stale-fit",
    "library-call",
    "other-baseline",
    "outside-training",
]
# What is called with a code, and as which argument.
TAKES_A_CODE = {
    **dict.fromkeys(["Note", "Remark", "Penalty", "Fault", "_Remedy", "obstacle"], 0),
    **dict.fromkeys(["RefusedError", "NothingToPriceError", "LimitError", "RefusedSourceError"], 0),
    **dict.fromkeys(["Opaque", "opaque", "_opaque"], 2),
    "_report": 1,
    "_refusal": 1,
}
EXAMPLES = {
    code: match[1]
    for code, entry in catalogue.entries().items()
    if (match := re.search(r"```c\n(.*?)```", entry.markdown, re.DOTALL))
}


def spelled_out(node, constants):
    if isinstance(node, ast.IfExp):
        return spelled_out(node.body, constants) | spelled_out(node.orelse, constants)
    if isinstance(node, ast.Name) and node.id in constants:
        return spelled_out(constants[node.id], {})
    if isinstance(node, ast.Subscript) and isinstance(
        table := constants.get(ast.unparse(node.value)), ast.Dict
    ):
        return {code for row in table.values for code in spelled_out(row, constants)}
    if isinstance(node, ast.Tuple):
        return spelled_out(node.elts[0], constants)
    is_code = isinstance(node, ast.Constant) and re.fullmatch("[a-z0-9-]+", str(node.value))
    return {node.value} if is_code else set()


@cache
def codes_in(path):
    """Those that are handed to something that takes a code, or put in a variable named `code`."""
    tree = ast.parse(path.read_text(encoding="utf-8"))
    constants = {
        ast.unparse(node.targets[0] if isinstance(node, ast.Assign) else node.target): node.value
        for node in tree.body
        if isinstance(node, ast.Assign | ast.AnnAssign)
    }
    found = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Call):
            index = TAKES_A_CODE.get(getattr(node.func, "id", None) or getattr(node.func, "attr", None))
            if index is not None and index < len(node.args):
                found |= spelled_out(node.args[index], constants)
        elif isinstance(node, ast.Assign) and re.match(r"\(?code\b", ast.unparse(node.targets[0])):
            found |= spelled_out(node.value, constants)
    return found


def codes_of_the_analysis():
    parts = [ROOT / "server/wattlens" / name for name in ANALYSIS]
    files = [file for part in parts for file in ([part] if part.is_file() else part.rglob("*.py"))]
    # The editor shows a port's refusal as a message, without its code.
    refusals = {code for file in files for code in re.findall(r'RefusedError\("(.*?)"', file.read_text())}
    return {code for file in files for code in codes_in(file)} - refusals, refusals


def test_every_code_that_a_diagnostic_can_have_has_an_entry():
    emitted = codes_of_the_analysis()[0]
    assert {"io", "double-promotion", "divergent", "preprocessor", "unsupported"} <= emitted
    assert emitted - set(catalogue.entries()) == set(NO_DIAGNOSTICS)


def test_every_other_code_is_in_a_table_that_the_catalogue_holds_or_links_to():
    text = catalogue.PAGE.read_text(encoding="utf-8")
    linked = re.findall(r"\(([\w-]+\.md)", text.partition("## Elsewhere")[2])
    pages = [text, *((ROOT / "docs" / name).read_text(encoding="utf-8") for name in linked)]
    rows = (line for page in pages for line in page.splitlines() if line.startswith("|"))
    listed = {code for row in rows for code in re.findall("`(.+?)`", row)}
    emitted = {
        code
        for name in ("server", "trainer")
        for file in (ROOT / name).rglob("*.py")
        for code in codes_in(file)
    }
    for script in (ROOT / "trainer").rglob("*.sh"):
        emitted.update(
            re.findall(r"(?:^|[&|;)]|then|else) *note ([a-z-]+) ", script.read_text(), re.MULTILINE)
        )
    assert {"throttled", "host-data", "io", "flag-dropped"} <= emitted
    assert emitted - listed - set(catalogue.entries()) - codes_of_the_analysis()[1] == set()


def test_a_link_leads_to_the_line_of_its_entry():
    for code, entry in catalogue.entries().items():
        link = urlsplit(catalogue.link(code))
        lines = Path(unquote(link.path)).read_text(encoding="utf-8").split("\n")
        assert lines[int(link.fragment.removeprefix("L")) - 1] == f"### {code}"
        assert "\n\n**What to do:** " in entry.markdown


@pytest.mark.parametrize("code", EXAMPLES)
def test_an_example_gives_its_code(code):
    source = f"void f(int n, int k, float s, float *x, float *y, int *at) {{\n{EXAMPLES[code]}}}\n"
    file = Advisor(use_models=False).analyze(NOWHERE / "a.c", Settings(), source)
    assert code in [one.code for one in diagnostics.of_file(file, DeviceLabel.of(load_device(None)))]
