import re
from urllib.parse import urldefrag

from lsp.editor import capabilities
from lsp.snippets import GEMM, RECURRENCE


async def test_the_breakdown(editor):
    buffer = editor.open(GEMM)
    text = await buffer.hover(1, 6)
    for expected in (
        r"\| CPU baseline: -O2 on one core \| [\d,.]+ ms \| [\d,.]+ mJ \|",
        r"\| CPU, one core \| [\d,.]+ ms",
        r"\| CPU, all cores \| [\d,.]+ ms",
        r"\| GPU, in all \| [\d,.]+ ms \| [\d,.]+ mJ \|",
        r"kernels.*\n.*launches.*\n.*copies \([\d.]+ \w+\)",
        r"Bound by \w+",
        r"Jetson Orin Nano 8GB.*power mode \w+",
        r"pays from n≈\d+",
        r"if the data stay on the GPU",
        r"`n=\d+` \(assumed\).*`// wattlens: n=\d+`",
        r"Effort: \\~\d+ lines",
        r"CNN's class: \w+.*model-labelled",
        r"Assuming that\*\*\n\n- .*overlap",
    ):
        assert re.search(expected, text), f"{expected} is not in:\n{text}"
    assert await buffer.hover(5, 20) is None


async def test_a_dependence_links_to_both_accesses(editor):
    buffer = editor.open(RECURRENCE)
    links = [urldefrag(link) for link in re.findall(r"\]\((\S+?)\)", await buffer.hover(1, 6))]
    assert sorted(links) == [(buffer.uri, "L3,23"), (buffer.uri, "L3,9")]


async def test_names_are_not_read_as_markdown(editor):
    text = await editor.open(RECURRENCE.replace("y", "__y__")).hover(1, 6)
    assert r"\_\_y\_\_" in text
    assert "__y__" not in text


async def test_a_client_without_markdown_gets_plain_text(start_editor):
    editor = await start_editor(capabilities(hover_format="plaintext"))
    text = await editor.open(GEMM).hover(1, 6)
    assert re.search(r"^GPU, in all: [\d,.]+ ms, [\d,.]+ mJ$", text, re.MULTILINE)
    assert not set(text) & set("\\`|")
