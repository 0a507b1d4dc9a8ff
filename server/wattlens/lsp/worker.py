"""The worker process: the only one that imports the analysis. It must not import pygls."""

import ctypes
import faulthandler
import gc
import pickle
import signal
import socket
import sys
import traceback
from contextlib import suppress
from pathlib import Path

from wattlens.advice import doubles
from wattlens.advice.edits import Fix
from wattlens.advice.fixes import fixes
from wattlens.advisor import Advisor
from wattlens.errors import InputError
from wattlens.estimate.device import load_device
from wattlens.findings import FileFindings, Note
from wattlens.lsp.collecting import Collector
from wattlens.lsp.messages import (
    LENGTH,
    DoublesJob,
    FixesJob,
    Job,
    Outcome,
    PortJob,
    Question,
    encode,
)
from wattlens.lsp.unchanged import Packer
from wattlens.port.result import Port, RefusedError
from wattlens.report.device_label import DeviceLabel
from wattlens.settings import Settings, project_settings

_PR_SET_PDEATHSIG = 1
# An edit allocates thousands of objects that live on. The default of 700 walks them again and again.
_ALLOCATIONS_PER_COLLECTION = 20_000
_WARM_UP = """
void warm_up(int n, float *a, float *b) {
    for (int i = 1; i < n; i++)
        for (int j = 0; j < i; j++)
            a[i * n + j] = a[(i - 1) * n + j] * b[j];
}
"""


def main(channel_fd: int) -> None:
    """Answers jobs until the server closes the channel."""
    _die_with_server()
    faulthandler.enable()
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    advisor, packer = Advisor(), Packer()
    _warm_up(advisor)
    gc.freeze()
    collector = Collector()
    with socket.socket(fileno=channel_fd) as channel, suppress(ConnectionError, KeyboardInterrupt):
        channel.sendall(encode(None))  # ready
        incoming = channel.makefile("rb")
        while header := incoming.read(LENGTH.size):
            job: Job | Question = pickle.loads(incoming.read(*LENGTH.unpack(header)))
            # The server kills a worker that overruns. Should the server be gone, this watchdog does,
            # and it needs no GIL.
            timeout_s = job.timeout_s if isinstance(job, Job) else job.file.timeout_s
            faulthandler.dump_traceback_later(2 * timeout_s + 1, exit=True)
            answer = _answer(advisor, packer, job)
            faulthandler.cancel_dump_traceback_later()
            channel.sendall(encode(answer))
            collector.between_jobs(channel)


def _warm_up(advisor: Advisor) -> None:
    """isl and the models load on first use. Let that happen while the server is still importing pygls."""
    with suppress(Exception):  # The first real job meets the same fault, and reports it.
        advisor.analyze(Path("/warm_up.c"), Settings(), _WARM_UP)


def _answer(advisor: Advisor, packer: Packer, job: Job | Question) -> object:
    if isinstance(job, Job):
        return packer.pack(_analyse(advisor, job))
    return _port(advisor, job) if isinstance(job, PortJob) else _suggest(advisor, job)


def _analyse(advisor: Advisor, job: Job) -> Outcome:
    device_file = None
    try:
        settings = job.settings.over(project_settings(job.path.parent))
        if settings.device and settings.device.lower().endswith(".toml"):
            device_file = settings.device
        device = DeviceLabel.of(load_device(settings.device))
        findings = advisor.analyze(job.path, settings, job.text, job.language, job.lines, find_doubles=False)
    except InputError as error:
        return Outcome(FileFindings(str(job.path)), device_file=device_file, error=str(error))
    except Exception as error:
        traceback.print_exc()
        note = Note("analysis-failed", f"wattlens failed on this file ({error!r}); its log has the details")
        return Outcome(FileFindings(str(job.path), problems=(note,)), device_file=device_file)
    return Outcome(findings, device, device_file)


def _suggest(advisor: Advisor, job: FixesJob | DoublesJob) -> list[Fix] | list[Note]:
    file = job.file
    try:
        settings = file.settings.over(project_settings(file.path.parent))
        unit = advisor.unit(file.path, settings, file.text, file.language)
        return fixes(unit, job.loops) if isinstance(job, FixesJob) else list(doubles.notes(unit, job.loops))
    except Exception:
        traceback.print_exc()
        return []


def _port(advisor: Advisor, job: PortJob) -> Port | RefusedError:
    file = job.file
    try:
        # Most sessions port nothing, and should not wait for the printers to load.
        from wattlens.port.porting import write_port

        settings = file.settings.over(project_settings(file.path.parent))
        return write_port(
            advisor,
            file.path,
            settings,
            job.backend,
            job.line,
            job.column,
            text=file.text,
            language=file.language,
        )
    except RefusedError as refusal:
        return RefusedError(refusal.code, refusal.reason, refusal.fix)
    except InputError as error:
        return RefusedError("input", str(error), "")
    except Exception as error:
        traceback.print_exc()
        return RefusedError("port-failed", f"it failed on this loop ({error!r})", "its log has the details")


def _die_with_server() -> None:
    """A worker that is busy in isl cannot notice a closed channel. Linux can kill it at once."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
