"""When the worker frees its garbage.

An edit leaves cycles of old objects, with syntax trees that Python's collector does not count. By its own
rule it would free them only after thousands of edits.
"""

import gc
import select
import socket
from time import process_time

# How many times a collection's cost must have been worked before the next: in a pause, and without one.
_DUE, _OVERDUE = 10, 30
_PAUSE_S = 1.0


class Collector:
    def __init__(self) -> None:
        self._cost_s, self._ended_at = 0.02, process_time()

    def between_jobs(self, channel: socket.socket) -> None:
        worked = (process_time() - self._ended_at) / self._cost_s
        if worked > _OVERDUE or (worked > _DUE and not select.select([channel], [], [], _PAUSE_S)[0]):
            started_at = process_time()
            gc.collect()
            self._ended_at = process_time()
            self._cost_s = max(self._ended_at - started_at, 0.001)
