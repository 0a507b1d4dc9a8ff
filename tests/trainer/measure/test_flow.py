"""`wattlens measure` from end to end, over a real sshd."""

import re
import shutil
import sqlite3
from contextlib import closing

import pytest
from links import assert_nothing_left, write_program
from ports import tools_for
from sensor_trees import SensorTree

from wattlens.port.check import toolchains
from wattlens.store.measurements import training_rows

WAYS = ("one_core", "all_cores", "kernel", "gpu")


def stored(bench, columns):
    with closing(sqlite3.connect(bench.folder / ".wattlens" / "measurements.sqlite")) as database:
        return database.execute(f"SELECT {columns} FROM measurements").fetchall()


def test_a_simulated_jetson_is_measured_but_never_taken_for_a_gpu(bench, tmp_path):
    tools_for("opencl")
    tree = SensorTree("orin-nano", tmp_path / "board", watts=8)
    bench.configure(WATTLENS_SYSROOT=tree.root, WATTLENS_COUNT_S=0.05)
    bench.write("compile_flags.txt", "-O3\n-mno-such-processor\n")

    status, result, errors = bench.run(*bench.measuring("--backend", "opencl"))

    assert status == 0, errors
    assert result["outputs_match"] and result["simulated"] and not result["on_gpu"]
    assert (result["speedup"], result["energy_gain"]) == (None, None)
    assert (result["sizes"], result["inputs"], result["flags"]) == ({"n": 50000}, "generated", ["-O3"])
    assert "flag-dropped" in [one["code"] for one in result["warnings"]]
    assert result["board"]["device_id"] == "jetson-orin-nano" and result["board"]["power_mode"]
    for way in WAYS:
        assert result[way]["energy_j"] == pytest.approx(8 * result[way]["time_s"], rel=0.03)
        assert result[way]["energy_evidence"] == "simulated"
    assert "wattlens calibrate --target=board" in errors
    assert re.search(r"round 2 of 2, with about \d+ s left", errors)
    ((is_emulated, is_simulated, row),) = stored(bench, "is_emulated, is_simulated, training_row")
    assert is_emulated and is_simulated and training_rows(bench.folder / ".wattlens") == []
    assert '"single_precision_ops":100000' in row and '"iterations":50000' in row
    assert (
        bench.run_here("analyze", "./my loop.c")[1]["files"][0]["loops"][0]["estimate"]["evidence"]
        == "estimated"
    )
    assert_nothing_left(bench.scratch)


def test_a_bundle_comes_back_to_a_project_that_has_moved(bench, tmp_path):
    bundle = tmp_path / "a bundle"
    assert bench.run_here(*bench.measuring("--export", str(bundle), "--no-features"))[0] == 0
    bench.run_bundle(bundle)
    bench.folder = bench.folder.rename(tmp_path / "moved")

    for _ in range(2):
        status, result, errors = bench.run_here("import", str(bundle / "results"))
        assert status == 0, errors
    assert result["outputs_match"] and "emulation of CUDA" in result["where"]
    assert all(result[way]["time_s"] > 0 and result[way]["runs"] >= 2 for way in WAYS)
    if result["sensor"] is None:
        cpu = result["cpu"]
        assert (cpu["energy_j"], cpu["time_evidence"], cpu["energy_evidence"]) == (
            None,
            "measured",
            "estimated",
        )
    assert stored(bench, "is_emulated") == [(1,)]


def test_an_existing_port_is_measured_on_fresh_inputs_each_time(bench):
    assert bench.run_here("port", "./my loop.c:2", "--backend", "openmp", "--apply")[0] == 0
    bench.configure(OMP_NUM_THREADS=1)
    bench.write("pause.h", "#include <unistd.h>\n#define PAUSE usleep(3000)\n")
    bench.write(
        "my_loop_scale_openmp.c",
        """#include "pause.h"
        #include "wattlens_openmp.h"
        int my_loop_scale_openmp(float *a, const float *b, int n) {
            static wattlens_port never_downloaded;
            if (a[0] >= 1 || a[n - 1] >= 1 || getenv("OMP_NUM_THREADS")) return 0;
            if (!wattlens_upload(&never_downloaded)) return 0;
            for (int i = 0; i < n; i++) a[i] = a[i] * b[i] + 1;
            PAUSE;
            printf("%d", n);
            return 1;
        }""",
    )

    words = [word.replace(":2", ":5") for word in bench.measuring("--no-features", target="local")]
    status, result, errors = bench.run_here(*words)

    assert status == 0, errors
    assert (result["backend"], result["own_port"], result["kernel"]) == (
        "openmp",
        "my_loop_scale_openmp.c",
        None,
    )
    assert result["gpu"]["time_s"] >= 0.003


def test_the_harness_and_the_sampler_run_on_arm(bench, require_tool, tmp_path):
    tree = SensorTree("agx-orin", tmp_path / "board", watts=20)
    bench.configure(
        WATTLENS_CC=require_tool("aarch64-linux-gnu-gcc"),
        WATTLENS_RUNNER=require_tool("qemu-aarch64"),
        QEMU_LD_PREFIX="/usr/aarch64-linux-gnu",
        WATTLENS_SYSROOT=tree.root,
        WATTLENS_COUNT_S=0.05,
    )

    status, result, errors = bench.run(*bench.measuring("--backend", "openmp", "--no-features"))

    assert status == 0, errors
    assert result["outputs_match"] and result["cpu"]["time_evidence"] == "simulated"
    assert result["idle_w"]["value"] == pytest.approx(20, rel=0.03)


def test_nvcc_builds_the_harness_and_a_gpu_that_will_not_start_is_named(bench, require_tool, tmp_path):
    if toolchains.cuda_on_gpu():
        pytest.skip("this machine's GPU does start")
    tree = SensorTree("orin-nano", tmp_path / "board")
    tree.write("dev/nvgpu", "")
    probe = write_program(tmp_path / "probe", "echo sm_87 Orin")
    nvcc = write_program(
        tmp_path / "nvcc",
        f'case $* in *gpu_probe.cu) exec cp {probe} gpu-probe ;; esac; exec {require_tool("nvcc")} "$@"',
    )
    bench.configure(WATTLENS_SYSROOT=tree.root, WATTLENS_NVCC=nvcc)

    status, _, errors = bench.run(*bench.measuring())

    assert status == 1
    assert "wattlens: the port left the work to the CPU: starting the GPU: " in errors


@pytest.mark.gpu
def test_a_real_gpu_gives_a_training_row(local_bench):
    bench = local_bench
    if not shutil.which("nvcc") or toolchains.cuda_on_gpu() is None:
        pytest.skip("no NVIDIA GPU with nvcc was found")
    status, result, errors = bench.run(*bench.measuring(target="local"))
    assert status == 0, errors
    assert result["on_gpu"] and result["speedup"]["value"] > 0
    assert result["kernel"]["time_s"] > 0 and len(training_rows(bench.folder / ".wattlens")) == 1
