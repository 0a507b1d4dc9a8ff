import json

from lsp.snippets import GEMM, LAGGED
from lsprotocol import types

from wattlens.shipped import MODELS_DIR


async def test_a_changed_header_refreshes_only_the_files_that_read_it(editor):
    editor.write("lag.h", "#define LAG 0\n")
    reader, bystander = editor.open(LAGGED), editor.open(GEMM, "b.c")
    assert await reader.verdicts() == ["parallel"]
    await bystander.lenses()

    editor.write("lag.h", "#define LAG (1)\n")
    assert await reader.verdicts() == ["dependent"]
    await bystander.lenses()
    assert len(bystander.published) == 1
    assert editor.refreshes == {"lenses": 1, "hints": 1}


async def test_saving_a_header_is_enough_without_a_file_watcher(start_editor):
    editor = await start_editor(types.ClientCapabilities())
    header = editor.root / "lag.h"
    header.write_text("#define LAG 0\n")
    buffer = editor.open(LAGGED)
    assert await buffer.verdicts() == ["parallel"]
    header.write_text("#define LAG (1)\n")
    saved = types.TextDocumentIdentifier(header.as_uri())
    editor.client.text_document_did_save(types.DidSaveTextDocumentParams(saved))
    assert await buffer.verdicts() == ["dependent"]
    assert not editor.watchers and not editor.refreshes


async def test_a_missing_header_is_picked_up_when_it_appears(editor):
    buffer = editor.open(LAGGED)
    assert await buffer.verdicts() != ["parallel"]
    editor.write("lag.h", "#define LAG 0\n")
    assert await buffer.verdicts() == ["parallel"]


async def test_headers_outside_the_workspace_are_watched(start_editor, tmp_path):
    editor = await start_editor()
    editor.write(tmp_path / "sdk/lag.h", "#define LAG 0\n")
    editor.configure(includePaths=[str(tmp_path / "sdk")])
    await editor.open(LAGGED).lenses()
    assert {"baseUri": (tmp_path / "sdk").as_uri(), "pattern": "*"} in editor.watchers


async def test_compile_flags_refresh_every_file(editor):
    buffer = editor.open(LAGGED)
    await buffer.lenses()
    editor.write("compile_flags.txt", "-DLAG=0\n")
    assert await buffer.verdicts() == ["parallel"]
    entry = {"directory": str(editor.root), "file": "a.c", "command": "cc -DLAG=1 a.c"}
    editor.write("build/compile_commands.json", json.dumps([entry]))
    assert await buffer.verdicts() == ["dependent"]


async def test_the_project_file_and_its_device_file_apply_when_changed(start_editor):
    editor = await start_editor()
    buffer = editor.open(GEMM)
    editor.write("wattlens.toml", "device = ")
    assert await buffer.lenses() == []
    assert "wattlens.toml: not valid TOML" in editor.messages[-1]

    editor.write("wattlens.toml", 'device = "boards/mine.toml"')
    assert await buffer.lenses() == []
    assert "mine.toml" in editor.messages[-1]

    shipped = (MODELS_DIR / "devices/jetson-orin-nano.toml").read_text(encoding="utf-8")
    for name in ("Robot", "$(bug) Rover"):
        editor.write("boards/mine.toml", shipped.replace("Orin Nano", name))
        (title,) = await buffer.titles()
        assert f"on {name}" in title.replace("\u200b", "")
        assert "$(" not in title


async def test_findings_are_held_back_if_a_header_changed_while_they_were_made(editor):
    editor.write("lag.h", "#define LAG 0\n")
    editor.worker.suspend()
    buffer = editor.open(LAGGED)
    await editor.catch_up()
    editor.write("lag.h", "#define LAG (1)\n")
    await editor.catch_up()
    editor.worker.resume()
    assert await buffer.verdicts() == ["dependent"]
    assert len(buffer.published) == 1
