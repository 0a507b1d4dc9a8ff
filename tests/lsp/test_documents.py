"""However a document is written or named, it gives a clean one's findings, at the places of the same words."""

import json
import re
from urllib.parse import unquote, urlsplit

import pytest
from lsp.editor import capabilities, span, until
from lsp.snippets import GEMM, LAGGED, RECURRENCE
from markdown_it import MarkdownIt

from wattlens.cli.main import main

CLEAN = GEMM + RECURRENCE.replace("0.9f", "0.9")
CODES = ["double-promotion", "offload-candidate", "carried-array"]
TEXTS = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "BOM": lambda text: "\ufeff" + text,
    "tabs": lambda text: text.replace("    ", "\t"),
    "emoji": lambda text: re.sub(r"for|y\[|0\.9", r"/*😀é€*/\g<0>", text),
    "no final newline": str.rstrip,
}
URIS = {
    "upper case": "{root}/A.C",
    "header": "{root}/a.H",
    "spaces and accents": "{root}/%C3%A9t%C3%A9%20%231/a%20%25.c",
    "unescaped": "{root}/été 1/a.c",
    "Latin-1 name": "{root}/%E9.c",
    "Windows": "file:///c%3A/Users/Zo%C3%AB/My%20Code/a.c",
    "Windows, unescaped": "file:///C:/Users/a.c",
    "Windows share": "file://server/share/a.c",
    "unsaved": "untitled:Untitled-1",
    "unsaved in Neovim": "file://",
}


