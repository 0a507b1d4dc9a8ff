import asyncio

import pytest
from lsp.editor import capabilities, span, until
from lsp.snippets import GEMM, LAGGED, RECURRENCE

CAPABILITIES = capabilities(pulls=True)


@pytest.fixture(autouse=True)
async def nothing_is_pushed(editor):
    yield
    for buffer in list(editor.buffers):
        buffer.close()
    await editor.catch_up()
    assert editor.published == []


def codes(report):
    return [one.code for one in report.items]


async def after_a_refresh(buffer, change):
    refreshes = buffer.editor.refreshes
    before = refreshes["diagnostics"]
    change()
    await until(lambda: refreshes["diagnostics"] > before)
    return await buffer.pull()


async def test_a_pull_waits_for_the_newest_text(editor):
    assert editor.initialized.capabilities.diagnostic_provider.identifier == "wattlens"
    buffer = editor.open(GEMM)
    first = await buffer.pull()
    assert codes(first) == ["offload-candidate"]
    editor.worker.suspend()
    buffer.edit(span(0, 0, 99, 0), RECURRENCE)
    pulling = asyncio.ensure_future(buffer.pull(first.result_id))
    await editor.catch_up()
    editor.worker.resume()
    second = await pulling
    assert codes(second) == ["carried-array"]
    buffer.edit(span(4, 0, 4, 0), "// The end\n")
    assert (await buffer.pull(second.result_id)).kind == "unchanged"
    assert editor.refreshes["diagnostics"] == 0


async def test_a_closed_file_has_none_and_its_result_ids_are_not_used_again(editor):
    buffer = editor.open(GEMM)
    first = await buffer.pull()
    buffer.close()
    assert codes(await buffer.pull(first.result_id)) == []
    assert codes(await editor.open(RECURRENCE).pull(first.result_id)) == ["carried-array"]


async def test_settings_a_header_and_the_store_each_bring_a_refresh(editor):
    editor.write("lag.h", "#define LAG 0\n")
    (editor.root / ".wattlens").mkdir()
    buffer = editor.open(GEMM + LAGGED)
    assert codes(await buffer.pull()) == ["offload-candidate"]
    report = await after_a_refresh(buffer, lambda: editor.configure(device="jetson-nano"))
    assert "Orin" not in report.items[0].message
    report = await after_a_refresh(buffer, lambda: editor.write("lag.h", "#define LAG (1)\n"))
    assert codes(report) == ["offload-candidate", "carried-array"]
    store = editor.root / ".wattlens" / "profiles.sqlite"
    report = await after_a_refresh(buffer, lambda: store.write_text("not a database" * 99))
    assert "store" in codes(report)


async def test_what_is_found_in_a_pause_brings_a_refresh(editor):
    buffer = editor.open(RECURRENCE.replace("0.9f", "0.9"))
    assert "double-promotion" in codes(await after_a_refresh(buffer, lambda: None))


async def test_the_rest_of_a_long_file_brings_a_refresh(editor):
    buffer = editor.open(GEMM + "\n" * 500 + RECURRENCE)
    assert codes(await after_a_refresh(buffer, lambda: None)) == ["offload-candidate", "carried-array"]


async def test_a_client_that_cannot_be_told_to_pull_again_gets_pushes(start_editor):
    other = await start_editor(capabilities(pulls=True, refreshes=False))
    assert other.initialized.capabilities.diagnostic_provider is None
    assert [one.code for one in await other.open(GEMM).diagnostics()] == ["offload-candidate"]
