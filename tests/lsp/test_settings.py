from lsp.editor import span, until
from lsp.snippets import GEMM, LAGGED
from lsprotocol import types

from wattlens.lsp.config import read_config


async def test_initialization_options_hold_until_a_setting_replaces_them(start_editor):
    editor = await start_editor(device="jetson-tx2", sizes={"n": 700})
    buffer = editor.open(GEMM)
    (title,) = await buffer.titles()
    assert "on TX2" in title and "estimated at n=700" in title and "assumed" not in title

    editor.configure(device="jetson-orin-nano")
    (title,) = await buffer.titles()
    assert "on Orin Nano" in title and "n=700" in title
    assert editor.refreshes == {"lenses": 1, "hints": 1}


async def test_settings_are_fetched_from_a_client_that_does_not_send_them(editor):
    buffer = editor.open(GEMM)
    editor.client.set_configuration({"sizes": {"n": 700}}, section="wattlens")
    editor.client.workspace_did_change_configuration(types.DidChangeConfigurationParams(None))
    await until(lambda: editor.refreshes)
    assert "n=700" in (await buffer.titles())[0]


async def test_include_paths_and_defines(start_editor):
    editor = await start_editor()
    editor.write("headers/lag.h", "#ifndef LAG\n#define LAG 0\n#endif\n")
    buffer = editor.open(LAGGED, "src/a.c")
    assert await buffer.verdicts() != ["parallel"]
    editor.configure(includePaths=["headers"])
    assert await buffer.verdicts() == ["parallel"]
    editor.configure(includePaths=["${workspaceFolder}/headers"], defines=["LAG=1"])
    assert await buffer.verdicts() == ["dependent"]
    assert [diagnostic.code for diagnostic in await buffer.diagnostics()] == ["carried-array"]


async def test_a_setting_of_the_wrong_kind_is_named_and_the_rest_apply(start_editor):
    editor = await start_editor(debounceMs="soon", defines="N=1", sizes={"n": 700})
    assert "n=700" in (await editor.open(GEMM).titles())[0]
    editor.configure()
    await editor.catch_up()
    defines, debounce = editor.messages
    assert "wattlens.defines is ignored: it must be a list" in defines
    assert "wattlens.debounceMs is ignored: it must be a number" in debounce


def test_a_define_with_its_option_is_named():
    config, (mistake,) = read_config({"defines": ["-DSHIFT"]})
    assert not config.defines and mistake.endswith("without -D")


async def test_a_bad_device_is_reported_once_for_as_long_as_it_lasts(start_editor):
    editor = await start_editor(device="jetson-nonesuch")
    buffer = editor.open(GEMM)
    assert await buffer.lenses() == []
    buffer.edit(span(0, 0, 0, 0), "\n")
    assert await buffer.lenses() == await editor.open(GEMM, "b.c").lenses() == []
    (message,) = editor.messages
    assert "jetson-nonesuch" in message

    editor.configure(device="")
    assert len(await buffer.lenses()) == 1


async def test_devices_are_listed_and_the_current_one_named(editor):
    devices = {device["id"]: device for device in await editor.command("wattlens.listDevices")}
    assert devices["jetson-orin-nano"]["shortName"] == "Orin Nano"
    editor.write("wattlens.toml", 'device = "jetson-tx2"')
    buffer = editor.open(GEMM)
    assert await editor.command("wattlens.currentDevice", buffer.uri) == devices["jetson-tx2"]
