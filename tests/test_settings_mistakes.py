"""A mistake in wattlens.toml or a device file names the file, the key and what was expected."""

import pickle

import pytest

import wattlens
from wattlens.estimate.device import load_device
from wattlens.settings import project_settings

BOARD = "sms = 8\nfp32_cores = 1024\nmem_bandwidth_gbs = 60\n"
WHOLE_BOARD = BOARD + "gpu_max_mhz = 600\n"
SETTINGS = {
    'device = "toaster"': "'device': unknown device 'toaster'; give a device file, or one of a100",
    'device = "gone.toml"': "gone.toml: there is no such device file",
    'device = "~nobody-at-all/x"': "'device': ~nobody-at-all/x: there is no such device file",
    f'device = "{"x" * 5000}"': "'device': unknown device",
    "device = orin": "in 'device = orin'; put text in quotes",
    "device = \u201corin\u201d": "write straight quotes",
    'device\xa0= "orin"': "it has a no-break space",
    'device = "a"\ndevice = "b"': "in 'device = \"b\"'",
    "```toml": "remove the code fence",
    'include = ["C:\\Users\\me"]': "write a path with / or in single quotes",
    'include = ["\\u0000"]': "'include' must be text without NUL",
    "call_rate = 29,97": "write a number with a decimal point",
    "call_rate = 30 Hz": "write a number without its unit",
    "[target]\nsudo = True": "write true or false in lower case",
    'define = ["-DFAST"]': "'define' must list NAME or NAME=VALUE, without -D, not '-DFAST'",
    f"sizes.n = {1 << 60}": "'sizes.n' must be a whole number, from 0 to 2^48",
    f"profile.threshold = {'9' * 400}": "'profile.threshold' must be a number of at most 64 bits",
    f"sizes.n = {'9' * 5000}": "a number is too long",
    "sizes = " + "[" * 100_000: "lists are nested too deep",
    "sizes" + ".a" * 100 + " = 1": "'sizes' is nested more than 50 deep",
}
DEVICES = {
    BOARD + "gpu_max_mhz = 1.3e9": "'gpu_max_mhz' must be in MHz",
    WHOLE_BOARD + "dram_efficiency = 80": "'dram_efficiency' must be a share, from 0 to 1",
    WHOLE_BOARD + "compute_capability = 87": "'compute_capability' must be a version such as",
    WHOLE_BOARD + "copy_gbs = 1e-320": "'copy_gbs' must be a number from 1e-12 to 1e+12",
    WHOLE_BOARD + "dram_w = 1e308": "'dram_w' must be a number from",
    WHOLE_BOARD + "sources.sms = 1": "'sources' must be a table of strings",
}


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        *(("wattlens.toml", *case) for case in SETTINGS.items()),
        *(("board.toml", *case) for case in DEVICES.items()),
    ],
    ids=lambda text: text[-30:],
)
def test_a_mistake_is_named(tmp_path, name, text, said):
    (tmp_path / "wattlens.toml").write_text('device = "board.toml"')
    (tmp_path / name).write_text(text, encoding="utf-8")
    with pytest.raises(wattlens.InputError) as raised:
        wattlens.analyze(tmp_path)
    assert str(raised.value).startswith(f"{tmp_path / name}: ")
    assert said in str(raised.value)


def test_paths_may_start_at_home_and_files_may_come_from_windows(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    (tmp_path / "home").mkdir()
    (tmp_path / "home/board.toml").write_text(WHOLE_BOARD + 'id = ""', encoding="utf-8-sig", newline="\r\n")
    text = 'device = "~/board.toml"\ninclude = ["~/inc"]\ndefine = ["A", "B=1", "F(x)=x"]'
    (tmp_path / "wattlens.toml").write_text(text, encoding="utf-16", newline="\r\n")
    settings = pickle.loads(pickle.dumps(project_settings(tmp_path)))
    assert (load_device(settings.device).id, settings.include_dirs) == (
        "board",
        (str(tmp_path / "home/inc"),),
    )
