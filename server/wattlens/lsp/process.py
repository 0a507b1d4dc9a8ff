"""Starts and kills the worker process. This runs before anything slow is imported."""

import os
import socket
import subprocess
import sys

# `python -m` would search the current folder, so the worker is handed the server's own search path.
_BOOTSTRAP = """
import sys
sys.path[:] = sys.argv[2:]
from wattlens.lsp.worker import main
main(int(sys.argv[1]))
"""


class WorkerProcess:
    def __init__(self) -> None:
        self.channel, far_end = socket.socketpair()
        with far_end:
            self._process = subprocess.Popen(
                [sys.executable, "-c", _BOOTSTRAP, str(far_end.fileno()), *sys.path],
                pass_fds=[far_end.fileno()],
                # Standard input and output belong to the protocol.
                stdin=subprocess.DEVNULL,
                stdout=sys.stderr,
                # The analysis does no large linear algebra; numpy's threads would only cost memory.
                env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
            )

    def kill(self) -> int:
        """Returns the exit status, which tells how it died if it was dead already."""
        self._process.kill()
        return self._process.wait()