async def shown(buffer, text, encoding="utf-16"):
    """All that the editor shows, with each range replaced by the text that it covers."""
    codec, unit = (encoding, 1) if encoding == "utf-8" else (f"{encoding}-le", int(encoding[4:]) // 8)
    lines = [line.encode(codec) for line in re.split("\r?\n", text)]

    def words(line, start, end):
        return line, lines[line][unit * start : unit * end].decode(codec)

    def covered(place):
        return words(place.start.line, place.start.character, place.end.character)

    await until(lambda: buffer.published and len(buffer.published[-1].diagnostics) == len(CODES))
    found, lenses, hints = await buffer.diagnostics(), await buffer.lenses(), await buffer.hints()
    assert [one.code for one in found] == CODES
    related = [other for one in found for other in one.related_information or ()]
    assert {one.location.uri for one in related} == {buffer.uri}
    starts = [(lens.range.start.line, lens.range.start.character) for lens in lenses]
    hovers = [await buffer.hover(*start) for start in starts]
    fixes = {
        one.title: one.edit.changes[buffer.uri] for line in (1, 10) for one in await buffer.actions(line)
    }
    (widened,) = next(edits for title, edits in fixes.items() if title.startswith("Use float"))
    ends = [*(hint.position for hint in hints), widened.range.start]
    return [
        [(one.message, covered(one.range)) for one in found],
        [(one.message, covered(one.location.range)) for one in related],
        [lens.command.title for lens in lenses],
        [words(line, start, start + 3) for line, start in starts],
        [hint.label for hint in hints],
        [words(end.line, end.character - 3, end.character) for end in ends],
        [re.sub(r"\[(line \d+):\d+\]\(\S+?\)", r"\1", hover) for hover in hovers],
        list(fixes),
    ]


@pytest.fixture(scope="module")
async def clean(shared_editor):
    buffer = shared_editor.open(CLEAN, "clean.c")
    found = await shown(buffer, CLEAN)
    assert [place for _, place in found[0]] == [(11, "0.9"), (1, "for (int i = 0; i < n; i++)"), (10, "for")]
    return found


async def test_each_way_to_write_it(clean, editor):
    texts = {name: change(CLEAN) for name, change in TEXTS.items()}
    buffers = {name: editor.open(text, f"{name}.c") for name, text in texts.items()}
    for name, text in texts.items():
        assert await shown(buffers[name], text) == clean, name


async def test_each_way_to_name_it(clean, editor):
    buffers = [editor.open(CLEAN, uri=uri.format(root=editor.root.as_uri())) for uri in URIS.values()]
    for buffer in buffers:
        assert await shown(buffer, CLEAN) == clean, buffer.uri


@pytest.mark.parametrize("encoding", ["utf-8", "utf-32"])
async def test_all_at_once_in_the_other_position_encodings(clean, start_editor, encoding):
    text = CLEAN
    for change in TEXTS.values():
        text = change(text)
    editor = await start_editor(capabilities(encoding))
    assert await shown(editor.open(text, uri=URIS["Windows"]), text, encoding) == clean


@pytest.mark.parametrize("language", ["c", "cpp"])
@pytest.mark.parametrize(
    "text",
    [
        "#include <vector>\nvoid f(std::vector<float> &y) { for (size_t i = 0; i < y.size(); i++) y[i] = 0; }",
        "void f(int n, float &s, float *y) { for (int i = 0; i < n; i++) y[i] = static_cast<float>(i); }",
        "void f(int n, float *restrict new, int class) { for (int i = 0; i < n; i++) new[i] = class; }",
    ],
)
async def test_a_header_is_read_as_what_it_holds(editor, text, language):
    assert await editor.open(text, "a.h", language).verdicts() == ["parallel"]


async def test_a_new_header_in_upper_case_is_noticed(editor):
    buffer = editor.open(LAGGED.replace("lag.h", "LAG.H"))
    assert await buffer.verdicts() == ["unknown"]
    editor.write("LAG.H", "#define LAG 1\n")
    assert await buffer.verdicts() == ["dependent"]
    assert any(".H," in str(pattern) for pattern in editor.watchers)


async def test_a_binary_buffer_gets_one_note_in_the_problems_panel(editor):
    buffer = editor.open("\x7fELF\0\0" + GEMM)
    (note,) = await buffer.diagnostics()
    assert (note.code, note.severity.name) == ("binary-file", "Information")
    assert await buffer.lenses() == await buffer.actions(1) == []


async def test_half_an_emoji_does_no_harm(editor):
    buffer = editor.open(
        RECURRENCE.replace("    for", '"\ud83d"; /*\ud83d*/ for').replace("x[i]", "x[i] + '\ud83d'")
    )
    (hint,) = await buffer.diagnostics()
    assert hint.range == span(1, 11, 1, 14)


async def test_names_paths_and_comments_stay_text_in_a_hover(editor):
    words = "<b>x</b> ![i](u) *a* `c` &lt; $(zap) https://e.x www.e.x a@e.x |"
    source = f"""\
void f(int __n__, float *_a_, int (*p)[4], float *$x) {{
    // wattlens: ignore {words}
    for (int i = 1; i < __n__; i++) _a_[i] = _a_[i - 1] * *$x * (*p)[i & 3];
    for (int i = 0; i < __n__; i++) _a_[i] = *$x;
}}
"""
    buffer = editor.open(source, uri=f"{editor.root.as_uri()}/a) [b](c) <i>.c")
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    parser.validateLink = lambda _: True  # It would refuse those to files.
    hovers = "\n\n".join([await buffer.hover(2, 5), await buffer.hover(3, 5)])
    tokens = [token for block in parser.parse(hovers) for token in block.children or [block]]
    assert not {token.type for token in tokens} & {"html_inline", "html_block", "image", "em_open", "s_open"}
    targets = {
        unquote(token.attrs["href"]).partition("#")[0] for token in tokens if token.type == "link_open"
    }
    assert targets == {unquote(buffer.uri)}
    text = "".join(token.content for token in tokens)
    assert [part for part in (words, "of _a_ that", "__n__=", "$x") if part not in text] == [], text


async def test_sarif_reports_what_the_editor_does(editor, capsys, pytestconfig):
    kernel = (pytestconfig.rootpath / "examples" / "nearest_points.cu").read_text()
    text = '#include "gone.h"\n' + TEXTS["emoji"](CLEAN) + kernel
    editor.write("a.cu", text)
    assert main(["analyze", "--no-cache", "--format", "sarif", str(editor.root / "a.cu")]) == 0
    results = json.loads(capsys.readouterr().out)["runs"][0]["results"]
    assert {"missing-header", "uncoalesced", *CODES} <= {result["ruleId"] for result in results}
    buffer = editor.open(text, "a.cu")
    await until(lambda: len(buffer.published) > 1)

    def range_of(location):
        return span(*(number - 1 for number in location["physicalLocation"]["region"].values()))

    for result, one in zip(results, await buffer.diagnostics(), strict=True):
        assert (result["ruleId"], range_of(result["locations"][0])) == (one.code, one.range)
        assert result["message"]["text"].startswith(one.message)
        assert result["properties"]["severity"] == one.severity.name.lower()
        related = [other.location.range for other in one.related_information or ()]
        assert list(map(range_of, result["relatedLocations"])) == related
        assert urlsplit(one.code_description.href).path.endswith("/docs/codes.md")
